package datapath

import (
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/filter/exchange"
	"github.com/headgate/headgate/filter/wait"
	"github.com/headgate/headgate/filter/wire"
	"github.com/headgate/headgate/policy"
)

// A broker finds a fetch session by its id alone, whoever asks, and every client is the same user to it. So fetches go
// without one. Clients are told that none was opened, and go on sending full requests.
const noSessionID, noSessionEpoch = 0, -1

// ConsumerReplicaID is the replica id of an ordinary client. Any other would see past the high watermark.
const ConsumerReplicaID = -1

// fetchRequest is what a Fetch holds beside its topics.
type fetchRequest struct {
	wire.Layout
	FetchSizes

	clientID, isolation, rack []byte
	sessionEpoch              int32
	// asReplica says that the client claims a follower's rights.
	asReplica bool
}

func (f *fetchRequest) hasReplicaID() bool { return f.Version < 15 }
func (f *fetchRequest) hasSession() bool   { return f.Version >= 7 }
func (f *fetchRequest) hasRack() bool      { return f.Version >= 11 }

// Fetch consumes the request at the front of e, once it is whole.
func (x *Transfer) Fetch(e *wire.Editor) (wait.Wait, error) {
	if err := e.Need(x.Header.Size); err != nil {
		return wait.Wait{}, err
	}
	request := fetchRequest{Layout: wire.Layout{Message: wire.FetchRequest, Version: x.Header.Version}}
	parser, err := request.readHead(e, x.Header)
	if err != nil {
		return wait.Wait{}, err
	}
	if request.sessionEpoch != 0 && request.sessionEpoch != noSessionEpoch {
		e.Drop(x.Header.Size)
		x.AnswerWith(&kmsg.FetchResponse{Version: request.Version, ErrorCode: kerr.FetchSessionIDNotFound.Code})
		return wait.Wait{}, nil
	}
	x.stream.parser = parser
	plan, err := x.parse(e, wire.Window{End: x.Header.Size})
	if err != nil {
		return wait.Wait{}, err
	}
	if err := request.readTail(plan); err != nil {
		return wait.Wait{}, err
	}

	x.forgetDecisions()
	var limits fetchLimits
	w, err := x.decideFetch(plan, &request, &limits)
	if err != nil || w.Pending() {
		return w, err
	}
	if x.stream.topics == 0 {
		if delay := x.fetchDelay(&limits, request.MaxWait); delay > 0 {
			return x.Throttle(delay), nil
		}
		x.answerLocally(e, min(limits.retryAfter, MaxFetchThrottle))
		return wait.Wait{}, nil
	}
	x.patchFetch(plan, &request, &limits)

	request.FetchSizes = x.limitFetch(request.FetchSizes, &limits)
	bodySize := x.newBodySize(plan)
	newHead := wire.SetSize(request.appendHead(e.Draft(), x.Header, x.stream.topics), bodySize)
	w, err = x.awaitBrokerAndBudgets(len(newHead)+bodySize, x.Partitions)
	if err != nil || w.Pending() {
		return w, err
	}
	x.commitWhole(e, plan, newHead)
	return wait.Wait{}, nil
}

func (f *fetchRequest) readHead(e *wire.Editor, header wire.RequestHeader) (wire.Parser, error) {
	r, clientID := header.Open(e, f.Flexible())
	f.clientID = clientID
	if f.hasReplicaID() {
		f.asReplica = r.Int32() >= 0
	}
	f.MaxWait, f.MinBytes, f.MaxBytes = r.Int32(), r.Int32(), r.Int32()
	f.isolation = r.Take(1)
	if f.hasSession() {
		r.Skip(4) // its id
		f.sessionEpoch = r.Int32()
	}
	parser, _ := newRequestParser(&r, f.Layout, header.Size)
	return parser, r.Err()
}

func (f *fetchRequest) appendHead(dst []byte, header wire.RequestHeader, topics int) []byte {
	dst = header.AppendTo(dst, f.clientID, f.Flexible())
	if f.hasReplicaID() {
		dst = wire.AppendInt32(dst, ConsumerReplicaID)
	}
	dst = wire.AppendInt32(dst, f.MaxWait)
	dst = wire.AppendInt32(dst, f.MinBytes)
	dst = wire.AppendInt32(dst, f.MaxBytes)
	dst = append(dst, f.isolation...)
	if f.hasSession() {
		dst = wire.AppendInt32(dst, noSessionID)
		dst = wire.AppendInt32(dst, noSessionEpoch)
	}
	return wire.AppendLength(dst, topics, f.Flexible())
}

