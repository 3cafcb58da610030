package refresh

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// fixture is a loop in simulated time. A refresh takes 1 s. The next starts at least 5 s after it started, and is due
// 60 s after a success, or 10 s after each consecutive failure. All times are in seconds since the start.
type fixture struct {
	*Loop
	t     *testing.T
	epoch time.Time
	stop  context.CancelFunc

	mutex  sync.Mutex
	events map[string][]int
}

// simulate takes a function that gives each refresh its result by its number, or nil if all succeed.
func simulate(t *testing.T, config Config, resultOf func(number int) error, test func(*fixture)) {
	synctest.Test(t, func(t *testing.T) {
		ctx, stop := context.WithCancel(t.Context())
		f := &fixture{t: t, epoch: time.Now(), stop: stop, events: map[string][]int{}}
		config.Refresh = func(ctx context.Context, number int) error {
			f.record("refresh")()
			Sleep(ctx, time.Second)
			if resultOf == nil {
				return nil
			}
			return resultOf(number)
		}
		config.Log = func(result Result) {
			if result.LogOutage {
				f.record("log")()
			}
		}
		config.Next = func(result Result) Schedule {
			interval := time.Minute
			if result.Err != nil {
				interval = time.Duration(result.Failures) * 10 * time.Second
			}
			return Schedule{Earliest: result.Started.Add(5 * time.Second), Due: result.Started.Add(interval)}
		}
		f.Loop = New(config)
		go f.Run(ctx)
		synctest.Wait()
		test(f)
	})
}

// record returns a callback that notes when it is called.
func (f *fixture) record(event string) func() {
	return func() {
		f.mutex.Lock()
		defer f.mutex.Unlock()
		f.events[event] = append(f.events[event], int(time.Since(f.epoch).Seconds()))
	}
}

func (f *fixture) advanceTo(second int) {
	time.Sleep(time.Until(f.epoch.Add(time.Duration(second) * time.Second)))
	synctest.Wait()
}

func (f *fixture) wantTimes(event string, want ...int) {
	f.t.Helper()
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if !slices.Equal(f.events[event], want) {
		f.t.Errorf("%s at %v, want %v", event, f.events[event], want)
	}
}

func (f *fixture) wantError(got, want error) {
	f.t.Helper()
	if !errors.Is(got, want) {
		f.t.Errorf("got %v, want %v", got, want)
	}
}

func failing(numbers ...int) func(int) error {
	return func(number int) error {
		if slices.Contains(numbers, number) {
			return errors.New("down")
		}
		return nil
	}
}

func TestALoopRefreshesAtOnceAndThenPeriodically(t *testing.T) {
	simulate(t, Config{}, nil, func(f *fixture) {
		f.advanceTo(130)
		f.wantTimes("refresh", 0, 60, 120)
		f.wantTimes("log")
	})
}

func TestRequestsShareARefreshAndKeepTheMinimumGap(t *testing.T) {
	simulate(t, Config{}, nil, func(f *fixture) {
		for _, second := range []int{2, 3, 4, 20} {
			f.advanceTo(second)
			f.Trigger()
		}
		f.advanceTo(90)
		f.wantTimes("refresh", 0, 5, 20, 80)
	})
}

func TestACallerWaitsForARefreshThatStartsAfterItsRequestEvenIfThatFails(t *testing.T) {
	simulate(t, Config{}, failing(2), func(f *fixture) {
		f.wantError(f.Request(f.record("done")), nil)
		f.advanceTo(90)
		f.wantTimes("done", 6)
	})
}

func TestOnlyTheFirstSuccessReleasesThoseWhoAskedWhileItRan(t *testing.T) {
	simulate(t, Config{FirstSuccessReleasesAll: true}, failing(1), func(f *fixture) {
		for _, second := range []int{0, 5, 10} {
			f.advanceTo(second)
			f.wantError(f.Request(f.record("done")), nil)
		}
		f.advanceTo(30)
		f.wantTimes("done", 6, 6, 16)
	})
}

func TestACallerThatCanUseTheRunningRefreshCausesNoOther(t *testing.T) {
	simulate(t, Config{}, nil, func(f *fixture) {
		f.wantError(f.RequestNewerThan(0, f.record("done")), nil)
		f.advanceTo(20)
		f.wantError(f.RequestNewerThan(0, f.record("done")), ErrAlreadyFinished)
		f.wantError(f.RequestNewerThan(f.Started(), f.record("done")), nil)
		f.advanceTo(30)
		f.wantTimes("refresh", 0, 20)
		f.wantTimes("done", 1, 21)
	})
}

func TestOnlyTheCallerThatCausesARefreshIsRateLimitedAndWaitersAreBounded(t *testing.T) {
	simulate(t, Config{MaxWaiters: 2}, nil, func(f *fixture) {
		deny, done := func() bool { return false }, f.record("done")
		f.wantError(f.RequestIf(deny, done), ErrNotAllowed)
		f.advanceTo(20)
		f.Trigger()
		synctest.Wait()
		f.wantError(f.Request(done), nil)
		f.wantError(f.RequestIf(deny, done), nil)
		f.wantError(f.Request(done), ErrTooManyWaiters)
		f.advanceTo(40)
		f.wantTimes("refresh", 0, 20, 25)
		f.wantTimes("done", 26, 26)
	})
}

func TestFailuresAreCountedForTheBackoffAndLoggedOnce(t *testing.T) {
	simulate(t, Config{}, failing(1, 2, 3, 5), func(f *fixture) {
		f.advanceTo(140)
		f.wantTimes("refresh", 0, 10, 30, 60, 120, 130)
		f.wantTimes("log", 1, 61, 121, 131)
	})
}

func TestAFailedProbeStartsARefresh(t *testing.T) {
	probes := 0
	probe := func(context.Context) bool {
		probes++
		return probes != 3
	}
	simulate(t, Config{Probe: probe, ProbeInterval: 3 * time.Second}, nil, func(f *fixture) {
		f.advanceTo(50)
		f.wantTimes("refresh", 0, 14)
	})
}

func TestStoppingReleasesEveryWaiterAndRejectsNewOnes(t *testing.T) {
	simulate(t, Config{}, nil, func(f *fixture) {
		done := f.record("done")
		f.wantError(f.RequestNewerThan(0, done), nil)
		f.wantError(f.Request(done), nil)
		f.stop()
		synctest.Wait()
		f.wantError(f.Request(done), ErrStopped)
		f.wantError(f.RequestNewerThan(0, done), ErrStopped)
		f.wantTimes("done", 0, 0)
	})
}

func TestAPanicLosesNoWaiter(t *testing.T) {
	panicsOnce := func(number int) error {
		if number == 2 {
			panic("in a refresh")
		}
		return nil
	}
	simulate(t, Config{}, panicsOnce, func(f *fixture) {
		f.wantError(f.Request(func() { panic("in a callback") }), nil)
		f.wantError(f.Request(f.record("done")), nil)
		f.advanceTo(20)
		f.wantTimes("refresh", 0, 5, 7)
		f.wantTimes("done", 8)
	})
}
