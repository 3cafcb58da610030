package main

// #include "abi.h"
import "C"

import (
	"golang.org/x/sys/unix"

	"github.com/headgate/headgate/filter"
)

// Envoy keeps the listener filter acceptFilter for as long as
// the socket waits in the filters after it, so through it the module counts such sockets and can close them.

// acceptedSocket joins one of them to a [filter.Accepted].
//
// Whichever thread evicts it shuts the socket down, which Envoy takes for the peer's close. A scheduler would not do:
// no hook says that such a filter is about to go, and a commit that meets its end destroys it on the caller's thread.
type acceptedSocket struct {
	listener string
	// fd is a duplicate, because Envoy may close its own, and use the number again, before it destroys the filter.
	// It takes the file that is set aside for the broker's socket.
	fd       int
	accepted *filter.Accepted
}

func (s *acceptedSocket) shutDown() {
	_ = unix.Shutdown(s.fd, unix.SHUT_RDWR) // fails only if the peer has gone already
}

func acceptSocket(listener string, socket C.handle) (*acceptedSocket, error) {
	fd, err := unix.FcntlInt(uintptr(C.envoy_dynamic_module_callback_listener_filter_get_socket_fd(socket)), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	var ip C.buffer
	var port C.uint32_t
	C.envoy_dynamic_module_callback_listener_filter_get_direct_remote_address(socket, &ip, &port) //nolint:gocritic // it objects to code that cgo generates
	s := &acceptedSocket{listener: listener, fd: fd}
	s.accepted = process().Accept(addressOf(ip, port), s.shutDown)
	return s, nil
}

func (s *acceptedSocket) release() {
	s.accepted.End()
	_ = unix.Close(s.fd) // the descriptor is gone whatever the error
	if eviction, evicted := s.accepted.Eviction(); evicted {
		process().Report(s.listener, eviction)
	}
}
