package lru

// Queue holds each of its items once, in order of arrival. A full queue drops the oldest.
type Queue[K comparable] struct{ items *Table[K, struct{}] }

// NewQueue returns an empty queue of at most size items.
func NewQueue[K comparable](size int) Queue[K] { return Queue[K]{New[K, struct{}](size)} }

// Push adds an item, unless it is queued already.
func (q Queue[K]) Push(item K) {
	if !q.items.Contains(item) {
		q.items.Add(item, struct{}{})
	}
}

// Pop removes up to so many of the oldest.
func (q Queue[K]) Pop(most int) (items []K) {
	for range min(most, q.items.Len()) {
		item, _, _ := q.items.RemoveOldest()
		items = append(items, item)
	}
	return items
}
