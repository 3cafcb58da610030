package apis

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/filter/exchange"
	"github.com/headgate/headgate/filter/wait"
	"github.com/headgate/headgate/filter/wire"
	"github.com/headgate/headgate/policy"
)

// Produce, Fetch and the answer to a ShareFetch are edited where they lie, by walking them with a cursor. A frame starts with its size, so there are
// two ways to do that. A frame that is all there is walked twice: once to measure the result, and once to make it.
// A frame that is still arriving streams through if its new size can be told from its head, and is held otherwise.

var errSizeMispredicted = errors.New("a topic's name changed the size of a frame that was already on its way")

// Room is a session's working memory. Between turns it holds nothing of worth, unless a frame is streaming.
type Room struct{ in, out walk }

// Streaming reports whether a request or an answer is half way through.
func (r *Room) Streaming() bool { return r.in.streaming || r.out.streaming }

// walk is the state of the frame being edited in one direction.
type walk struct {
	wire.Cursor
	// streaming says that the frame's head, with its size, has gone.
	streaming bool
	// discarding says that a streaming frame goes nowhere.
	discarding bool
	// growth is what the names yet to come add to a streaming frame. In a request they may add less.
	growth int
	// dropping says that the current topic is being left out, and refusing that its partitions are owed an error.
	dropping, refusing bool
	// topics counts those sent on.
	topics int
	// fetched says that an answer has brought a whole batch.
	fetched bool
	// answering is the current topic of an answer.
	answering *policy.Topic
	// asReplica is set by a Fetch that claims a follower's rights.
	asReplica bool
	// refuseAll is the error code for every topic of a Produce that is too large.
	refuseAll int16
	// A Fetch may ask for fetchSize bytes. If it has left topics out for their quotas, the first may go after soonest.
	fetchSize int
	// ceiling, unless zero, bounds that further.
	ceiling int
	// partitionSize, unless zero, is what each partition of the current topic may ask for.
	partitionSize int
	waiting       map[int32]bool // of the current topic's partitions
	soonest       time.Duration

	// counting is the topic whose records are going by. It stays nil in a rehearsal.
	counting    *policy.Topic
	rehearsal   bool
	batches     wire.Batches
	recordBytes int64

	conversion
	// explained counts the refused batches.
	explained int
	// weakAcks is set by a Produce that does not wait for all replicas.
	weakAcks bool
}

// startCounting follows a Topic part that is passed on as t, or with nil one that is not.
func (w *walk) startCounting(t *policy.Topic) {
	w.counting = t
	if w.rehearsal {
		w.counting = nil
	}
}

// rename replaces the name or id of a Topic part, and its count of partitions.
func (w *walk) rename(e *wire.Editor, part *wire.Part, name string, id *policy.TopicID, partitions int) {
	replacement := e.Draft()
	if w.ByID() {
		replacement = append(replacement, id[:]...)
	} else {
		replacement = wire.AppendString(replacement, name, w.Flexible())
	}
	e.Replace(part.TopicSize, replacement)
	if count := part.Size - part.TopicSize; partitions == part.Partitions {
		e.Pass(count)
	} else {
		e.Replace(count, wire.AppendLength(e.Draft(), partitions, w.Flexible()))
	}
	w.topics++
}

// growthFrom is what rename adds to the frame.
func (w *walk) growthFrom(part *wire.Part, name string) int {
	if w.ByID() {
		return 0
	}
	return wire.StringSize(name, w.Flexible()) - part.TopicSize
}

// pass handles a part that holds no name.
func (w *walk) pass(e *wire.Editor, part *wire.Part) {
	switch {
	case w.dropping:
		e.Drop(part.Size)
	case part.Kind == wire.Partition && w.waiting[part.Partition]:
		capPartition(e, part.Size, 1)
	case part.Kind == wire.Partition && w.partitionSize > 0:
		capPartition(e, part.Size, w.partitionSize)
	case part.Kind == wire.Acquired && (part.Unknown || w.part != nil):
		w.editAcquired(e, part.Size)
	case part.Unknown:
		e.Replace(part.Size, w.appendNoTags(e.Draft(), part.Size))
	default:
		e.Pass(part.Size)
	}
}

