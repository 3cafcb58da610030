package recent

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/filter"
	"github.com/headgate/headgate/policy"
)

var start = time.Unix(1_800_000_000, 0)

const home = "198.51.100.7"

// eventFeed adds events a millisecond apart.
type eventFeed struct {
	Events
	now time.Time
}

func newEventFeed() *eventFeed { return &eventFeed{now: start} }

func eventOf(subscription, address string, kind filter.EventKind, reason string) filter.Event {
	event := filter.Event{Kind: kind, Reason: reason, Client: netip.AddrPortFrom(netip.MustParseAddr(address), 50312)}
	if subscription != Unidentified {
		event.Credential = &policy.Credential{Username: subscription + "-app", Subscription: &policy.Subscription{Name: subscription}}
	}
	return event
}

func (d *eventFeed) add(subscription, address string, kind filter.EventKind, reason string) {
	d.now = d.now.Add(time.Millisecond)
	d.Add("external/public", eventOf(subscription, address, kind, reason), d.now)
}

func floodAddress(i int) string { return fmt.Sprintf("2001:db8:%x:%x::1", i>>16, i&0xffff) }

func (d *eventFeed) reasons(q Query) (reasons []string) {
	for _, event := range d.Find(q) {
		reasons = append(reasons, event.GetReason())
	}
	return reasons
}

func TestEventsThatAreAlikeAreCountedTogether(t *testing.T) {
	d := newEventFeed()
	d.add("acme", home, filter.AuthenticationFailed, "wrong_password")
	d.add("acme", "::ffff:"+home, filter.AuthenticationFailed, "wrong_password")
	d.add("acme", home, filter.Ended, "client")
	found := d.Find(Query{})
	if len(found) != 1 || found[0].GetCount() != 2 || found[0].GetAddress() != home || !found[0].GetLast().AsTime().Equal(start.Add(2*time.Millisecond)) {
		t.Errorf("got %v", found)
	}
}

func TestNoFloodCrowdsOutAPartnersEvents(t *testing.T) {
	d := newEventFeed()
	d.add("acme", home, filter.Authenticated, "")
	d.add("acme", home, filter.AuthenticationFailed, "wrong_password")
	d.add("acme", "203.0.113.9", filter.AuthenticationFailed, "address_not_allowed")
	d.add(Unidentified, home, filter.ClientFault, "not_signed_in")
	for i := range 20_000 {
		d.add(Unidentified, floodAddress(i), filter.AuthenticationFailed, "unknown_username")
		d.add("acme", floodAddress(i), filter.AuthenticationFailed, "wrong_password") // anybody can guess at a known username
		d.add("noisy", floodAddress(i), filter.Refused, "topic_not_granted")
	}
	got := d.reasons(Query{Subscriptions: []string{"acme", Unidentified}, Network: netip.MustParsePrefix("0.0.0.0/0")})
	if want := []string{"not_signed_in", "address_not_allowed", "wrong_password", ""}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if kept := len(d.reasons(Query{Subscriptions: []string{"acme", "noisy", Unidentified}})); kept != 2*maxEntriesPerSubscription+maxUnidentifiedEntries {
		t.Errorf("%d entries are kept", kept)
	}
}

func TestABoundedQueryKeepsTheNewest(t *testing.T) {
	d := newEventFeed()
	for i := range 100 {
		d.add(fmt.Sprint("s", i), home, filter.Refused, fmt.Sprint("reason ", i))
	}
	d.add(Unidentified, home, filter.AuthenticationFailed, "unknown_username")
	if got, want := d.reasons(Query{Most: 2}), []string{"reason 99", "reason 98"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestRefusalsOfDifferentTopicsStayApart(t *testing.T) {
	d := newEventFeed()
	for i, topic := range []string{"a", "b", "c", "a"} {
		event := eventOf("acme", home, filter.Refused, "topic_not_granted")
		event.Asked, event.ClientID, event.Library = topic, "billing", "librdkafka 2.0.2"
		d.Add("external/public", event, start.Add(time.Duration(i)*time.Second))
	}
	var got []string
	for _, e := range d.Find(Query{}) {
		got = append(got, fmt.Sprint(e.GetTopic(), " ", e.GetCount(), " ", e.GetFirst().AsTime().Sub(start), " ", e.GetClientId(), " ", e.GetLibrary()))
	}
	if want := []string{"a 2 0s billing librdkafka 2.0.2", "c 1 2s billing librdkafka 2.0.2", "b 1 1s billing librdkafka 2.0.2"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestTheLastAttemptWithEachOutcomeOutlastsTheRest(t *testing.T) {
	d := newEventFeed()
	d.add(Unidentified, home, filter.AuthenticationFailed, "unknown_username")
	d.add("acme", home, filter.Authenticated, "")
	d.add("acme", home, filter.Refused, "topic_not_granted")
	d.add("acme", floodAddress(0), filter.AuthenticationFailed, "suspended")
	d.add("acme", home, filter.AuthenticationFailed, "suspended")
	for i := range 1000 {
		d.add("acme", floodAddress(i), filter.AuthenticationFailed, "locked")
	}
	everyone := Query{Subscriptions: []string{"acme", Unidentified}}
	d.Forget(d.now.Add(24 * time.Hour))
	if got, want := d.reasons(everyone), []string{"locked", "suspended", ""}; !slices.Equal(got, want) {
		t.Errorf("after a day: got %q, want %q", got, want)
	}
	d.Forget(d.now.Add(attemptRetention + time.Second))
	if got := d.reasons(everyone); len(got) > 0 {
		t.Errorf("kept for ever: %q", got)
	}
}

func TestOldEventsAreForgotten(t *testing.T) {
	d := newEventFeed()
	d.add("gone", home, filter.Refused, "old")
	d.add("acme", home, filter.Refused, "old")
	d.now = d.now.Add(retention)
	d.add("acme", home, filter.Refused, "new")
	d.Forget(d.now)
	if _, kept := d.buffers.Load("gone"); kept || !slices.Equal(d.reasons(Query{}), []string{"new"}) {
		t.Errorf("got %q, and an empty buffer is kept: %v", d.reasons(Query{}), kept)
	}
}

func TestAClientsTextIsCutAndCanAlwaysBeSent(t *testing.T) {
	d, event := newEventFeed(), eventOf("acme", home, filter.Refused, "topic_not_granted")
	event.Err, event.Credential.Username = errors.New("\xff"+strings.Repeat("é", 5000)), "\xfe"
	d.Add("external/public", event, start)
	found := d.Find(Query{})
	if text, err := proto.Marshal(&api.Activity{Events: found}); err != nil || len(text) > 2*maxDetail {
		t.Errorf("got %d bytes, %v", len(text), err)
	}
}

// BenchmarkAddInAFlood measures the most that an event costs a worker: a new unidentified client, with the buffer full.
func BenchmarkAddInAFlood(b *testing.B) {
	var events Events
	flood := make([]filter.Event, 4*maxUnidentifiedEntries)
	for i := range flood {
		flood[i] = eventOf(Unidentified, floodAddress(i), filter.AuthenticationFailed, "unknown_username")
	}
	for i := 0; b.Loop(); i++ {
		events.Add("external/public", flood[i%len(flood)], time.Now())
	}
}
