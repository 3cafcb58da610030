// Package recent remembers what a gateway's clients have done lately, in bounded memory, for the console.
package recent

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/filter"
	"github.com/headgate/headgate/filter/admission"
	"github.com/headgate/headgate/filter/exchange"
)

const (
	// Each subscription has its own buffer, and unidentified clients share one, so no subscription's events evict another's.
	maxEntriesPerSubscription, maxUnidentifiedEntries = 32, 256
	// maxDetail and maxName limit the text that a client can influence.
	maxDetail, maxName = 200, 255
	// retention is how long an entry outlasts its last event, and attemptRetention one that is among a subscription's last attempts.
	retention, attemptRetention = time.Hour, 30 * 24 * time.Hour
)

// Unidentified stands for the subscription of clients that have named no credential.
const Unidentified = ""

// Events is the latest events, by subscription. Its zero value is ready, and any goroutine may use it.
type Events struct {
	buffers sync.Map // *eventBuffer by subscription
}

// eventKey is what events are grouped by.
type eventKey struct {
	address                           netip.Addr
	kind                              filter.EventKind
	reason, listener, username, topic string
	// asked is the topic of a refusal, as the client named it.
	asked string
}

type entry struct {
	eventKey
	sameCause *causeCount
	count     uint64
	first     time.Time
	occurrence
}

// occurrence is what an entry keeps of its last event.
type occurrence struct {
	last     time.Time
	detail   string
	software admission.Software
}

// causeCount counts the entries with one cause. Entries from addresses that have authenticated are counted separately, because
// anybody can fail with a partner's username.
type causeCount struct {
	cause
	size int
}

type cause struct {
	kind         filter.EventKind
	reason       string
	knownAddress bool
}

type eventBuffer struct {
	mutex       sync.Mutex
	entries     []entry
	causeCounts []*causeCount
}

// Add records an event. It waits for a reader at most as long as it takes to copy one buffer.
func (e *Events) Add(listener string, event filter.Event, now time.Time) {
	if event.Kind == filter.Ended {
		return
	}
	s := eventKey{address: plainAddress(event.Client), kind: event.Kind, reason: event.Reason, listener: listener, topic: event.Topic, asked: askedTopic(event)}
	subscription, capacity := Unidentified, maxUnidentifiedEntries
	if c := event.Credential; c != nil {
		subscription, s.username, capacity = c.Subscription.Name, c.Username, maxEntriesPerSubscription
	}
	found, ok := e.buffers.Load(subscription)
	if !ok {
		found, _ = e.buffers.LoadOrStore(subscription, &eventBuffer{})
	}
	found.(*eventBuffer).add(s, occurrence{now, truncate(event.Err), event.Software}, capacity)
}

// askedTopic is empty where the client asked for something else, such as a consumer group.
func askedTopic(event filter.Event) string {
	if event.Topic == "" && event.Reason != exchange.TopicNotGranted && event.Reason != exchange.UnknownTopicID {
		return ""
	}
	return event.Asked[:min(len(event.Asked), maxName)]
}

func truncate(err error) string {
	if err == nil {
		return ""
	}
	text := err.Error()
	if len(text) > maxDetail {
		return text[:maxDetail] + "…"
	}
	return text
}

func (b *eventBuffer) add(s eventKey, o occurrence, capacity int) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	knownAddress := false
	for i := range b.entries {
		switch e := &b.entries[i]; {
		case e.address != s.address:
		case e.eventKey == s:
			e.count++
			e.occurrence = o
			return
		case e.kind == filter.Authenticated:
			knownAddress = true
		}
	}
	s.asked = strings.Clone(s.asked) // it may be part of a longer text
	fresh := entry{eventKey: s, sameCause: b.countFor(cause{s.kind, s.reason, knownAddress}), count: 1, first: o.last, occurrence: o}
	fresh.sameCause.size++
	if len(b.entries) < capacity {
		b.entries = append(b.entries, fresh)
		return
	}
	evicted := b.entryToEvict()
	evicted.sameCause.size--
	*evicted = fresh
}

func (b *eventBuffer) countFor(c cause) *causeCount {
	for _, known := range b.causeCounts {
		if known.cause == c {
			return known
		}
	}
	b.causeCounts = append(b.causeCounts, &causeCount{cause: c})
	return b.causeCounts[len(b.causeCounts)-1]
}

