package budget

import (
	"fmt"
	"testing"
	"time"

	"github.com/headgate/headgate/policy"
)

var (
	storageBudget = policy.Budget{Own: 5000, Total: 8000}
	hourly        = Owner{Key: 1, Lifetime: time.Hour}
)

// fill stores items of size 10 until one is refused, and returns their total.
func fill(s *Storage, account string, under Owner, now time.Time) (size int) {
	for ; ; size += 10 {
		if _, ok := s.Store(account, under, []Item{{KeyOf([2]int64{int64(size), now.Unix()}), 10}}, storageBudget, now); !ok {
			return size
		}
	}
}

func TestItemsAreStoredAllOrNoneAndOnlyTheirGrowthCounts(t *testing.T) {
	s := newStorage()
	var got []any
	for _, items := range [][]Item{{{1, 3000}}, {{1, 3000}}, {{1, 100}}, {{2, 1000}, {3, 1001}}, {{1, 4000}, {2, 1000}}} {
		grown, ok := s.Store("acme", hourly, items, storageBudget, start)
		got = append(got, grown, ok)
	}
	if text := fmt.Sprint(got, s.Size("acme", hourly.Key)); text != "[3000 true 0 true 0 true 0 false 2000 true] 5000" {
		t.Error(text)
	}
}

func TestAccountsThatFillTheTotalLeaveEachNewAccountItsGuaranteedMinimum(t *testing.T) {
	s, total := newStorage(), 0
	const accounts, floor = 20, 5000 / guaranteedDivisor
	for i := range accounts {
		size := fill(s, fmt.Sprint(i), hourly, start)
		if size < floor {
			t.Errorf("account %d could store %d", i, size)
		}
		total += size
	}
	if total > storageBudget.Total+accounts*floor {
		t.Errorf("together they have %d", total)
	}
}

func TestItemsExpireOneByOneOrWithTheirOwner(t *testing.T) {
	for together, want := range map[bool]int{false: 5000 - 10, true: 0} {
		s, under := newStorage(), Owner{Key: 1, Lifetime: time.Hour, Together: together}
		s.Store("acme", under, []Item{{7, 10}}, storageBudget, start)
		fill(s, "acme", under, start)
		s.Touch("acme", under.Key, []Key{7}, start.Add(time.Hour))
		if got := fill(s, "acme", Owner{Key: 2}, start.Add(time.Hour+time.Minute)); got != want {
			t.Errorf("together: %t; %d were freed, not %d", together, got, want)
		}
	}
}

func TestWhatTheBrokerDropsIsFreedAtOnceAndAnEmptyAccountForgotten(t *testing.T) {
	s := newStorage()
	s.Store("acme", hourly, []Item{{1, 2000}, {2, 3000}}, storageBudget, start)
	s.Remove("acme", hourly.Key, []Key{1, 99})
	if size := s.Size("acme", hourly.Key); size != 3000 {
		t.Errorf("%d are left", size)
	}
	s.RemoveOwner("acme", hourly.Key, start)
	if len(s.accounts) > 0 || s.shared != 0 {
		t.Errorf("%d accounts, and %d of the total", len(s.accounts), s.shared)
	}
}

func TestStoringAnItemAgainKeepsItAliveAndChangesTheRevision(t *testing.T) {
	s, items := newStorage(), []Item{{7, 10}}
	s.Store("acme", hourly, items, storageBudget, start)
	before := s.Revision("acme", hourly.Key)
	s.Store("acme", hourly, items, storageBudget, start.Add(time.Hour))
	if s.Revision("acme", hourly.Key) == before {
		t.Error("the revision has not changed")
	}
	s.sweep(start.Add(time.Hour + time.Minute))
	if size := s.Size("acme", hourly.Key); size != 10 {
		t.Errorf("the owner has %d, want 10", size)
	}
}

func TestOwnersKeepSeparateItemsAndAliasesUnderTheSameKeys(t *testing.T) {
	s, other := newStorage(), Owner{Key: 2, Lifetime: time.Hour}
	s.Store("acme", hourly, []Item{{7, 10}}, storageBudget, start)
	s.Alias("acme", hourly.Key, 8, 7)
	if grown, _ := s.Store("acme", other, []Item{{7, 10}}, storageBudget, start); grown != 10 {
		t.Errorf("the second owner grew by %d, want 10", grown)
	}
	s.sweep(start)
	if own, others := s.Resolve("acme", hourly.Key, 8), s.Resolve("acme", other.Key, 8); own != 7 || others != 8 {
		t.Errorf("the alias resolves to %d and %d, want 7 and 8", own, others)
	}
	s.RemoveOwner("acme", hourly.Key, start)
	if grown, _ := s.Store("acme", hourly, []Item{{7, 10}}, storageBudget, start); grown != 10 {
		t.Errorf("an owner that was removed and created again grew by %d, want 10", grown)
	}
}
