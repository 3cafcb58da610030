package main

// #include "abi.h"
import "C"

import (
	"net/netip"
	"runtime"
	"unsafe"
)

// Values of the ABI's enumerations.
const (
	statusContinue = 0
	statusStop     = 1

	closeFlushWrite = 0
	closeNoFlush    = 1
	closeReset      = 4

	eventRemoteClose = 0
	eventLocalClose  = 1

	attributeDownstreamFailure = 39
	attributeUpstreamDigest    = 50
	attributeUpstreamFailure   = 52
)

// host is Envoy's side of one connection. Only that connection's worker may use it.
type host C.handle

// direction is one of a connection's two streams.
type direction bool

const (
	toBroker direction = true  // Envoy's read side
	toClient direction = false // Envoy's write side
)

func bytesOf(b C.buffer) []byte { return unsafe.Slice((*byte)(unsafe.Pointer(b.ptr)), b.length) }

func bufferOf(b []byte) C.buffer {
	return C.buffer{ptr: (*C.char)(unsafe.Pointer(unsafe.SliceData(b))), length: C.size_t(len(b))}
}

func workerCount() int { return int(C.envoy_dynamic_module_callback_get_concurrency()) }

func validating() bool { return bool(C.envoy_dynamic_module_callback_is_validation_mode()) }

func (h host) workerIndex() uint32 {
	return uint32(C.envoy_dynamic_module_callback_network_filter_get_worker_index(C.handle(h)))
}

func (h host) localPort() uint16 {
	var ip C.buffer
	var port C.uint32_t
	C.envoy_dynamic_module_callback_network_filter_get_local_address(C.handle(h), &ip, &port) //nolint:gocritic // it objects to code that cgo generates
	return uint16(port)
}

// remoteAddress is the client that a PROXY header names, and otherwise the socket's peer.
func (h host) remoteAddress() netip.AddrPort {
	var ip C.buffer
	var port C.uint32_t
	C.envoy_dynamic_module_callback_network_filter_get_remote_address(C.handle(h), &ip, &port) //nolint:gocritic // it objects to code that cgo generates
	return addressOf(ip, port)
}

func (h host) directAddress() netip.AddrPort {
	var ip C.buffer
	var port C.uint32_t
	C.envoy_dynamic_module_callback_network_filter_get_direct_remote_address(C.handle(h), &ip, &port) //nolint:gocritic // it objects to code that cgo generates
	return addressOf(ip, port)
}

// addressOf is invalid for a Unix socket.
func addressOf(ip C.buffer, port C.uint32_t) netip.AddrPort {
	address, _ := netip.ParseAddr(string(bytesOf(ip)))
	return netip.AddrPortFrom(address.Unmap(), uint16(port))
}

func (h host) state(key string) string {
	var value C.buffer
	C.envoy_dynamic_module_callback_network_get_filter_state_bytes(C.handle(h), bufferOf([]byte(key)), &value) //nolint:gocritic // it objects to code that cgo generates
	return string(bytesOf(value))
}

func (h host) serverName() string {
	var name C.buffer
	C.envoy_dynamic_module_callback_network_filter_get_requested_server_name(C.handle(h), &name) //nolint:gocritic // it objects to code that cgo generates
	return string(bytesOf(name))
}

func (h host) attribute(id C.int) string {
	var value C.buffer
	C.envoy_dynamic_module_callback_network_filter_get_attribute_string(C.handle(h), id, &value) //nolint:gocritic // it objects to code that cgo generates
	return string(bytesOf(value))
}

func (h host) setState(key, value string) bool {
	return bool(C.envoy_dynamic_module_callback_network_set_filter_state_typed(C.handle(h), bufferOf([]byte(key)), bufferOf([]byte(value))))
}

// chunkList is reusable memory for listing a buffer's chunks.
type chunkList struct {
	raw    []C.buffer
	chunks [][]byte
}

