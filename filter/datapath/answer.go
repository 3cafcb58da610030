package datapath

import (
	"encoding/binary"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/filter/exchange"
	"github.com/headgate/headgate/filter/wait"
	"github.com/headgate/headgate/filter/wire"
)

// SmallAnswer is the [Relay.WholeAnswerSize] of a client's connection. A streaming answer has no room for the public address
// of a partition's new leader, and even a small answer arrives in pieces from a broker that uses TLS.
const SmallAnswer = 32 << 10

// answerHead is what precedes the topics of an answer, as the client is to get it.
type answerHead struct {
	wire.Layout

	// throttleTime is the broker's. A Produce answer has it in its tail instead.
	throttleTime int32
	// code is the error code of a whole ShareFetch, and text its message, which is nil for none.
	code int16
	text []byte
	// rest is the fields that pass unchanged.
	rest   []byte
	topics int
}

// RelayAnswer consumes the broker's answer, which has size bytes, or as much of it as can stream.
func (x *Transfer) RelayAnswer(size int, e *wire.Editor) (wait.Wait, error) {
	if x.stream.active {
		return x.streamAnswer(e, size)
	}
	var head answerHead
	if err := x.readAnswerHead(e, size, &head); err != nil {
		return wait.Wait{}, err
	}
	x.waste.answerSize = size
	x.stream.topics, x.stream.padding, x.stream.discarding = 0, 0, false
	if e.Len() >= size {
		return x.answerWhole(e, &head, size)
	}
	growth, predictable := x.predictAnswerGrowth(&head)
	if !predictable || size <= x.relay.WholeAnswerSize {
		return wait.Wait{}, e.Need(size)
	}
	headSize := x.stream.parser.At()
	e.Replace(headSize, x.appendAnswerHead(e.Draft(), &head, head.topics, size-headSize+growth))
	x.stream.active, x.stream.padding = true, growth
	x.relay.answer = x
	return x.streamAnswer(e, size)
}

// readAnswerHead fills head, and sets the stream's parser at the first topic.
func (x *Transfer) readAnswerHead(e *wire.Editor, size int, head *answerHead) error {
	head.Version = x.Header.Version
	switch kmsg.Key(x.Header.Key) {
	case kmsg.Produce:
		head.Message = wire.ProduceResponse
	case kmsg.Fetch:
		head.Message = wire.FetchResponse
	default:
		head.Message = wire.ShareFetchResponse
	}
	r, _ := wire.OpenResponse(e, size, head.Flexible())
	switch head.Message {
	case wire.FetchResponse:
		head.throttleTime = r.Int32()
		head.rest = r.Take(head.Since(7, 2+4)) // an error code and a session id
	case wire.ShareFetchResponse:
		head.throttleTime, head.code = r.Int32(), r.Int16()
		text, null := r.NullableString()
		if !null && x.Transparent() {
			head.text = append([]byte{}, text...)
		}
		head.rest = r.Take(4) // the lock timeout
	}
	head.topics = r.Length()
	if r.Err() != nil {
		return r.Err()
	}

	if head.code != 0 {
		x.Trace.NoteCode(head.code)
		x.NoteBrokerCode(exchange.Subject{}, head.code)
	}
	// As on a broker, a share session's error comes with no topics. A throttled or failed Fetch has to stay empty too, for
	// clients to know it as such.
	if head.code != 0 || head.topics == 0 && head.Message != wire.ShareFetchResponse {
		x.refused = nil
	}
	x.stream.parser = wire.NewParser(head.Layout, head.topics, r.Used(), size)
	return nil
}

