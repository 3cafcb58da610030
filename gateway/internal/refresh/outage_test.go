package refresh

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

func TestAnOutageIsLoggedAsItBeginsEveryMinuteAndAsItEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var outage Outage
		down := errors.New("down")
		for i, c := range []struct {
			after  time.Duration
			err    error
			logged bool
		}{
			{0, nil, false},
			{time.Second, down, true},
			{59 * time.Second, down, false},
			{time.Second, down, true},
			{time.Second, nil, true},
			{time.Second, nil, false},
			{time.Second, down, true},
		} {
			time.Sleep(c.after)
			if outage.Record(c.err) != c.logged {
				t.Errorf("outcome %d is logged: %v", i, !c.logged)
			}
		}
	})
}