// chunks lists Envoy's own memory, which is valid until it is drained or the hook returns.
func (h host) chunks(d direction, list *chunkList) [][]byte {
	var count int
	if d == toBroker {
		count = int(C.envoy_dynamic_module_callback_network_filter_get_read_buffer_chunks_size(C.handle(h)))
	} else {
		count = int(C.envoy_dynamic_module_callback_network_filter_get_write_buffer_chunks_size(C.handle(h)))
	}
	if count > len(list.raw) {
		list.raw = make([]C.buffer, 2*count)
	}
	// The array is on the heap, where nothing moves. As a pointer, cgo would scan all of it on every call.
	raw := C.handle(uintptr(unsafe.Pointer(unsafe.SliceData(list.raw))))
	if d == toBroker {
		C.envoy_dynamic_module_callback_network_filter_get_read_buffer_chunks(C.handle(h), raw)
	} else {
		C.envoy_dynamic_module_callback_network_filter_get_write_buffer_chunks(C.handle(h), raw)
	}
	runtime.KeepAlive(list.raw)
	list.chunks = list.chunks[:0]
	for _, chunk := range list.raw[:count] {
		list.chunks = append(list.chunks, bytesOf(chunk))
	}
	return list.chunks
}

func (h host) drain(d direction, length int) {
	if d == toBroker {
		C.envoy_dynamic_module_callback_network_filter_drain_read_buffer(C.handle(h), C.size_t(length))
	} else {
		C.envoy_dynamic_module_callback_network_filter_drain_write_buffer(C.handle(h), C.size_t(length))
	}
}

func (h host) prepend(d direction, data []byte) {
	if d == toBroker {
		C.envoy_dynamic_module_callback_network_filter_prepend_read_buffer(C.handle(h), bufferOf(data))
	} else {
		C.envoy_dynamic_module_callback_network_filter_prepend_write_buffer(C.handle(h), bufferOf(data))
	}
}

// inject sends a copy of data. The connection's other hooks may run before it returns.
func (h host) inject(d direction, data []byte, end bool) {
	if d == toBroker {
		C.envoy_dynamic_module_callback_network_filter_inject_read_data(C.handle(h), bufferOf(data), C.bool(end))
	} else {
		C.envoy_dynamic_module_callback_network_filter_inject_write_data(C.handle(h), bufferOf(data), C.bool(end))
	}
}

// pauseReads moves a counter that tcp_proxy shares, so its calls must alternate.
func (h host) pauseReads(paused bool) {
	C.envoy_dynamic_module_callback_network_filter_read_disable(C.handle(h), C.bool(paused))
}

func (h host) reading() bool {
	return bool(C.envoy_dynamic_module_callback_network_filter_read_enabled(C.handle(h)))
}

func (h host) bufferLimit() int {
	return int(C.envoy_dynamic_module_callback_network_filter_get_buffer_limit(C.handle(h)))
}

// setBufferLimit sets the high watermark of both of the client's buffers. The watermarks' hooks may run before it returns.
func (h host) setBufferLimit(limit int) {
	C.envoy_dynamic_module_callback_network_filter_set_buffer_limits(C.handle(h), C.uint32_t(limit))
}

// disableClose keeps tcp_proxy from closing the client's side.
func (h host) disableClose(disabled bool) {
	C.envoy_dynamic_module_callback_network_filter_disable_close(C.handle(h), C.bool(disabled))
}

func (h host) close(how C.int) {
	C.envoy_dynamic_module_callback_network_filter_close(C.handle(h), how)
}

// scheduler runs a connection's scheduled hook on its worker. Any thread may use it, until it is deleted.
type scheduler C.handle

func (h host) newScheduler() scheduler {
	return scheduler(C.envoy_dynamic_module_callback_network_filter_scheduler_new(C.handle(h)))
}

func (s scheduler) commit() {
	C.envoy_dynamic_module_callback_network_filter_scheduler_commit(C.handle(s), 0)
}

func (s scheduler) delete() {
	C.envoy_dynamic_module_callback_network_filter_scheduler_delete(C.handle(s))
}
