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

func (w *waker) wake() {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.scheduler != 0 {
		w.scheduler.commit()
	}
}

// wakeBy keeps an earlier deadline, because one needless wake costs less than resetting the timer on every request.
func (w *waker) wakeBy(deadline, now time.Time) {
	if deadline.IsZero() || w.due.After(now) && !w.due.After(deadline) {
		return
	}
	w.due = deadline
	if w.timer == nil {
		w.timer = safe.AfterFunc(deadline.Sub(now), w.wake)
	} else {
		w.timer.Reset(deadline.Sub(now))
	}
}

func (w *waker) stop() {
	if w.timer != nil {
		w.timer.Stop()
	}
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.scheduler != 0 {
		w.scheduler.delete()
		w.scheduler = 0
	}
}
