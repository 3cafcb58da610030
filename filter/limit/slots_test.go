package limit

import "testing"

func TestAFloodDoesNotFillTheProxyWhileOneOfTwoThreadsIsStalled(t *testing.T) {
	const capacity = 1775
	slots, open := NewSlots(capacity), 0
	var evicted []*Slot
	take := func(stalled bool) {
		var slot *Slot
		slot = slots.Take(Address{}, func() {
			if !stalled {
				evicted = append(evicted, slot)
			}
		})
		open++
	}
	for i := range capacity - slots.margin() {
		take(i%2 == 0)
	}
	for range capacity / 2 {
		take(false)
		if open >= capacity {
			t.Fatal("the proxy is full")
		}
		for _, slot := range evicted {
			slot.Release()
		}
		open, evicted = open-len(evicted), nil
	}
}
