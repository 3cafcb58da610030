package quota

import (
	"sync/atomic"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/headgate/headgate/filter/ledgerproto"
	"github.com/headgate/headgate/policy"
)

var (
	start = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	// Under this quota a message costs a millisecond.
	thousandPerSecond = policy.Quota{Messages: 1000}
)

func newBucket() *Bucket {
	return NewShares(new(atomic.Pointer[ledgerproto.Status])).NewBucketSet("acme", "").Bucket("orders", policy.Produce)
}

func TestARequestBeyondTheBurstThrottlesItsClientAndTheTimeCountsOnce(t *testing.T) {
	b := newBucket()
	throttle := b.NewThrottle()
	throttle.Wait(thousandPerSecond, 1, start)
	throttle.Count(1000, 0)
	if p := b.Progress(start); b.Messages.Load() != 1000 || p.Messages != 0 {
		t.Errorf("before Settle the counter has %d and the progress %d, want 1000 and 0", b.Messages.Load(), p.Messages)
	}
	throttle.Settle(start)

	const debt = time.Second - Burst
	if told, waits := throttle.ThrottleTime(start), throttle.Wait(thousandPerSecond, 1, start); told != debt || waits != debt {
		t.Errorf("the client is told %v and its next request waits %v, want %v", told, waits, debt)
	}
	if got, want := b.Progress(start), (Progress{Messages: 1000, Cost: time.Second, Debt: debt, Waiting: true}); got != want {
		t.Errorf("the progress is %+v, want %+v", got, want)
	}
	if counted := time.Duration(b.Throttled.Load()); counted != debt {
		t.Errorf("%v is counted as throttled, want %v", counted, debt)
	}
	throttle.Close(start)
	if b.Progress(start).Waiting {
		t.Error("a closed connection still counts as waiting")
	}
}

func TestThrottleTimeIsTheBucketsDebtWhetherOrNotItTakesTheMutex(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		b, now := newBucket(), start
		throttles := []*Throttle{b.NewThrottle(), b.NewThrottle()}
		for range 100 {
			now = now.Add(time.Duration(rapid.IntRange(-5, 200).Draw(t, "ms")) * time.Millisecond) // workers' clocks differ
			throttle := rapid.SampledFrom(throttles).Draw(t, "throttle")
			throttle.Wait(thousandPerSecond, 1, now)
			if throttle.Admitted() {
				throttle.Count(rapid.Int64Range(0, 300).Draw(t, "messages"), 0)
				throttle.Settle(now)
			}
			debt := max(0, b.emptyAt.sub(b.clock.Load().read(now)))
			if told := b.NewThrottle().ThrottleTime(now); told != debt {
				t.Fatalf("the throttle time is %v, want %v", told, debt)
			}
		}
	})
}

func TestCenturiesOfReservationsNeitherOverflowNorCancelADebt(t *testing.T) {
	b := newBucket()
	first := b.NewThrottle()
	first.Wait(thousandPerSecond, 1, start)
	first.Count(1<<40, 0)
	first.Settle(start)
	throttles := make([]*Throttle, 300*365)
	for i := range throttles {
		throttles[i] = b.NewThrottle()
		if throttles[i].Wait(thousandPerSecond, 1, start) == 0 {
			t.Fatalf("request %d was admitted", i)
		}
	}
	for _, throttle := range throttles {
		throttle.Close(start)
	}
	if debt := first.ThrottleTime(start); debt != policy.MaxCost-Burst {
		t.Errorf("the debt is %v, want %v", debt, policy.MaxCost-Burst)
	}
}
