package main

import (
	"sync"
	"time"

	"github.com/headgate/headgate/internal/safe"
)

// waker makes Envoy call a connection's wakeUp on its worker, either now or at a deadline. Any goroutine may call wake.
type waker struct {
	mutex     sync.Mutex
	scheduler scheduler // zero once stopped

	// Only the worker uses these.
	timer *time.Timer
	due   time.Time
}

func (a *waker) wake() {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	if a.scheduler != 0 {
		a.scheduler.commit()
	}
}

// wakeBy keeps an earlier deadline, because one needless wake costs less than resetting the timer on every request.
func (a *waker) wakeBy(deadline, now time.Time) {
	if deadline.IsZero() || a.due.After(now) && !a.due.After(deadline) {
		return
	}
	a.due = deadline
	if a.timer == nil {
		a.timer = safe.AfterFunc(deadline.Sub(now), a.wake)
	} else {
		a.timer.Reset(deadline.Sub(now))
	}
}

func (a *waker) stop() {
	if a.timer != nil {
		a.timer.Stop()
	}
	a.mutex.Lock()
	defer a.mutex.Unlock()
	if a.scheduler != 0 {
		a.scheduler.delete()
		a.scheduler = 0
	}
}
