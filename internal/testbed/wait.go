package testbed

import (
	"context"
	"net"
	"time"
)

// Timeout is how long anything may take. It is generous because only a failing test ever waits that long.
const Timeout = 90 * time.Second

const pollInterval = 25 * time.Millisecond

// Context returns a context that ends after [Timeout], or with the test.
func Context(t T) context.Context {
	ctx, cancel := context.WithTimeout(context.Background(), Timeout)
	t.Cleanup(cancel)
	return ctx
}

// Eventually calls check until it returns nil. After [Timeout], the test fails with check's last error.
func Eventually(t T, check func() error) {
	t.Helper()
	deadline := time.Now().Add(Timeout)
	for {
		err := check()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("timed out after %v: %v", Timeout, err)
		}
		time.Sleep(pollInterval)
	}
}

func accepts(address string) error {
	conn, err := net.DialTimeout("tcp", address, time.Second)
	if err != nil {
		return err
	}
	return conn.Close()
}
