package main

import (
	"sync"

	"github.com/headgate/headgate/filter"
)

// worker is the working room that the connections of one Envoy thread share.
type worker struct {
	out    filter.Output
	chunks chunkList
	prefix []byte
}

var workers sync.Map // by index

func workerOf(h host) *worker {
	index := h.workerIndex()
	w, ok := workers.Load(index)
	if !ok {
		w, _ = workers.LoadOrStore(index, &worker{})
	}
	return w.(*worker)
}
