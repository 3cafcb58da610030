package limit

// queue holds each of its items once, in order of arrival. A full one drops the oldest. It has no lock of its own.
type queue[K comparable] struct{ items *table[K, struct{}] }

func newQueue[K comparable](size int) queue[K] { return queue[K]{newTable[K, struct{}](size)} }

func (q queue[K]) push(item K) {
	if !q.items.Contains(item) {
		q.items.Add(item, struct{}{})
	}
}

// pop removes up to so many of the oldest.
func (q queue[K]) pop(most int) (items []K) {
	for range min(most, q.items.Len()) {
		item, _, _ := q.items.RemoveOldest()
		items = append(items, item)
	}
	return items
}
