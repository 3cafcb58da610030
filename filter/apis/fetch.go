package apis

import (
	"cmp"
	"time"

	"github.com/headgate/headgate/filter/budget"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/filter/wire"
	"github.com/headgate/headgate/policy"
)

type fetch struct{}

// A broker finds a fetch session by its id alone, whoever asks, and every client is the same user to it. So fetches go
// without one. Clients are told that none was opened, and go on sending full requests.
const noSessionID, noSessionEpoch = 0, -1

func (fetch) oldrequest(s *Session, x *Exchange, e *wire.Editor) error {
	if err := e.Need(x.Header.Size); err != nil {
		return err
	}
	layout := wire.Layout{Message: wire.FetchRequest, Version: x.Header.Version}
	hasReplicaID, hasSession := layout.Version < 15, layout.Version >= 7
	r, clientID := x.Header.Open(e, layout.Flexible())
	s.in = walk{asReplica: hasReplicaID && r.Int32() >= 0}
	maxWait, minBytes, maxBytes, isolation := r.Int32(), r.Int32(), r.Int32(), r.Take(1)
	var epoch int32
	if hasSession {
		_, epoch = r.Int32(), r.Int32()
	}
	head, err := readRequestHead(&r, layout)
	if err != nil {
		return err
	}
	if epoch != 0 && epoch != noSessionEpoch {
		e.Drop(x.Header.Size)
		x.AnswerWith(&kmsg.FetchResponse{Version: layout.Version, ErrorCode: kerr.FetchSessionIDNotFound.Code})
		return nil
	}

	head.patience = fetchPatience(maxWait)
	return s.relayWhole(x, e, head, func(topics, rest int) []byte {
		out := x.Header.AppendTo(e.Draft(), clientID, layout.Flexible())
		if hasReplicaID {
			out = wire.AppendInt32(out, consumerID)
		}
		maxWait, minBytes, maxBytes := s.boundFetch(maxWait, minBytes, maxBytes)
		out = wire.AppendInt32(wire.AppendInt32(wire.AppendInt32(out, maxWait), minBytes), maxBytes)
		out = append(out, isolation...)
		if hasSession {
			out = wire.AppendInt32(wire.AppendInt32(out, noSessionID), noSessionEpoch)
		}
		return wire.SetSize(wire.AppendLength(out, topics, layout.Flexible()), rest)
	})
}

// fetchPatience is how long a fetch whose topics are all throttled is held.
func fetchPatience(maxWait int32) time.Duration {
	return min(max(time.Duration(maxWait)*time.Millisecond, minFetchHold), maxFetchHold)
}

// boundFetch lowers what a fetch asks for to what its quotas and the memory for answers allow. The client waits no longer in all than it chose to,
// nor past the turn of a topic that was left out.
func (s *Session) boundFetch(maxWait, minBytes, maxBytes int32) (wait, atLeast, atMost int32) {
	if s.inHand.Attempt.Throttled > 0 {
		maxWait = int32(max(0, time.Duration(maxWait)*time.Millisecond-s.inHand.Attempt.Throttled).Milliseconds())
	}
	if s.in.soonest > 0 {
		maxWait = min(maxWait, int32(min(s.in.soonest, maxFetchHold).Milliseconds())+1)
	}
	maxWait = int32(min(int64(maxWait), s.Catalog.Policy.Security.MaxWait.Milliseconds()))
	s.inHand.Attempt.Declared.Waits = time.Duration(maxWait) * time.Millisecond
	size := int32(min(s.in.fetchSize, cmp.Or(s.in.ceiling, MaxFetchBytes)))
	if s.inHand.Attempt.SlowReader && s.Charges.Pressure(policy.AnswerMemory) >= budget.MediumPressure {
		size = min(size, budget.UnreservedBytes)
	}
	s.inHand.Asked = int(min(maxBytes, size))
	return maxWait, min(minBytes, size), min(maxBytes, size)
}

// fetchShare is how many bytes the fetch in hand may ask for on t's behalf. It is zero until t's turn comes.
func (s *Session) fetchShare(t *policy.Topic) int {
	if !t.Virtual.Quota(policy.Consume).Limits() {
		return MaxFetchBytes
	}
	if wait := s.Limits.Wait(t, policy.Consume); wait > 0 {
		s.in.retryBy(wait)
		return 0
	}
	return min(max(1, s.Limits.FetchSize(t)), MaxFetchBytes)
}

// sizeFetch reports whether t's turn has come. The rehearsal adds each quota's share to what a Fetch may ask for, once
// however many sources it covers. If the Fetch then asks for more, all that quota's partitions split its share.
func (s *Session) sizeFetch(t *policy.Topic, partitions int) (going bool) {
	w, share := &s.in, s.fetchShare(t)
	w.partitionSize = 0
	if share == 0 {
		return false
	}
	switch {
	case w.rehearsal:
		if share == MaxFetchBytes || s.Limits.AddPartitions(t, partitions) == partitions {
			w.fetchSize = min(w.fetchSize+share, MaxFetchBytes)
		}
	case share < w.fetchSize:
		w.partitionSize = max(1, share/max(partitions, s.Limits.AddPartitions(t, 0)))
	}
	w.heedConversion(t)
	w.waiting = s.waitingIn(t)
	return true
}

func (w *walk) retryBy(wait time.Duration) { w.soonest = min(cmp.Or(w.soonest, wait), wait) }

// endFetchRequest keeps nothing of the tail but the client's rack.
func (s *Session) endFetchRequest(e *wire.Editor, size int) error {
	w := &s.in
	r, out := e.Reader(size, w.Flexible()), e.Draft()
	if w.Version >= 7 {
		for forgotten := r.Length(); forgotten > 0 && r.Err() == nil; forgotten-- {
			w.ReadTopic(&r)
			r.Take(4 * r.Length())
			r.SkipTags()
		}
		out = wire.AppendLength(out, 0, w.Flexible())
	}
	if w.Version >= 11 {
		rack := r.String()
		if len(s.Catalog.Unroutable) > 0 {
			rack = nil // the leader could send the client to a follower that it cannot reach
		}
		out = wire.AppendString(out, rack, w.Flexible())
	}
	r.Tags(func(tag int, value []byte) {
		const replicaState = 1
		if state := wire.NewReader(value, true); tag == replicaState && state.Int32() >= 0 {
			w.asReplica = true
		}
	})
	if err := r.Complete(); err != nil {
		return err
	}
	e.Replace(size, wire.AppendNoTags(out, w.Flexible()))
	return nil
}

func (fetch) oldresponse(s *Session, x *Exchange, size int, e *wire.Editor) error {
	return s.relayResponse(x, size, e, wire.Layout{Message: wire.FetchResponse, Version: x.Header.Version})
}