// entryToEvict returns the oldest entry of the most common cause, so that a flood evicts only its own entries.
func (b *eventBuffer) entryToEvict() *entry {
	oldest := &b.entries[0]
	for i := range b.entries {
		if e := &b.entries[i]; e.sameCause.size > oldest.sameCause.size || e.sameCause.size == oldest.sameCause.size && e.last.Before(oldest.last) {
			oldest = e
		}
	}
	return oldest
}

// Forget drops old entries, and the buffers that are then empty.
func (e *Events) Forget(now time.Time) {
	for subscription, found := range e.buffers.Range {
		e.forgetIn(subscription, found.(*eventBuffer), now)
	}
}

func (e *Events) forgetIn(subscription any, b *eventBuffer, now time.Time) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	lastAttempts := b.lastAttempts()
	b.entries = slices.DeleteFunc(b.entries, func(e entry) bool {
		life := retention
		if subscription != Unidentified && lastAttempts[outcome{e.kind, e.reason}].Equal(e.last) {
			life = attemptRetention
		}
		old := now.Sub(e.last) > life
		if old {
			e.sameCause.size--
		}
		return old
	})
	if len(b.entries) == 0 {
		e.buffers.Delete(subscription)
	}
}

// outcome is how an attempt to authenticate ended.
type outcome struct {
	kind   filter.EventKind
	reason string
}

// lastAttempts says when each outcome was last seen. The caller holds the mutex.
func (b *eventBuffer) lastAttempts() map[outcome]time.Time {
	last := map[outcome]time.Time{}
	for _, e := range b.entries {
		if o := (outcome{e.kind, e.reason}); (e.kind == filter.Authenticated || e.kind == filter.AuthenticationFailed) && e.last.After(last[o]) {
			last[o] = e.last
		}
	}
	return last
}

// WithProblemsSince lists, in no order, the subscriptions that have had any event but a success since that moment.
func (e *Events) WithProblemsSince(since time.Time) (subscriptions []string) {
	for subscription, b := range e.buffers.Range {
		if subscription != Unidentified && b.(*eventBuffer).hasProblemSince(since) {
			subscriptions = append(subscriptions, subscription.(string))
		}
	}
	return subscriptions
}

func (b *eventBuffer) hasProblemSince(since time.Time) bool {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return slices.ContainsFunc(b.entries, func(e entry) bool { return e.kind != filter.Authenticated && e.last.After(since) })
}

// Query chooses events.
type Query struct {
	// Subscriptions may include [Unidentified]. Nil means every subscription, without unidentified clients.
	Subscriptions []string
	// Network is any address unless it is valid.
	Network netip.Prefix
	// Most bounds the events, unless it is 0.
	Most int
}

// match is a copy of an entry, with its subscription.
type match struct {
	entry
	subscription string
}

func newestFirst(a, b match) int { return b.last.Compare(a.last) }

// newest keeps all if most is 0.
func newest(all []match, most int) []match {
	slices.SortFunc(all, newestFirst)
	return all[:min(len(all), cmp.Or(most, len(all)))]
}

// Find returns the newest events that match, newest first.
func (e *Events) Find(q Query) []*api.RecentEvent {
	var all []match
	read := func(subscription string, b *eventBuffer) {
		all = b.appendMatches(all, subscription, q)
		if q.Most > 0 && len(all) > 4*q.Most {
			all = newest(all, q.Most)
		}
	}
	for _, subscription := range q.Subscriptions {
		if b, ok := e.buffers.Load(subscription); ok {
			read(subscription, b.(*eventBuffer))
		}
	}
	if q.Subscriptions == nil {
		for subscription, b := range e.buffers.Range {
			if subscription != Unidentified {
				read(subscription.(string), b.(*eventBuffer))
			}
		}
	}
	var events []*api.RecentEvent
	for _, f := range newest(all, q.Most) {
		events = append(events, &api.RecentEvent{
			Event: f.kind.String(), Reason: f.reason, Listener: f.listener, Subscription: f.subscription, Username: validUTF8(f.username),
			VirtualTopic: f.topic, Address: f.address.String(), Detail: validUTF8(f.detail), Count: f.count, Last: timestamppb.New(f.last),
			First: timestamppb.New(f.first), Topic: validUTF8(f.asked), ClientId: validUTF8(f.software.ClientID), Library: validUTF8(f.software.Library),
		})
	}
	return events
}

func (b *eventBuffer) appendMatches(matches []match, subscription string, q Query) []match {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	for _, e := range b.entries {
		if !q.Network.IsValid() || q.Network.Contains(e.address) {
			matches = append(matches, match{e, subscription})
		}
	}
	return matches
}

// validUTF8 makes a client's text fit for protobuf.
func validUTF8(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }
