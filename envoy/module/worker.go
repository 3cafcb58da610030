package main

import (
	"sync"

	"github.com/headgate/headgate/filter"
	"github.com/headgate/headgate/filter/wire"
)

// worker is the scratch memory that the connections of one Envoy thread share.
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

// takePrefix removes the edit's only piece, and returns a copy. The piece may point into bytes that are about to be drained.
func (w *worker) takePrefix(edit *wire.Edit) []byte {
	w.prefix = append(w.prefix[:0], edit.Pieces[0]...)
	edit.Pieces = nil
	return w.prefix
}
