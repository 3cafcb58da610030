package testbed

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
)

// Scope runs body as a test would be run, for a TestMain or a program, and reports whether it passed.
// Its clean-ups have run when it returns, also when ctx ends first.
func Scope(ctx context.Context, body func(T)) bool {
	s := &scope{}
	done := make(chan struct{})
	go func() {
		defer close(done)
		body(s)
	}()
	select {
	case <-done:
	case <-ctx.Done():
		s.interrupted.Store(true)
	}
	s.cleanUp()
	return !s.Failed() && ctx.Err() == nil
}

type scope struct {
	failed, interrupted atomic.Bool

	mu       sync.Mutex
	cleanups []func()
}

func (*scope) Helper() {}

func (s *scope) Failed() bool { return s.failed.Load() }

func (*scope) Logf(format string, args ...any) {
	fmt.Fprintf(os.Stderr, format+"\n", args...)
}

func (s *scope) Fatalf(format string, args ...any) {
	// Failures are expected while an interrupted scope is being torn down, so they are not reported.
	if !s.interrupted.Load() {
		s.Logf(format, args...)
		s.failed.Store(true)
	}
	runtime.Goexit()
}

func (s *scope) Cleanup(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cleanups = append(s.cleanups, f)
}

func (s *scope) TempDir() string {
	dir, err := os.MkdirTemp("", "headgate")
	Must(s, err)
	s.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

func (s *scope) cleanUp() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, f := range slices.Backward(s.cleanups) {
		f()
	}
}