func (f *fetchRequest) readTail(plan *wire.Plan) error {
	const replicaStateTag = 1
	r := plan.Tail()
	if f.hasSession() {
		for forgotten := r.Length(); forgotten > 0 && r.Err() == nil; forgotten-- {
			f.ReadTopic(&r)
			r.Skip(4 * r.Length())
			r.SkipTags()
		}
	}
	if f.hasRack() {
		f.rack = r.String()
	}
	r.Tags(func(tag int, value []byte) {
		if state := wire.NewReader(value, true); tag == replicaStateTag && state.Int32() >= 0 {
			f.asReplica = true
		}
	})
	return r.Complete()
}

// appendTail keeps nothing of the client's tail but its rack.
func (f *fetchRequest) appendTail(dst []byte) []byte {
	if f.hasSession() {
		dst = wire.AppendLength(dst, 0, f.Flexible()) // no forgotten topics
	}
	if f.hasRack() {
		dst = wire.AppendString(dst, f.rack, f.Flexible())
	}
	return wire.AppendNoTags(dst, f.Flexible())
}

// decideFetch finds which topics go to the broker, and adds up what their quotas allow.
func (x *Transfer) decideFetch(plan *wire.Plan, request *fetchRequest, limits *fetchLimits) (wait.Wait, error) {
	scratch := x.relay.Scratch
	scratch.startDeciding()
	routes := x.newResolver(policy.Consume, plan.ByID())
	for i := range plan.Topics {
		t, d := &plan.Topics[i], scratch.addDecision()
		name := plan.Name(t)
		if len(name) > policy.MaxTopicName {
			return wait.Wait{}, errNameTooLong
		}
		r, code := routes.resolve(name)
		switch {
		case r == nil && x.Attempt.NeedsRefresh():
			return wait.For(wait.Directory), nil
		case r != nil && request.asReplica:
			x.Refuse(exchange.TopicNotGranted, r.Virtual.Name(), r.Name)
			r, code = nil, kerr.TopicAuthorizationFailed.Code
		case r != nil && t.Partitions > 0:
			d.fetchShare = x.addFetchShare(limits, r, t.Partitions)
		}

		x.Entries += 1 + t.Partitions
		d.dropped = d.fetchShare == 0
		switch {
		case !d.dropped:
			d.route = r
			x.addRoute(r)
			x.Partitions += t.Partitions
			x.stream.topics++
		case r == nil:
			x.refuseTopic(name, code, t.Partitions)
			x.refusePartitions(plan, i)
		case t.Partitions > 0: // it is throttled, and is answered with no records while the other topics go on
			x.refuseTopic(name, 0, t.Partitions).offsets = x.relay.offsets.find(r)
			x.refusePartitions(plan, i)
		}
	}
	return wait.Wait{}, nil
}

// patchFetch comes after all the decisions, since a partition's share depends on the other topics.
func (x *Transfer) patchFetch(plan *wire.Plan, request *fetchRequest, limits *fetchLimits) {
	scratch := x.relay.Scratch
	for i := range plan.Topics {
		t, d := &plan.Topics[i], &scratch.decisions[i]
		if d.dropped {
			scratch.dropTopic(t)
			continue
		}
		scratch.rename(t, d.route.Source, &d.route.SourceID)
		x.limitPartitions(plan, i, d, limits)
		x.patchExtras(plan, i, nil)
	}
	if len(x.Catalog.Unroutable) > 0 {
		request.rack = nil // the leader could send the client to a follower that it cannot reach
	}
	scratch.patches.Replace(plan.TailAt, plan.Size-plan.TailAt, request.appendTail(scratch.patches.Draft()))
}

// limitPartitions lowers what each partition of the topic at position i asks for. If the Fetch asks for more than one
// quota's share, all the partitions under that quota split the share.
func (x *Transfer) limitPartitions(plan *wire.Plan, i int, d *decision, limits *fetchLimits) {
	var most int
	if d.fetchShare < limits.size {
		most = max(1, d.fetchShare/max(plan.Topics[i].Partitions, x.Limits.AddPartitions(&d.route.Route, 0)))
	}
	waiting := x.waitingIn(d.route)
	if most == 0 && waiting == nil {
		return
	}
	patches := &x.relay.Scratch.patches
	for _, p := range plan.Partitions(i) {
		limit := most
		if waiting[p.Index] {
			limit = 1
		}
		maxBytesAt := p.At + plan.FixedSize() - 4
		if asked := wire.NewReader(plan.Bytes(maxBytesAt, 4), false); limit > 0 && int(asked.Int32()) > limit {
			patches.Replace(maxBytesAt, 4, wire.AppendInt32(patches.Draft(), int32(limit)))
		}
	}
}
