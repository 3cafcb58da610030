package budget

import (
	"fmt"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/headgate/headgate/policy"
)

var testBudget = policy.Budget{Own: 3200, Total: 6400}

// reserved is a reservation that counts how often it is woken.
type reserved struct {
	*Reservation
	woken   int
	granted bool
}

func reserve(c *Capacity, account string, size int, now time.Time) *reserved {
	r := new(reserved)
	r.Reservation = c.NewReservation(account, func() { r.woken++ })
	r.granted = r.Reserve(size, testBudget, now)
	return r
}

func TestAReservationPastItsAccountsBudgetWaitsAndIsWokenInOrder(t *testing.T) {
	c := newCapacity()
	first, second, third := reserve(c, "acme", 3000, start), reserve(c, "acme", 3000, start), reserve(c, "acme", 100, start)
	if !first.granted || second.granted || third.granted {
		t.Fatal(first.granted, second.granted, third.granted)
	}
	first.Shrink(0, start)
	if second.woken != 1 || third.woken != 1 || !second.Reserve(3000, testBudget, start) || c.Used() != 3100 {
		t.Error(second.woken, third.woken, c.Used())
	}
}

func TestOneRequestMayBeLargerThanTheBudget(t *testing.T) {
	c := newCapacity()
	if !reserve(c, "acme", 10_000, start).granted || reserve(c, "acme", 1, start).granted {
		t.Error("the first must be granted, and no other beside it")
	}
}

func TestASmallReservationGetsInAtOnceBesideAccountsThatWantAll(t *testing.T) {
	c := newCapacity()
	for i := range 200 {
		reserve(c, fmt.Sprint("large", i%10), 400, start)
	}
	if c.Used() != 5600 || !reserve(c, "new", 100, start).granted {
		t.Error(c.Used())
	}
}

func TestTheLargestAccountLosesItsOldestReservationToOneBelowItsShare(t *testing.T) {
	c := newCapacity()
	oldest := reserve(c, "large", 1600, start)
	later := start.Add(time.Millisecond)
	newer, smaller, waiter := reserve(c, "large", 1600, later), reserve(c, "other", 1800, later), reserve(c, "new", 1000, later)
	if waiter.granted || oldest.Revoked() {
		t.Fatal("a reservation was revoked before its grace was over")
	}
	now := later.Add(shortGrace)
	waiter.Reserve(1000, testBudget, now)
	waiter.Reserve(1000, testBudget, now)
	if !oldest.Revoked() || newer.Revoked() || smaller.Revoked() {
		t.Fatal(oldest.Revoked(), newer.Revoked(), smaller.Revoked())
	}
	oldest.Shrink(0, now)
	if !waiter.Reserve(1000, testBudget, now) || oldest.Revoked() {
		t.Error("the waiting reservation was not granted")
	}
}

func TestMemoryThatCannotWaitRevokesTheOldestOfItsOwnAccount(t *testing.T) {
	c := newCapacity()
	neighbour := reserve(c, "neighbour", 500, start)
	var all []*reserved
	for i := range 5 {
		r := reserve(c, "acme", 0, start)
		r.Grow(1000, testBudget, start.Add(time.Duration(i)))
		all = append(all, r)
	}
	for i, r := range all {
		if r.Revoked() != (i < 2) || neighbour.Revoked() {
			t.Errorf("reservation %d is revoked: %t", i, r.Revoked())
		}
	}
}

func TestWhatABrokerStillHoldsCountsUntilItsTime(t *testing.T) {
	c := newCapacity()
	reserve(c, "acme", 3000, start).ReleaseAt(start.Add(time.Minute), start)
	next := reserve(c, "acme", 3000, start.Add(time.Minute-1))
	if next.granted || !next.Reserve(3000, testBudget, start.Add(time.Minute)) {
		t.Error(next.granted, c.Used())
	}
}

func TestACapacityIsEmptyOnceAllIsReleasedWhateverHappenedBefore(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c, now := newCapacity(), start
		var all []*reserved
		for i := range 9 {
			all = append(all, reserve(c, fmt.Sprint(i%3), 0, now))
		}
		for range rapid.IntRange(1, 200).Draw(t, "steps") {
			r, size := all[rapid.IntRange(0, len(all)-1).Draw(t, "which")], rapid.IntRange(0, 4000).Draw(t, "size")
			now = now.Add(time.Duration(rapid.IntRange(0, 2000).Draw(t, "ms")) * time.Millisecond)
			switch rapid.IntRange(0, 4).Draw(t, "step") {
			case 0:
				r.Grow(size, testBudget, now)
			case 1:
				r.Shrink(size, now)
			case 2:
				r.ReleaseAt(now.Add(time.Duration(size)*time.Millisecond), now)
			default:
				r.Reserve(size, testBudget, now)
			}
		}
		for _, r := range all {
			r.Shrink(0, now)
		}
		c.expire(now.Add(time.Hour))
		c.dropIdleHolders()
		if c.used != 0 || c.revoked != 0 || c.holding != 0 || len(c.holders)+len(c.queued) > 0 {
			t.Fatalf("%d used, %d revoked, %d holders, %d queued", c.used, c.revoked, len(c.holders), len(c.queued))
		}
	})
}
