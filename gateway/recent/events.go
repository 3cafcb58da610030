// Package recent remembers what a gateway's clients have done lately, in bounded memory, for the console.
package recent

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/headgate/headgate/filter/admission"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/filter"
	"github.com/headgate/headgate/filter/apis"
)

const (
	// Each subscription has a book of its own, and strangers share one. So nobody's events take another's room.
	ownEntries, strangersEntries = 32, 256
	// maxDetail and maxName bound the text that a client has a say in.
	maxDetail, maxName = 200, 255
	// keptFor is how long an entry outlasts its last event, and attemptsKeptFor one that is among a subscription's last attempts.
	keptFor, attemptsKeptFor = time.Hour, 30 * 24 * time.Hour
)

// Unidentified stands for the subscription of clients that have named no credential.
const Unidentified = ""

// Events is the latest events, by subscription. Its zero value is ready, and any goroutine may use it.
type Events struct {
	books sync.Map // *book by subscription
}

// subject is what makes events alike.
type subject struct {
	address                           netip.Addr
	kind                              filter.EventKind
	reason, listener, username, topic string
	// asked is the topic of a refusal, as the client named it.
	asked string
}

type entry struct {
	subject
	crowd *crowd
	count uint64
	first time.Time
	occurrence
}

// occurrence is what an entry keeps of its last event.
type occurrence struct {
	last     time.Time
	detail   string
	software admission.Software
}

// crowd counts the entries of one cause. Those from addresses that have signed in are a crowd apart, since anybody can
// fail with a partner's username.
type crowd struct {
	cause
	size int
}

type cause struct {
	kind     filter.EventKind
	reason   string
	familiar bool
}

type book struct {
	mutex   sync.Mutex
	entries []entry
	crowds  []*crowd
}

// Add notes an event. It waits for no reader longer than it takes to copy one book.
func (e *Events) Add(listener string, event filter.Event, now time.Time) {
	if event.Kind == filter.Ended {
		return
	}
	s := subject{address: plainAddress(event.Client), kind: event.Kind, reason: event.Reason, listener: listener, topic: event.Topic, asked: askedTopic(event)}
	subscription, room := Unidentified, strangersEntries
	if c := event.Credential; c != nil {
		subscription, s.username, room = c.Subscription.Name, c.Username, ownEntries
	}
	found, ok := e.books.Load(subscription)
	if !ok {
		found, _ = e.books.LoadOrStore(subscription, &book{})
	}
	found.(*book).add(s, occurrence{now, clip(event.Err), event.Software}, room)
}

// askedTopic is empty where the client asked for something else, such as a consumer group.
func askedTopic(event filter.Event) string {
	if event.Topic == "" && event.Reason != apis.TopicNotGranted && event.Reason != apis.UnknownTopicID {
		return ""
	}
	return event.Asked[:min(len(event.Asked), maxName)]
}

func clip(err error) string {
	if err == nil {
		return ""
	}
	text := err.Error()
	if len(text) > maxDetail {
		return text[:maxDetail] + "…"
	}
	return text
}

func (b *book) add(s subject, o occurrence, room int) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	familiar := false
	for i := range b.entries {
		switch e := &b.entries[i]; {
		case e.address != s.address:
		case e.subject == s:
			e.count, e.occurrence = e.count+1, o
			return
		case e.kind == filter.Authenticated:
			familiar = true
		}
	}
	s.asked = strings.Clone(s.asked) // it may be part of a longer text
	fresh := entry{subject: s, crowd: b.crowdOf(cause{s.kind, s.reason, familiar}), count: 1, first: o.last, occurrence: o}
	fresh.crowd.size++
	if len(b.entries) < room {
		b.entries = append(b.entries, fresh)
		return
	}
	gone := b.leastMissed()
	gone.crowd.size--
	*gone = fresh
}

func (b *book) crowdOf(c cause) *crowd {
	for _, known := range b.crowds {
		if known.cause == c {
			return known
		}
	}
	b.crowds = append(b.crowds, &crowd{cause: c})
	return b.crowds[len(b.crowds)-1]
}

