package admission

import (
	"container/heap"
	"container/list"
)

// fewPerAddress is how many connections one client may normally open at once. Addresses with no more than that rank equally.
// Otherwise a flood with one connection from each of many addresses would always have such a client evicted first.
const fewPerAddress = 4

// ranking holds values under keys, in order of arrival, and knows which key has most. It has no lock of its own.
type ranking[K comparable, V any] struct {
	// Keys with up to floor values rank equally. Among equals, the key with the oldest value is first.
	floor int

	byKey    map[K]*rank[K, V]
	heap     rankHeap[K, V]
	len      int
	arrivals uint64
}

// rank is one key's values.
type rank[K comparable, V any] struct {
	key    K
	items  list.List
	weight int
	index  int // in the heap
}

// ranked is one value's position.
type ranked[K comparable, V any] struct {
	value   V
	arrival uint64
	rank    *rank[K, V]
	element *list.Element
}

func (r *ranking[K, V]) add(key K, value V) *ranked[K, V] {
	own, known := r.byKey[key]
	if !known {
		own = &rank[K, V]{key: key}
	}
	r.len++
	r.arrivals++
	item := &ranked[K, V]{value: value, arrival: r.arrivals, rank: own}
	item.element = own.items.PushBack(item)
	own.weight = max(own.items.Len(), r.floor)
	if known {
		heap.Fix(&r.heap, own.index)
		return item
	}
	if r.byKey == nil {
		r.byKey = map[K]*rank[K, V]{}
	}
	r.byKey[key] = own
	heap.Push(&r.heap, own)
	return item
}

func (r *ranking[K, V]) remove(item *ranked[K, V]) {
	own := item.rank
	r.len--
	own.items.Remove(item.element)
	if own.items.Len() == 0 {
		heap.Remove(&r.heap, own.index)
		delete(r.byKey, own.key)
		return
	}
	own.weight = max(own.items.Len(), r.floor)
	heap.Fix(&r.heap, own.index)
}

func (r *ranking[K, V]) count(key K) int {
	if own := r.byKey[key]; own != nil {
		return own.items.Len()
	}
	return 0
}

func (r *ranking[K, V]) each(visit func(V)) {
	for _, own := range r.heap {
		for e := own.items.Front(); e != nil; e = e.Next() {
			visit(e.Value.(*ranked[K, V]).value)
		}
	}
}

// largest needs a ranking that is not empty.
func (r *ranking[K, V]) largest() *rank[K, V] { return r.heap[0] }

func (r *rank[K, V]) oldest() *ranked[K, V] { return r.items.Front().Value.(*ranked[K, V]) }

func (r *rank[K, V]) newest() *ranked[K, V] { return r.items.Back().Value.(*ranked[K, V]) }

// rankHeap implements [heap.Interface].
type rankHeap[K comparable, V any] []*rank[K, V]

func (h *rankHeap[K, V]) Len() int { return len(*h) }

func (h *rankHeap[K, V]) Less(i, j int) bool {
	a, b := (*h)[i], (*h)[j]
	if a.weight != b.weight {
		return a.weight > b.weight
	}
	return a.oldest().arrival < b.oldest().arrival
}

func (h *rankHeap[K, V]) Swap(i, j int) {
	ranks := *h
	ranks[i], ranks[j] = ranks[j], ranks[i]
	ranks[i].index, ranks[j].index = i, j
}

func (h *rankHeap[K, V]) Push(value any) {
	own := value.(*rank[K, V])
	own.index = len(*h)
	*h = append(*h, own)
}

func (h *rankHeap[K, V]) Pop() any {
	last := len(*h) - 1
	own := (*h)[last]
	(*h)[last] = nil
	*h = (*h)[:last]
	return own
}
