package main

// #include "abi.h"
import "C"

import (
	"runtime/cgo"
	"unsafe"

	"github.com/headgate/headgate/internal/goruntime"
)

// Envoy finds these functions by name. None may let a panic out.

var abiVersion = C.CString("v0.2.0")

//export envoy_dynamic_module_on_program_init
func envoy_dynamic_module_on_program_init() *C.char {
	goruntime.RestoreTimerSlack()
	return abiVersion
}

//export envoy_dynamic_module_on_network_filter_config_new
func envoy_dynamic_module_on_network_filter_config_new(_ C.handle, name, settings C.buffer) C.handle {
	defer recoverPanic(nil)
	loaded, err := load(string(bytesOf(name)), bytesOf(settings))
	if err != nil {
		log.Error("refused the filter's settings", "error", err)
		return 0
	}
	return C.handle(cgo.NewHandle(loaded))
}

//export envoy_dynamic_module_on_network_filter_config_destroy
func envoy_dynamic_module_on_network_filter_config_destroy(config C.handle) {
	defer recoverPanic(nil)
	if release := configOf(config).release; release != nil {
		release()
	}
	cgo.Handle(config).Delete()
}

//export envoy_dynamic_module_on_network_filter_new
func envoy_dynamic_module_on_network_filter_new(config, envoy C.handle) C.handle {
	defer recoverPanic(nil) // Envoy closes a connection that has no filter.
	if configOf(config).health {
		return pin(newHealthConnection(host(envoy)))
	}
	listener := configOf(config).listener
	if listener == nil || listener.Retired() {
		return 0
	}
	return pin(newConnection(listener.Accept(), host(envoy)))
}

//export envoy_dynamic_module_on_network_filter_new_connection
func envoy_dynamic_module_on_network_filter_new_connection(_ C.handle, filter unsafe.Pointer) C.int {
	connectionOf(filter).wakeUp()
	return statusStop // tcp_proxy starts with the first bytes that it is given
}

// Envoy names the directions from the client's socket: it reads the client's requests, and writes the broker's answers.

//export envoy_dynamic_module_on_network_filter_read
func envoy_dynamic_module_on_network_filter_read(_ C.handle, filter unsafe.Pointer, length C.size_t, ended C.bool) C.int {
	return status(connectionOf(filter).receive(toBroker, int(length), bool(ended)))
}

//export envoy_dynamic_module_on_network_filter_write
func envoy_dynamic_module_on_network_filter_write(_ C.handle, filter unsafe.Pointer, length C.size_t, ended C.bool) C.int {
	return status(connectionOf(filter).receive(toClient, int(length), bool(ended)))
}

//export envoy_dynamic_module_on_network_filter_scheduled
func envoy_dynamic_module_on_network_filter_scheduled(_ C.handle, filter unsafe.Pointer, event C.uint64_t) { //nolint:revive // C allows one blank name
	connectionOf(filter).wakeUp()
}

//export envoy_dynamic_module_on_network_filter_above_write_buffer_high_watermark
func envoy_dynamic_module_on_network_filter_above_write_buffer_high_watermark(_ C.handle, filter unsafe.Pointer) {
	defer recoverPanic(nil)
	connectionOf(filter).setCongested(true)
}

//export envoy_dynamic_module_on_network_filter_below_write_buffer_low_watermark
func envoy_dynamic_module_on_network_filter_below_write_buffer_low_watermark(_ C.handle, filter unsafe.Pointer) {
	defer recoverPanic(nil)
	connectionOf(filter).setCongested(false)
}

//export envoy_dynamic_module_on_network_filter_event
func envoy_dynamic_module_on_network_filter_event(_ C.handle, filter unsafe.Pointer, event C.int) {
	defer recoverPanic(nil)
	if event == eventRemoteClose || event == eventLocalClose {
		connectionOf(filter).onEnd()
	}
}

//export envoy_dynamic_module_on_network_filter_destroy
func envoy_dynamic_module_on_network_filter_destroy(filter unsafe.Pointer) {
	defer recoverPanic(nil)
	defer connectionOf(filter).unpin()
	connectionOf(filter).onDestroy()
}

func configOf(config C.handle) filterConfig { return cgo.Handle(config).Value().(filterConfig) }

func status(forward bool) C.int {
	if forward {
		return statusContinue
	}
	return statusStop
}
