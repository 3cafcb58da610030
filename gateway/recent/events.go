// Package recent remembers what a gateway's clients have done lately, in bounded memory, for the console.
package recent

import (
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/filter"
)

const (
	// Each subscription has a book of its own, and strangers share one. So nobody's events take another's room.
	ownEntries, strangersEntries = 32, 256
	// maxDetail bounds the only text that a client has a say in.
	maxDetail = 200
	// keptFor is how long an entry outlasts its last event.
	keptFor = time.Hour
)

// Strangers stands for the subscription of clients that have named no credential.
const Strangers = ""

// Events is the latest events, by subscription. Its zero value is ready, and any goroutine may use it.
type Events struct {
	books sync.Map // *book by subscription
}

// subject is what makes events alike.
type subject struct {
	address                           netip.Addr
	kind                              filter.EventKind
	reason, listener, username, topic string
}

type entry struct {
	subject
	crowd  *crowd
	count  uint64
	last   time.Time
	detail string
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
	s := subject{address: event.Client.Addr().Unmap().WithZone(""), kind: event.Kind, reason: event.Reason, listener: listener, topic: event.Topic}
	subscription, room := Strangers, strangersEntries
	if c := event.Credential; c != nil {
		subscription, s.username, room = c.Subscription.Name, c.Username, ownEntries
	}
	found, ok := e.books.Load(subscription)
	if !ok {
		found, _ = e.books.LoadOrStore(subscription, &book{})
	}
	found.(*book).add(s, clip(event.Err), room, now)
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

func (b *book) add(s subject, detail string, room int, now time.Time) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	familiar := false
	for i := range b.entries {
		switch e := &b.entries[i]; {
		case e.address != s.address:
		case e.subject == s:
			e.count, e.last, e.detail = e.count+1, now, detail
			return
		case e.kind == filter.SignedIn:
			familiar = true
		}
	}
	fresh := entry{subject: s, crowd: b.crowdOf(cause{s.kind, s.reason, familiar}), count: 1, last: now, detail: detail}
	if fresh.crowd.size++; len(b.entries) < room {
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
	b.entries = slices.DeleteFunc(b.entries, func(e entry) bool {
		old := now.Sub(e.last) > keptFor
		if old {
			e.crowd.size--
		}
		return old
	})
	if len(b.entries) == 0 {
		e.books.Delete(subscription)
	}
}

// Query chooses events.
type Query struct {
	// Subscriptions may hold [Strangers]. Nil is every subscription, without strangers.
	Subscriptions []string
	// Network is any address unless it is valid.
	Network netip.Prefix
	// Troubles leaves out sign-ins that succeeded, and SignIns all else.
	Troubles, SignIns bool
	// Each bounds one subscription's events, and Most all.
	Each, Most int
}

// found is an entry outside its book.
type found struct {
	entry
	subscription string
}

func newestFirst(a, b found) int { return b.last.Compare(a.last) }

func newest(all []found, most int) []found {
	slices.SortFunc(all, newestFirst)
	return all[:min(len(all), most)]
}

// Find returns the newest events that match, newest first.
func (e *Events) Find(q Query) []*api.RecentEvent {
	var all, own []found
	read := func(subscription string, b *book) {
		own = b.appendMatches(own[:0], subscription, q)
		if all = append(all, newest(own, q.Each)...); len(all) > 4*q.Most {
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
			if subscription != Strangers {
				read(subscription.(string), b.(*book))
			}
		}
	}
	var events []*api.RecentEvent
	for _, f := range newest(all, q.Most) {
		events = append(events, &api.RecentEvent{
			Event: f.kind.String(), Reason: f.reason, Listener: f.listener, Subscription: f.subscription, Username: valid(f.username),
			VirtualTopic: f.topic, Address: f.address.String(), Detail: valid(f.detail), Count: f.count, Last: timestamppb.New(f.last),
		})
	}
	return events
}

func (b *book) appendMatches(matches []found, subscription string, q Query) []found {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	for _, e := range b.entries {
		if leftOut := q.Troubles && e.kind == filter.SignedIn || q.SignIns && e.kind != filter.SignedIn; !leftOut && (!q.Network.IsValid() || q.Network.Contains(e.address)) {
			matches = append(matches, found{e, subscription})
		}
	}
	return matches
}

// valid makes a client's text fit for protobuf.
func valid(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }
