package main

import (
	"sync"
	"time"

	"github.com/headgate/headgate/internal/safe"
)

// waker gets a connection a turn on its worker: now, for any goroutine, or at a time.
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

// wakeBy leaves an earlier alarm as it is: a needless turn costs less than moving the timer on every request.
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
