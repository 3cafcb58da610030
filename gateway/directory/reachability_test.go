package directory

import (
	"errors"
	"testing"
	"time"

	"github.com/headgate/headgate/internal/testbed"
)

func TestAnIdleDirectoryNoticesAStoppedClusterBeforeItsNextRefresh(t *testing.T) {
	t.Parallel()
	fake := testbed.StartFake(t, 1)
	d, published := startDirectory(t, fake)
	<-published
	if found := d.Reachability(); !found.Reachable || found.Cause != nil {
		t.Fatalf("got %+v", found)
	}
	stopped := time.Now()
	fake.Close()
	testbed.Eventually(t, func() error {
		if d.Reachability().Reachable {
			return errors.New("it is still reachable")
		}
		return nil
	})
	if found := d.Reachability(); found.Cause == nil || found.Since.Before(stopped) || found.Since.Sub(stopped) > (gapsWhenIdle-1)*minRefreshGap {
		t.Errorf("stopped at %v, and got %+v", stopped, found)
	}
}

func TestARefreshThatHangsCountsAsFailed(t *testing.T) {
	var c reachabilityTracker
	start := time.Unix(1_800_000_000, 0)
	c.end(nil, nil, start)
	began := start.Add(time.Minute)
	c.begin(began)
	if found := c.at(began.Add(overdueAfter)); !found.Reachable || !found.Since.Equal(start) {
		t.Errorf("in time: got %+v", found)
	}
	if found := c.at(began.Add(overdueAfter + time.Second)); found.Reachable || !found.Since.Equal(began) {
		t.Errorf("overdue: got %+v", found)
	}
	c.end(nil, errors.New("timed out"), began.Add(time.Minute))
	if found := c.at(began.Add(time.Hour)); found.Reachable || !found.Since.Equal(began) || found.Cause.Error() != "timed out" {
		t.Errorf("failed: got %+v", found)
	}
}
