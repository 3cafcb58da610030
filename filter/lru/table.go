// Package lru has the bounded tables and queues in which limits keep their state. The caller does the locking.
package lru

import (
	"github.com/hashicorp/golang-lru/v2/simplelru"
)

// DefaultSize bounds each table that clients can add to.
const DefaultSize = 1 << 16

// Table is a map that evicts the least recently used entry when it is full.
type Table[K comparable, V any] = simplelru.LRU[K, V]

// New returns an empty table of at most size entries.
func New[K comparable, V any](size int) *Table[K, V] {
	t, _ := simplelru.NewLRU[K, V](size, nil) // fails only for a size below 1
	return t
}

// EntryOf returns a table's entry, which it adds if need be.
func EntryOf[K comparable, V any](t *Table[K, *V], key K) *V {
	entry, found := t.Get(key)
	if !found {
		entry = new(V)
		t.Add(key, entry)
	}
	return entry
}
