package placement

import (
	"container/list"
	"sync"
)

// Crowd bounds the connections to the health address, which anyone may be able to reach. It makes room for a newcomer
// by closing the oldest, so holding connections keeps no check out. Envoy takes the close of an idle connection for no
// failure, and dials again for its next check.
type Crowd struct {
	// Room is how many may be open.
	Room int

	mutex   sync.Mutex
	present list.List // of each one's evict, oldest first
}

// Enter adds a connection until leave is called. Another's goroutine calls evict, at most once, if it is to close.
func (c *Crowd) Enter(evict func()) (leave func()) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	place := c.present.PushBack(evict)
	if c.present.Len() > c.Room {
		c.present.Remove(c.present.Front()).(func())()
	}
	return func() {
		c.mutex.Lock()
		defer c.mutex.Unlock()
		c.present.Remove(place)
	}
}
