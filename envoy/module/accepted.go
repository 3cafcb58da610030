package main

// #include "abi.h"
import "C"

import (
	"golang.org/x/sys/unix"

	"github.com/headgate/headgate/filter"
)

// Envoy keeps the listener filter acceptFilter for as long as the socket waits in the filters after it. The module uses it to
// count those sockets and to close them.

// acceptedSocket joins one of them to a [filter.Accepted].
//
// The thread that evicts it shuts the socket down, which Envoy treats as a close by the peer. A scheduler would be unsafe: no
// hook says that a listener filter is about to be destroyed, and a commit that races with that destroys the filter on the
// caller's thread.
type acceptedSocket struct {
	listener string
	// fd is a duplicate, because Envoy may close its own descriptor, and reuse the number, before it destroys the filter. It uses
	// the descriptor that is reserved for the broker's socket.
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
