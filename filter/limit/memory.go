package limit

import "sync"

// Unmetered is what any connection may hold without asking.
const Unmetered = 64 << 10

// Memory is a budget for frames that are held until they are whole. No one subscription can use it up.
type Memory struct {
	total, share int

	mutex  sync.Mutex
	used   int
	usedBy map[string]int
}

// NewMemory returns a budget of total bytes, of which one subscription may hold share.
func NewMemory(total, share int) *Memory {
	return &Memory{total: total, share: share, usedBy: map[string]int{}}
}

// Used counts the bytes reserved.
func (m *Memory) Used() int {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	return m.used
}

// For returns an empty reservation in a subscription's name.
func (m *Memory) For(subscription string) Reservation {
	return Reservation{memory: m, subscription: subscription}
}

// Reservation is what one direction of one connection holds. The zero value can hold only what is unmetered.
type Reservation struct {
	memory       *Memory
	subscription string
	size         int
}

// Resize makes the reservation cover size bytes. If the budget cannot, it reports false and nothing changes.
func (r *Reservation) Resize(size int) bool {
	if size <= Unmetered {
		size = 0
	}
	if size == r.size {
		return true
	}
	if r.memory == nil || !r.memory.add(r.subscription, size-r.size) {
		return false
	}
	r.size = size
	return true
}

// Crowded reports whether the subscription holds more than half of its share.
func (r *Reservation) Crowded() bool {
	m := r.memory
	m.mutex.Lock()
	defer m.mutex.Unlock()
	return m.usedBy[r.subscription] > m.share/2
}

func (m *Memory) add(subscription string, bytes int) bool {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	held := m.usedBy[subscription] + bytes
	total := m.total
	if held > m.share/8 {
		total -= total / 4 // kept for subscriptions that hold little
	}
	if bytes > 0 && (m.used+bytes > total || held > m.share) {
		return false
	}
	m.used += bytes
	if m.usedBy[subscription] = held; held == 0 {
		delete(m.usedBy, subscription)
	}
	return true
}
