// Passthrough is an Envoy dynamic module in Go whose hooks only return "continue". The benchmark runs it as the floor:
// what any filter in Go costs before it reads a byte. Built with -buildmode=c-shared, it is libpassthrough.so.
package main

/*
#cgo CFLAGS: -I${SRCDIR}/../../envoy/module
#include "abi.h"
*/
import "C"

import (
	"github.com/headgate/headgate/gateway"
	"github.com/headgate/headgate/internal/goruntime"
)

const (
	statusContinue = 0
	// stateless stands for every configuration and every filter. Envoy would take zero for a failure.
	stateless = 1
)

var abiVersion = C.CString("v0.2.0")

//export envoy_dynamic_module_on_program_init
func envoy_dynamic_module_on_program_init() *C.char {
	goruntime.RestoreTimerSlack()
	return abiVersion
}

// The hooks' parameters have names because C allows only one blank name.

//export envoy_dynamic_module_on_network_filter_config_new
func envoy_dynamic_module_on_network_filter_config_new(envoy C.handle, name, settings C.buffer) C.handle {
	workers := int(C.envoy_dynamic_module_callback_get_concurrency())
	goruntime.Configure(workers, gateway.Processors(workers))
	return stateless
}

//export envoy_dynamic_module_on_network_filter_config_destroy
func envoy_dynamic_module_on_network_filter_config_destroy(config C.handle) {}

//export envoy_dynamic_module_on_network_filter_new
func envoy_dynamic_module_on_network_filter_new(config, envoy C.handle) C.handle { return stateless }

//export envoy_dynamic_module_on_network_filter_new_connection
func envoy_dynamic_module_on_network_filter_new_connection(envoy, filter C.handle) C.int {
	return statusContinue
}

//export envoy_dynamic_module_on_network_filter_read
func envoy_dynamic_module_on_network_filter_read(envoy, filter C.handle, length C.size_t, ended C.bool) C.int {
	return statusContinue
}

//export envoy_dynamic_module_on_network_filter_write
func envoy_dynamic_module_on_network_filter_write(envoy, filter C.handle, length C.size_t, ended C.bool) C.int {
	return statusContinue
}

//export envoy_dynamic_module_on_network_filter_above_write_buffer_high_watermark
func envoy_dynamic_module_on_network_filter_above_write_buffer_high_watermark(envoy, filter C.handle) {
}

//export envoy_dynamic_module_on_network_filter_below_write_buffer_low_watermark
func envoy_dynamic_module_on_network_filter_below_write_buffer_low_watermark(envoy, filter C.handle) {
}

//export envoy_dynamic_module_on_network_filter_event
func envoy_dynamic_module_on_network_filter_event(envoy, filter C.handle, event C.int) {}

//export envoy_dynamic_module_on_network_filter_destroy
func envoy_dynamic_module_on_network_filter_destroy(filter C.handle) {}

func main() {}
