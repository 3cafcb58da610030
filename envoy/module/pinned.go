package main

// #include "abi.h"
import "C"

import (
	"runtime"
	"runtime/cgo"
	"unsafe"
)

// handler is a client's connection, or a health check's.
type handler interface {
	receive(d direction, length int, ended bool) (forward bool)
	wakeUp()
	setCongested(bool)
	abort()
	onEnd()
	onDestroy()
}

// pinned is a connection that Envoy knows by its address. A handle would cost each hook a look-up in a shared map.
type pinned struct {
	handler

	pinner runtime.Pinner
	alive  cgo.Handle // the collector does not see Envoy's reference
}

func pin(c handler) C.handle {
	p := &pinned{handler: c}
	p.pinner.Pin(p)
	p.alive = cgo.NewHandle(p)
	return C.handle(uintptr(unsafe.Pointer(p)))
}

func (p *pinned) unpin() {
	p.pinner.Unpin()
	p.alive.Delete()
}

func connectionOf(filter unsafe.Pointer) *pinned { return (*pinned)(filter) }
