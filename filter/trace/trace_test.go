package trace_test

import (
	"errors"
	"net/netip"
	"strconv"
	"testing"
	"time"

	"github.com/headgate/headgate/filter/trace"
)

var start = time.Unix(1_800_000_000, 0)

func only(name string) trace.Match {
	return func(subscription, _ string, _ netip.AddrPort) bool { return subscription == name }
}

func poll(t *testing.T, r *trace.Recorder, subscription string) trace.Batch {
	t.Helper()
	batch, err := r.Poll(subscription, only(subscription), start)
	if err != nil {
		t.Fatal(err)
	}
	return batch
}

func TestEachTraceGetsItsOwnRequestsOnce(t *testing.T) {
	var r trace.Recorder
	if !poll(t, &r, "acme").Started || !poll(t, &r, "apex").Started {
		t.Fatal("a first poll does not say that it started the trace")
	}
	r.Record(trace.Request{Subscription: "acme", API: "Produce"})
	if got := poll(t, &r, "acme"); len(got.Requests) != 1 || got.Started {
		t.Errorf("acme's trace has %+v, want its one request", got)
	}
	for _, name := range []string{"acme", "apex"} {
		if got := poll(t, &r, name).Requests; len(got) > 0 {
			t.Errorf("%s's trace has %+v, want nothing", name, got)
		}
	}
}

func TestAFullTraceCountsWhatItDrops(t *testing.T) {
	var r trace.Recorder
	poll(t, &r, "acme")
	for range trace.MaxBuffered + 3 {
		r.Record(trace.Request{Subscription: "acme"})
	}
	if got := poll(t, &r, "acme"); len(got.Requests) != trace.MaxBuffered || got.Dropped != 3 {
		t.Errorf("kept %d and dropped %d, want %d and 3", len(got.Requests), got.Dropped, trace.MaxBuffered)
	}
}

func TestATraceEndsWhenItIsNoLongerPolled(t *testing.T) {
	var r trace.Recorder
	poll(t, &r, "acme")
	if !r.Follows("acme", "", netip.AddrPort{}, start.Add(trace.Timeout)) {
		t.Error("the trace ended before its timeout")
	}
	if r.Follows("acme", "", netip.AddrPort{}, start.Add(trace.Timeout+time.Second)) || r.Active() {
		t.Error("the trace outlived its timeout")
	}
}

func TestTracesAreLimitedInNumber(t *testing.T) {
	var r trace.Recorder
	for i := range trace.MaxTraces {
		poll(t, &r, strconv.Itoa(i))
	}
	if _, err := r.Poll("more", only("acme"), start); !errors.Is(err, trace.ErrTooMany) {
		t.Errorf("got %v, want %v", err, trace.ErrTooMany)
	}
	r.Stop("0")
	poll(t, &r, "more")
}