// appendNoTags stands for tagged fields of size bytes. A streaming frame keeps that size.
func (w *walk) appendNoTags(dst []byte, size int) []byte {
	if w.streaming && size > 1 {
		return wire.AppendBlankTags(dst, size)
	}
	return wire.AppendNoTags(dst, true)
}

// clearLastTags handles a Tail part that is nothing but tagged fields. They take up the growth that names have left.
func (w *walk) clearLastTags(e *wire.Editor, size int) error {
	r := e.Reader(size, w.Flexible())
	unknown := r.SkipTags() >= 0
	if err := r.Complete(); err != nil {
		return err
	}
	w.dropping = w.discarding
	if w.growth > 0 {
		e.Replace(size, w.appendNoTags(e.Draft(), size+w.growth))
	} else {
		w.pass(e, &wire.Part{Size: size, Unknown: unknown})
	}
	return nil
}

// capPartition passes a Fetch's Partition part, which ends in the most bytes that it asks for.
func capPartition(e *wire.Editor, size, most int) {
	e.Pass(size - 4)
	r := e.Reader(4, false)
	e.Replace(4, wire.AppendInt32(e.Draft(), min(r.Int32(), int32(most))))
}

// appendEndpointTags rewrites the tagged fields that end a Produce or Fetch answer, which after a leader's move hold its address.
func (s *Session) appendEndpointTags(dst []byte, r *wire.Reader) ([]byte, error) {
	var value []byte
	var err error
	r.Tags(func(tag int, written []byte) {
		if tag == 0 {
			endpoints := wire.NewReader(written, true)
			value, err = s.appendEndpoints(nil, &endpoints), endpoints.Complete()
		}
	})
	err = cmp.Or(r.Complete(), err)
	if err != nil || len(value) < 2 { // at most a count
		return wire.AppendNoTags(dst, r.Flexible), err
	}
	return append(wire.AppendUvarint(append(dst, 1, 0), len(value)), value...), nil
}

// appendEndpoints rewrites a list of brokers' addresses.
func (s *Session) appendEndpoints(dst []byte, r *wire.Reader) []byte {
	var entries []byte
	var count int
	for range r.Length() {
		id, host, port := r.Int32(), string(r.String()), r.Int32()
		rack, noRack := r.NullableString()
		r.SkipTags()
		if r.Err() != nil || !s.Advertise(id, &host, &port) {
			continue
		}
		entries = wire.AppendInt32(wire.AppendString(wire.AppendInt32(entries, id), host, true), port)
		if noRack {
			entries = wire.AppendStringLength(entries, -1, true)
		} else {
			entries = wire.AppendString(entries, rack, true)
		}
		entries = wire.AppendNoTags(entries, true)
		count++
	}
	return append(wire.AppendLength(dst, count, true), entries...)
}

// checkProducedKeys is called at the last topic of a Produce, when sent others have gone before it.
func (s *Session) checkProducedKeys(x *Exchange, sent int) error {
	if sent <= exchange.MaxChosenKeys {
		return nil
	}
	existing := make(map[sourceKey]bool, sent)
	for _, t := range x.routes {
		if t.Indexed || s.exists(t) {
			existing[sourceKey{t.Source, t.SourceID}] = true
		}
	}
	return waitAsError(x.CheckChosenKeys(sent - len(existing)))
}

func (s *Session) exists(t *policy.Topic) bool {
	_, exists := s.Catalog.Partitions(t.Source, t.SourceID)
	return exists
}

