// Package trace keeps the requests that operators are following, until they poll for them. It does no I/O.
package trace

import (
	"fmt"
	"maps"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// MaxTraces is how many traces one gateway keeps at once.
	MaxTraces = 8
	// MaxBuffered is how many requests a trace keeps between two polls. It counts the rest as dropped.
	MaxBuffered = 512
	// MaxTopics is how many of a request's topics are listed.
	MaxTopics = 8
	// Timeout ends a trace that is no longer polled.
	Timeout = 5 * time.Second
)

// ErrTooMany refuses a new trace.
var ErrTooMany = fmt.Errorf("the gateway already has %d traces; stop one of them", MaxTraces)

// Request is one request and its outcome. It holds no record and no secret.
type Request struct {
	// Time is when the request began to arrive, and Duration how long it then took until it was answered.
	Time     time.Time
	Duration time.Duration

	Listener, Subscription, Username string
	Client                           netip.AddrPort
	// ClientID, Library and a refused topic's name are the client's own text.
	ClientID, Library string

	API     string
	Version int16
	// Topics has at most MaxTopics names, as the client knows them. MoreTopics counts the rest.
	Topics     []string
	MoreTopics int
	// Outcome is "ok", a Kafka error such as "NOT_LEADER_OR_FOLLOWER", or an audit event and reason such as "refused: topic_not_granted".
	Outcome string
}

// Match chooses the connections that a trace follows. The names are empty until a client has named a credential.
type Match func(subscription, username string, client netip.AddrPort) bool

// Batch is what a trace has gathered since its last poll.
type Batch struct {
	Requests []Request
	Dropped  uint64
	// Started says that this poll began the trace.
	Started bool
}

// Recorder holds one gateway's traces. The zero value has none, and any goroutine may use it.
type Recorder struct {
	active atomic.Bool
	mutex  sync.Mutex
	traces map[string]*buffer
}

type buffer struct {
	Batch
	match   Match
	expires time.Time
}

// Poll returns what the trace with that id has gathered, and starts the trace if there is none.
func (r *Recorder) Poll(id string, match Match, now time.Time) (Batch, error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.expire(now)
	trace := r.traces[id]
	if trace == nil {
		if len(r.traces) == MaxTraces {
			return Batch{}, ErrTooMany
		}
		if r.traces == nil {
			r.traces = map[string]*buffer{}
		}
		trace = &buffer{Batch: Batch{Started: true}, match: match}
		r.traces[id] = trace
		r.active.Store(true)
	}
	batch := trace.Batch
	trace.Batch, trace.expires = Batch{}, now.Add(Timeout)
	return batch, nil
}

// Stop ends a trace at once.
func (r *Recorder) Stop(id string) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	delete(r.traces, id)
	r.active.Store(len(r.traces) > 0)
}

// Active reports whether there may be any trace. It is all that a request costs when there is none.
func (r *Recorder) Active() bool { return r.active.Load() }

// Follows reports whether any trace wants the requests of that connection.
func (r *Recorder) Follows(subscription, username string, client netip.AddrPort, now time.Time) bool {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.expire(now)
	for _, trace := range r.traces {
		if trace.match(subscription, username, client) {
			return true
		}
	}
	return false
}

// Record gives a request to each trace that wants it.
func (r *Recorder) Record(request Request) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	for _, trace := range r.traces {
		switch {
		case !trace.match(request.Subscription, request.Username, request.Client):
		case len(trace.Requests) == MaxBuffered:
			trace.Dropped++
		default:
			trace.Requests = append(trace.Requests, request)
		}
	}
}

func (r *Recorder) expire(now time.Time) {
	maps.DeleteFunc(r.traces, func(_ string, trace *buffer) bool { return now.After(trace.expires) })
	r.active.Store(len(r.traces) > 0)
}
