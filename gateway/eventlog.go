package gateway

import (
	"context"
	"log/slog"
	"sync/atomic"

	"golang.org/x/time/rate"

	"github.com/headgate/headgate/filter"
	"github.com/headgate/headgate/filter/exchange"
)

// Each kind of event may log a burst, and then so many lines a second. The next line counts those that were left out.
const (
	eventBurst      = 50
	eventsPerSecond = 2
	maxQueuedEvents = 1024
)

// eventLog writes connections' events without making them wait, and without letting a flood of one kind hide another.
type eventLog struct {
	log   *slog.Logger
	kinds map[filter.EventKind]*eventKind
	// brokerACL has its own level and rate limit, because only the operator can fix it.
	brokerACL *eventKind
	queue     chan loggedEvent
}

type eventKind struct {
	level   slog.Level
	message string
	limiter *rate.Limiter
	dropped atomic.Int64
}

type loggedEvent struct {
	filter.Event
	listener string
}

func newEventLog(log *slog.Logger) *eventLog {
	kind := func(level slog.Level, message string) *eventKind {
		return &eventKind{level: level, message: message, limiter: rate.NewLimiter(eventsPerSecond, eventBurst)}
	}
	brokerACL := kind(slog.LevelWarn, "a broker refused the gateway's own user; add the ACL")
	return &eventLog{log: log, brokerACL: brokerACL, queue: make(chan loggedEvent, maxQueuedEvents), kinds: map[filter.EventKind]*eventKind{
		filter.Authenticated:        kind(slog.LevelDebug, "a client authenticated"),
		filter.AuthenticationFailed: kind(slog.LevelInfo, "refused a client's credentials"),
		filter.Locked:               kind(slog.LevelWarn, "locked a username"),
		filter.Slowed:               kind(slog.LevelDebug, "delayed an authentication"),
		filter.Refused:              kind(slog.LevelDebug, "refused a request"),
		filter.Throttled:            kind(slog.LevelDebug, "a request waits for a budget"),
		filter.Ended:                kind(slog.LevelDebug, "a connection ended"),
		filter.ClientFault:          kind(slog.LevelInfo, "closed a connection because of a client error"),
		filter.BrokerFault:          kind(slog.LevelWarn, "closed a connection because of a broker error"),
		filter.Overloaded:           kind(slog.LevelWarn, "closed a connection because the gateway is overloaded"),
		filter.Revoked:              kind(slog.LevelInfo, "closed a client that the policy no longer allows"),
	}}
}

func (l *eventLog) kindOf(event filter.Event) *eventKind {
	if event.Reason == exchange.BrokerACL {
		return l.brokerACL
	}
	return l.kinds[event.Kind]
}

func (l *eventLog) add(listener string, event filter.Event) {
	kind := l.kindOf(event)
	if !l.log.Enabled(context.Background(), kind.level) {
		return
	}
	if kind.limiter.Allow() {
		select {
		case l.queue <- loggedEvent{event, listener}:
			return
		default:
		}
	}
	kind.dropped.Add(1)
}

func (l *eventLog) run(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case event := <-l.queue:
			l.write(ctx, event)
		}
	}
}

func (l *eventLog) write(ctx context.Context, event loggedEvent) {
	kind, attributes := l.kindOf(event.Event), []any{"listener", event.listener, "client", event.Client}
	if c := event.Credential; c != nil {
		attributes = append(attributes, "subscription", c.Subscription.Name, "username", c.Username)
	}
	if event.Certificate.Subject != "" {
		attributes = append(attributes, "certificateSubject", event.Certificate.CanonicalSubject())
	}
	if event.Err != nil {
		attributes = append(attributes, "reason", event.Err)
	}
	if dropped := kind.dropped.Swap(0); dropped > 0 {
		attributes = append(attributes, "notLogged", dropped)
	}
	l.log.Log(ctx, kind.level, kind.message, attributes...)
}
