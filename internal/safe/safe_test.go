package safe

import (
	"context"
	"log/slog"
	"testing"
	"testing/synctest"
	"time"
)

func TestMain(m *testing.M) {
	slog.SetDefault(slog.New(slog.DiscardHandler))
	m.Run()
}

func fail() { panic("a bug") }

func TestEveryWayToStartWorkCountsItsPanicAndGoesOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		before := Panics()
		ctx, cancel := context.WithCancel(t.Context())
		var group Group
		Go(fail)
		AfterFunc(time.Millisecond, fail)
		OnDone(ctx, fail)
		group.Go(fail)
		group.Loop(ctx, fail)
		time.Sleep(2 * time.Millisecond)
		cancel()
		group.Wait()
		synctest.Wait()
		if got := Panics() - before; got != 5 {
			t.Errorf("%d panics were counted, want 5", got)
		}
	})
}

func TestALoopStartsAgainAfterAPauseUntilItReturns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start, runs := time.Now(), 0
		Loop(t.Context(), func() {
			runs++
			if runs < 3 {
				fail()
			}
		})
		if took := time.Since(start); runs != 3 || took != 2*RestartPause {
			t.Errorf("%d runs took %v", runs, took)
		}
	})
}