// appendAnswerHead encodes the head that the client gets, and the refused topics, ahead of so many others and a body of that size.
func (x *Transfer) appendAnswerHead(dst []byte, head *answerHead, topics, bodySize int) []byte {
	dst = wire.AppendResponseHeader(dst, x.Header.CorrelationID, head.Flexible())
	if head.Message != wire.ProduceResponse {
		dst = wire.AppendInt32(dst, x.throttleTime(head.throttleTime))
	}
	if head.Message == wire.ShareFetchResponse {
		dst = wire.AppendInt16(dst, head.code)
		if head.text == nil {
			dst = wire.AppendStringLength(dst, -1, true)
		} else {
			dst = wire.AppendString(dst, head.text, true)
		}
	}
	dst = append(dst, head.rest...)
	dst = wire.AppendLength(dst, topics+len(x.refused), head.Flexible())
	return wire.SetSize(x.appendRefusals(dst), bodySize)
}

// predictAnswerGrowth is what the virtual names add to a fetch's answer. Without a fetch session every topic that was
// asked for is answered, but one may be listed more than once.
func (x *Transfer) predictAnswerGrowth(head *answerHead) (total int, predictable bool) {
	if head.Message == wire.ProduceResponse || head.topics == 0 || x.Converts() {
		return 0, false
	}
	if head.ByID() {
		return 0, true
	}
	var last int
	allEqual := true
	for i, r := range x.routes.list {
		growth := wire.StringSize(r.Name, head.Flexible()) - wire.StringSize(r.Source, head.Flexible())
		allEqual = allEqual && (i == 0 || growth == last)
		total, last = total+growth, growth
	}
	if allEqual {
		return head.topics * last, true
	}
	return total, head.topics == len(x.routes.list)
}

// answerWhole relays an answer that has all arrived.
func (x *Transfer) answerWhole(e *wire.Editor, head *answerHead, size int) (wait.Wait, error) {
	plan, err := x.parse(e, wire.Window{End: size})
	if err != nil {
		return wait.Wait{}, err
	}
	if err := x.decideAnswer(plan); err != nil {
		return wait.Wait{}, err
	}
	if x.needsConversion() {
		return x.startConversion(plan), nil
	}

	// The order matters. A fetch's throttle time is in the head, and is set before this answer's records are counted.
	// A Produce's is in the tail, and is set after its failed partitions have been charged.
	newHead := x.appendAnswerHead(e.Draft(), head, x.stream.topics, x.newBodySize(plan))
	x.accountForAnswer(plan)
	if plan.Message == wire.ProduceResponse {
		var field [4]byte
		fromBroker := int32(binary.BigEndian.Uint32(plan.Bytes(plan.TailAt, len(field))))
		plan.Overwrite(plan.TailAt, wire.AppendInt32(field[:0], x.throttleTime(fromBroker)))
	}
	x.commitWhole(e, plan, newHead)
	return wait.Wait{}, nil
}

// streamAnswer takes the three steps over the bytes that have arrived.
func (x *Transfer) streamAnswer(e *wire.Editor, size int) (wait.Wait, error) {
	plan, err := x.parse(e, wire.Window{Front: x.stream.parser.At(), End: size})
	if err != nil {
		return wait.Wait{}, err
	}
	if err := x.decideAnswer(plan); err != nil {
		return wait.Wait{}, err
	}
	x.accountForAnswer(plan)
	x.relay.Scratch.patches.Apply(e, plan.Start, plan.End)
	if !plan.Complete {
		return wait.For(wait.MoreData), nil
	}
	x.stream.active, x.relay.answer = false, nil
	return wait.Wait{}, nil
}

// decideAnswer matches the plan's topics against the request's, and drops any other.
func (x *Transfer) decideAnswer(plan *wire.Plan) error {
	scratch := x.relay.Scratch
	scratch.startDeciding()
	for i := range plan.Topics {
		t, d := &plan.Topics[i], scratch.addDecision()
		if plan.Continues(t.At) {
			d.route = x.stream.route
		} else if err := x.decideAnsweredTopic(plan, t, d); err != nil {
			return err
		}
		if d.dropped {
			scratch.dropTopic(t)
			continue
		}
		x.patchCodes(plan, i, d.route)
		x.patchConverted(plan, i, d.parts)
		x.patchExtras(plan, i, d.parts)
	}
	if plan.Complete {
		return x.patchAnswerTail(plan)
	}
	return nil
}

