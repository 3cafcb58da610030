package main

// #include "abi.h"
import "C"

import (
	"runtime/cgo"

	"golang.org/x/sys/unix"

	"github.com/headgate/headgate/filter"
)

// These are the hooks of a listener filter that reads nothing and lets every socket pass. Envoy keeps it for as long as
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

//export envoy_dynamic_module_on_listener_filter_config_new
func envoy_dynamic_module_on_listener_filter_config_new(_ C.handle, name, listener C.buffer) C.handle {
	defer contain(nil)
	if string(bytesOf(name)) != acceptFilter {
		log.Error("refused a listener filter", "filter_name", string(bytesOf(name)), "want", acceptFilter)
		return 0
	}
	if !validating() {
		process() // which no worker may be the first to call
	}
	return C.handle(cgo.NewHandle(string(bytesOf(listener))))
}

//export envoy_dynamic_module_on_listener_filter_config_destroy
func envoy_dynamic_module_on_listener_filter_config_destroy(config C.handle) {
	defer contain(nil)
	cgo.Handle(config).Delete()
}

//export envoy_dynamic_module_on_listener_filter_new
func envoy_dynamic_module_on_listener_filter_new(config, envoy C.handle) C.handle {
	defer contain(nil) // Envoy closes a socket that has no filter.
	fd, err := unix.FcntlInt(uintptr(C.envoy_dynamic_module_callback_listener_filter_get_socket_fd(envoy)), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return 0
	}
	var ip C.buffer
	var port C.uint32_t
	C.envoy_dynamic_module_callback_listener_filter_get_direct_remote_address(envoy, &ip, &port) //nolint:gocritic // it objects to code that cgo generates
	s := &acceptedSocket{listener: cgo.Handle(config).Value().(string), fd: fd}
	s.accepted = process().Accept(addressOf(ip, port), s.shutDown)
	return C.handle(cgo.NewHandle(s))
}

//export envoy_dynamic_module_on_listener_filter_destroy
func envoy_dynamic_module_on_listener_filter_destroy(socket C.handle) {
	defer contain(nil)
	s := cgo.Handle(socket).Value().(*acceptedSocket)
	cgo.Handle(socket).Delete()
	s.accepted.End()
	_ = unix.Close(s.fd) // the descriptor is gone whatever the error
	if eviction, evicted := s.accepted.Eviction(); evicted {
		process().Report(s.listener, eviction)
	}
}

//export envoy_dynamic_module_on_listener_filter_on_accept
func envoy_dynamic_module_on_listener_filter_on_accept(_, socket C.handle) C.int { //nolint:revive // C allows one blank name
	return statusContinue
}

// Envoy refuses a module that lacks any of the rest.

//export envoy_dynamic_module_on_listener_filter_get_max_read_bytes
func envoy_dynamic_module_on_listener_filter_get_max_read_bytes(_, socket C.handle) C.size_t { //nolint:revive // C allows one blank name
	return 0
}

//export envoy_dynamic_module_on_listener_filter_on_data
func envoy_dynamic_module_on_listener_filter_on_data(_, socket C.handle, length C.size_t) C.int { //nolint:revive // C allows one blank name
	return statusContinue
}

//export envoy_dynamic_module_on_listener_filter_on_close
func envoy_dynamic_module_on_listener_filter_on_close(_, socket C.handle) {} //nolint:revive // C allows one blank name

//export envoy_dynamic_module_on_listener_filter_scheduled
func envoy_dynamic_module_on_listener_filter_scheduled(_, socket C.handle, event C.uint64_t) {} //nolint:revive // C allows one blank name