// summarizeRefused notes the topics of a Produce or a fetch that the gateway answers for.
func (s *Session) summarizeRefused(x *Exchange) {
	if !x.Traced {
		return
	}
	byID := x.Header.Key == kmsg.ShareFetch.Int16() || x.Header.Version >= firstVersionByID
	for _, refused := range x.refused {
		name, id := refused.name()
		if byID {
			name = s.Catalog.NameOf(id)
		}
		x.Trace.Topics = append(x.Trace.Topics, name)
		x.Trace.Throttled = x.Trace.Throttled || refused.code == 0
	}
}

// Incoming is how much of a request that is passing through has yet to pass. It is zero if none is.
func (s *Session) Incoming() int {
	if !s.in.streaming {
		return 0
	}
	return max(1, s.in.Left())
}

// StreamingResponse reports whether the answer in progress is passing through rather than being held.
func (s *Session) StreamingResponse() bool { return s.out.streaming }

// MayFinish reports whether the policy still allows an exchange that is under way. A write that the broker has in full is
// past stopping, so its answer is always allowed.
func (s *Session) MayFinish(x *Exchange, whole bool) bool {
	return whole && !x.Fetches() || !whole && !s.in.streaming ||
		!slices.ContainsFunc(x.routes, func(t *policy.Topic) bool { return s.revoked(t, x.direction()) })
}

// revoked counts a topic that has gained a schema or a redaction too, since its records may be streaming.
func (s *Session) revoked(t *policy.Topic, direction policy.Access) bool {
	now := s.Current(t, direction)
	return now == nil || now.Source != t.Source || now.Virtual.Converts(direction) && !t.Virtual.Converts(direction)
}

const (
	MaxFetchBytes    = 16 << 20
	firstVersionByID = 13
)

// waitError carries a wait up through a walk.
type waitError struct{ wait.Wait }

func (waitError) Error() string { return "the frame has to wait" }

var (
	ErrNeedsBroker      error = waitError{wait.For(wait.BrokerConnection)}
	ErrNeedsLookup      error = waitError{wait.For(wait.Directory)}
	ErrOverBudget       error = waitError{wait.For(wait.Budget)}
	ErrNeedsCoordinator error = waitError{wait.For(wait.Coordinator)}
)

func waitAsError(w wait.Wait, err error) error {
	if w.Pending() {
		return waitError{w}
	}
	return err
}

func errorAsWait(err error) (wait.Wait, error) {
	if w, ok := errors.AsType[waitError](err); ok {
		return w.Wait, nil
	}
	return wait.Wait{}, err
}

func (s *Session) throttle(d time.Duration) error { return waitAsError(s.inHand.Throttle(d), nil) }

func (s *Session) awaitCharges() error {
	if s.InDebt() {
		return ErrOverBudget
	}
	return nil
}

func (s *Session) admit(x *Exchange, size, entries int) error {
	err := waitAsError(x.Admit(size, entries))
	if err == nil && x.check.step == checked && !s.Charges.ReserveRecords(x.check.records) {
		return ErrOverBudget
	}
	return err
}

// EndRequest follows a request that may move records, once it has been consumed.
func (x *Exchange) EndRequest() {
	if x.Refusal.Reason == "" && x.batchRefusal.Reason != "" {
		x.Refusal = x.nameBatchRefusal()
	}
	x.session.summarizeRefused(x)
	x.session.chargeRequest(x)
}

func (h produce) request(x *Exchange, e *wire.Editor) (wait.Wait, error) {
	return errorAsWait(h.oldrequest(x.session, x, e))
}

func (h fetch) request(x *Exchange, e *wire.Editor) (wait.Wait, error) {
	return errorAsWait(h.oldrequest(x.session, x, e))
}

func (h produce) response(x *Exchange, size int, e *wire.Editor) (wait.Wait, error) {
	return errorAsWait(h.oldresponse(x.session, x, size, e))
}

func (h fetch) response(x *Exchange, size int, e *wire.Editor) (wait.Wait, error) {
	return errorAsWait(h.oldresponse(x.session, x, size, e))
}

func (h shareFetcher) response(x *Exchange, size int, e *wire.Editor) (wait.Wait, error) {
	return errorAsWait(h.oldresponse(x.session, x, size, e))
}
