package admission

import (
	"sync"
	"testing"

	"github.com/headgate/headgate/filter/clientip"
)

func TestAFloodDoesNotFillTheProxyWhileOneOfTwoWorkersIsStalled(t *testing.T) {
	const capacity = 1775
	slots, open := NewSlots(capacity), 0
	var evicted []*Slot
	take := func(stalled bool) {
		var slot *Slot
		slot = slots.Take(clientip.Address{}, func() {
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

func TestSlotsThatWorkersTakeFromEachOtherAllComeBack(t *testing.T) {
	slots := NewSlots(16)
	var workers sync.WaitGroup
	for range 4 {
		workers.Go(func() {
			account, own := &ConnectionSet{}, make([]*Slot, 20)
			for range 100 {
				for i := range own {
					own[i] = slots.Take(clientip.Address{}, func() {})
					if i%2 == 0 && !own[i].Authenticate(account, 8) {
						own[i].Delay()
					}
				}
				for _, slot := range own {
					slot.Release()
				}
			}
		})
	}
	workers.Wait()
	if taken, _ := slots.Usage(); taken != 0 || slots.closing != 0 {
		t.Errorf("%d are still taken, and %d closing", taken, slots.closing)
	}
}