// leastMissed is the oldest entry of the largest crowd, so a flood replaces only itself.
func (b *book) leastMissed() *entry {
	least := &b.entries[0]
	for i := range b.entries {
		if e := &b.entries[i]; e.crowd.size > least.crowd.size || e.crowd.size == least.crowd.size && e.last.Before(least.last) {
			least = e
		}
	}
	return least
}

// Forget drops what is old, and the books of subscriptions that have nothing left.
func (e *Events) Forget(now time.Time) {
	for subscription, found := range e.books.Range {
		e.forgetIn(subscription, found.(*book), now)
	}
}

func (e *Events) forgetIn(subscription any, b *book, now time.Time) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	lastAttempts := b.lastAttempts()
	b.entries = slices.DeleteFunc(b.entries, func(e entry) bool {
		life := keptFor
		if subscription != Unidentified && lastAttempts[outcome{e.kind, e.reason}].Equal(e.last) {
			life = attemptsKeptFor
		}
		old := now.Sub(e.last) > life
		if old {
			e.crowd.size--
		}
		return old
	})
	if len(b.entries) == 0 {
		e.books.Delete(subscription)
	}
}

// outcome is how an attempt to authenticate ended.
type outcome struct {
	kind   filter.EventKind
	reason string
}

// lastAttempts says when each outcome was last seen. The caller holds the mutex.
func (b *book) lastAttempts() map[outcome]time.Time {
	last := map[outcome]time.Time{}
	for _, e := range b.entries {
		if o := (outcome{e.kind, e.reason}); (e.kind == filter.Authenticated || e.kind == filter.AuthenticationFailed) && e.last.After(last[o]) {
			last[o] = e.last
		}
	}
	return last
}

// Troubled lists, in no order, the subscriptions that have had any event but a success since that moment.
func (e *Events) Troubled(since time.Time) (subscriptions []string) {
	for subscription, b := range e.books.Range {
		if subscription != Unidentified && b.(*book).troubled(since) {
			subscriptions = append(subscriptions, subscription.(string))
		}
	}
	return subscriptions
}

func (b *book) troubled(since time.Time) bool {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return slices.ContainsFunc(b.entries, func(e entry) bool { return e.kind != filter.Authenticated && e.last.After(since) })
}

// Query chooses events.
type Query struct {
	// Subscriptions may hold [Strangers]. Nil is every subscription, without strangers.
	Subscriptions []string
	// Network is any address unless it is valid.
	Network netip.Prefix
	// Most bounds the events, unless it is 0.
	Most int
}

// found is an entry outside its book.
type found struct {
	entry
	subscription string
}

func newestFirst(a, b found) int { return b.last.Compare(a.last) }

// newest keeps all if most is 0.
func newest(all []found, most int) []found {
	slices.SortFunc(all, newestFirst)
	return all[:min(len(all), cmp.Or(most, len(all)))]
}

// Find returns the newest events that match, newest first.
func (e *Events) Find(q Query) []*api.RecentEvent {
	var all []found
	read := func(subscription string, b *book) {
		all = b.appendMatches(all, subscription, q)
		if q.Most > 0 && len(all) > 4*q.Most {
			all = newest(all, q.Most)
		}
	}
	for _, subscription := range q.Subscriptions {
		if b, ok := e.books.Load(subscription); ok {
			read(subscription, b.(*book))
		}
	}
	if q.Subscriptions == nil {
		for subscription, b := range e.books.Range {
			if subscription != Unidentified {
				read(subscription.(string), b.(*book))
			}
		}
	}
	var events []*api.RecentEvent
	for _, f := range newest(all, q.Most) {
		events = append(events, &api.RecentEvent{
			Event: f.kind.String(), Reason: f.reason, Listener: f.listener, Subscription: f.subscription, Username: valid(f.username),
			VirtualTopic: f.topic, Address: f.address.String(), Detail: valid(f.detail), Count: f.count, Last: timestamppb.New(f.last),
			First: timestamppb.New(f.first), Topic: valid(f.asked), ClientId: valid(f.software.ClientID), Library: valid(f.software.Library),
		})
	}
	return events
}

func (b *book) appendMatches(matches []found, subscription string, q Query) []found {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	for _, e := range b.entries {
		if !q.Network.IsValid() || q.Network.Contains(e.address) {
			matches = append(matches, found{e, subscription})
		}
	}
	return matches
}

// valid makes a client's text fit for protobuf.
func valid(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }
