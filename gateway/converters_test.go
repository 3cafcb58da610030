package gateway

import (
	"log/slog"
	"slices"
	"testing"
	"testing/synctest"
)

func TestOneSubscriptionsHeavyBatchesKeepNoOtherWaiting(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, finish := newConverters(slog.New(slog.DiscardHandler), 1), make(chan struct{})
		for range 100 {
			c.submit("heavy", func() { <-finish })
		}
		ran := false
		c.submit("light", func() { ran = true })
		if synctest.Wait(); !ran {
			t.Error("the light job waits")
		}
		close(finish)
		if synctest.Wait(); len(c.lines) > 0 || c.running > 0 {
			t.Errorf("%d lines and %d goroutines are left", len(c.lines), c.running)
		}
	})
}

func TestSubscriptionsTakeTurnsWhenEveryConverterIsBusy(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, finish := newConverters(slog.New(slog.DiscardHandler), 1), make(chan struct{})
		for _, subscription := range []string{"x", "x", "y"} {
			c.submit(subscription, func() { <-finish })
		}
		start := make(chan struct{})
		c.submit("y", func() {
			<-start
			panic("contained")
		})
		var order []string
		for _, subscription := range []string{"a", "a", "a", "b", "b"} {
			c.submit(subscription, func() { order = append(order, subscription) })
		}
		close(start)
		if synctest.Wait(); !slices.Equal(order, []string{"a", "b", "a", "b", "a"}) {
			t.Error(order)
		}
		close(finish)
	})
}
