package background

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

func TestAnOutageIsToldAsItBeginsEveryMinuteAndAsItEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var outage Outage
		down := errors.New("down")
		for i, c := range []struct {
			after time.Duration
			err   error
			news  bool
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
			if outage.News(c.err) != c.news {
				t.Errorf("outcome %d is news: %v", i, !c.news)
			}
		}
	})
}
