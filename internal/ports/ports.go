// Package ports reserves loopback ports for a program that will bind them later. Start at [Claim].
package ports

import (
	"fmt"
	"math/rand/v2"
	"net"
	"syscall"
)

// Ports come from below Linux's ephemeral range, so no outgoing connection takes one while its server is down.
const lowest, highest = 10000, 32000

// Claim returns the first of n consecutive free TCP ports. Until they are released, no other claim in any process gets them.
func Claim(n int) (first int, release func(), err error) {
	for range 1000 {
		first = lowest + rand.IntN(highest-lowest-n)
		release, err = claimFrom(first, n)
		if err == nil {
			return first, release, nil
		}
	}
	return 0, nil, fmt.Errorf("found no %d free ports in a row: %w", n, err)
}

// Loopback returns the address of a port on 127.0.0.1.
func Loopback(port int) string { return fmt.Sprint("127.0.0.1:", port) }

// claimFrom uses the UDP ports of the same numbers as locks. The kernel gives each to one process at a time, and releases it
// when that process dies.
func claimFrom(first, n int) (release func(), err error) {
	var claims []net.PacketConn
	release = func() {
		for _, claim := range claims {
			_ = claim.Close()
		}
	}
	for port := first; port < first+n; port++ {
		claim, err := net.ListenPacket("udp", Loopback(port))
		if err == nil {
			claims = append(claims, claim)
			err = probe(port)
		}
		if err != nil {
			release()
			return nil, err
		}
	}
	return release, nil
}

func probe(port int) error {
	// A child that was forked meanwhile would keep the socket listening until it had started its program.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	listener, err := net.Listen("tcp", Loopback(port))
	if err != nil {
		return err
	}
	return listener.Close()
}