// decideAnsweredTopic gives a topic the name that it was asked for by, and the partitions that the gateway has refused.
func (x *Transfer) decideAnsweredTopic(plan *wire.Plan, t *wire.TopicEntry, d *decision) error {
	scratch, stream := x.relay.Scratch, &x.stream
	r := x.routes.find(plan.Name(t))
	if r == nil {
		d.dropped = true
		if stream.active {
			return ErrSizeMispredicted
		}
		return nil
	}
	d.route, stream.route = r, r
	stream.topics++
	growth := scratch.rename(t, r.Name, &r.ID)
	if stream.active {
		stream.padding -= growth
		if t.Last && stream.padding != 0 {
			return ErrSizeMispredicted
		}
	}
	if len(x.refusedBatches) > 0 {
		if refused := x.refusedBatches[r.Name]; len(refused) > 0 {
			scratch.recount(t, t.Partitions+len(refused), x.encodePartitions(refused))
		}
	}
	if r.converts && plan.Message != wire.ProduceResponse {
		return x.findConverted(t, d)
	}
	return nil
}

// patchCodes corrects the error codes of the batches that the gateway has corrupted.
func (x *Transfer) patchCodes(plan *wire.Plan, i int, r *route) {
	if x.check.corrupted == nil {
		return
	}
	patches := &x.relay.Scratch.patches
	for _, p := range plan.Partitions(i) {
		if code, corrupted := x.realCode(r, p.Index, p.Code); corrupted {
			patches.Replace(p.At+wire.CodeAt, 2, wire.AppendInt16(patches.Draft(), code))
		}
	}
}

// patchAnswerTail rewrites the addresses of new leaders. A streaming answer has no room for that, so its client asks Metadata.
func (x *Transfer) patchAnswerTail(plan *wire.Plan) (err error) {
	if x.stream.active && plan.Message == wire.FetchResponse {
		return x.blankTail(plan)
	}
	patches := &x.relay.Scratch.patches
	r, tail := plan.Tail(), patches.Draft()
	if plan.Message == wire.ProduceResponse {
		r.Skip(4) // the throttle time, which is known only after the accounting
	}
	at := plan.TailAt + r.Used()
	if plan.Message == wire.ShareFetchResponse {
		tail = x.appendEndpoints(tail, &r)
		if x.stream.active {
			tail = wire.AppendLength(tail[:0], 0, true)
		}
		tail = x.appendNoTags(tail, plan.Size-at-len(tail))
		r.SkipTags()
		err = r.Complete()
	} else {
		tail, err = x.appendEndpointTags(tail, &r)
	}
	if err == nil {
		patches.Replace(at, plan.Size-at, tail)
	}
	return err
}

// accountForAnswer counts the window's partitions and records, and charges for the request after its last window.
func (x *Transfer) accountForAnswer(plan *wire.Plan) {
	for i := range plan.Topics {
		t, r := &plan.Topics[i], x.relay.Scratch.decisions[i].route
		if r == nil {
			continue
		}
		if !plan.Continues(t.At) {
			x.waste.answered += t.Partitions
		}
		x.notePartitions(plan, plan.Partitions(i), r)
	}
	if plan.Message != wire.ProduceResponse {
		x.countRecords(plan)
	}
	if plan.Complete {
		x.chargeAnswered()
	}
}

// notePartitions notes the error codes of the partitions that start in this window, and the offsets that a throttled Fetch will need.
func (x *Transfer) notePartitions(plan *wire.Plan, partitions []wire.PartitionEntry, r *route) {
	var offsets *topicOffsets
	if plan.Message == wire.FetchResponse && r.hasQuota {
		offsets = x.relay.offsets.findOrAdd(r)
	}
	for i := range partitions {
		switch p := &partitions[i]; {
		case plan.Continues(p.At):
		case p.Code != 0:
			x.waste.noteFailure(p.Code)
			x.Trace.NoteCode(p.Code)
			x.NoteBrokerCode(exchange.Subject{Topic: r.Source}, p.Code)
		case offsets != nil:
			offsets.note(p.Index, plan.Offsets(p))
		}
	}
}
