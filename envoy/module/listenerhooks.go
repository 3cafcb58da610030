package main

// #include "abi.h"
import "C"

import (
	"fmt"
	"runtime/cgo"
)

// These are the hooks of the module's two listener filters. Neither reads anything, and both let every socket pass.
// A configuration is a listenerName for the filter that counts sockets, and a *balancer for the other.

type listenerName string

func loadListenerFilter(name, setting string) (any, error) {
	switch name {
	case balanceFilter:
		return newBalancer(setting)
	case acceptFilter:
		if !validating() {
			process() // which no worker may be the first to call
		}
		return listenerName(setting), nil
	}
	return nil, fmt.Errorf("there is no listener filter %q; use %s or %s", name, acceptFilter, balanceFilter)
}

//export envoy_dynamic_module_on_listener_filter_config_new
func envoy_dynamic_module_on_listener_filter_config_new(_ C.handle, name, setting C.buffer) C.handle {
	defer recoverPanic(nil)
	config, err := loadListenerFilter(string(bytesOf(name)), string(bytesOf(setting)))
	if err != nil {
		log.Error("refused a listener filter", "error", err)
		return 0
	}
	return C.handle(cgo.NewHandle(config))
}

//export envoy_dynamic_module_on_listener_filter_config_destroy
func envoy_dynamic_module_on_listener_filter_config_destroy(config C.handle) {
	defer recoverPanic(nil)
	cgo.Handle(config).Delete()
}

//export envoy_dynamic_module_on_listener_filter_new
func envoy_dynamic_module_on_listener_filter_new(config, socket C.handle) C.handle {
	defer recoverPanic(nil) // Envoy closes a socket that has no filter.
	filter := cgo.Handle(config).Value()
	if listener, counts := filter.(listenerName); counts {
		accepted, err := acceptSocket(string(listener), socket)
		if err != nil {
			return 0
		}
		filter = accepted
	}
	return C.handle(cgo.NewHandle(filter))
}

//export envoy_dynamic_module_on_listener_filter_on_accept
func envoy_dynamic_module_on_listener_filter_on_accept(socket, filter C.handle) C.int {
	defer recoverPanic(nil)
	if b, balances := cgo.Handle(filter).Value().(*balancer); balances {
		b.handOver(socket)
	}
	return statusContinue
}

//export envoy_dynamic_module_on_listener_filter_destroy
func envoy_dynamic_module_on_listener_filter_destroy(filter C.handle) {
	defer recoverPanic(nil)
	defer cgo.Handle(filter).Delete()
	if accepted, counts := cgo.Handle(filter).Value().(*acceptedSocket); counts {
		accepted.release()
	}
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
