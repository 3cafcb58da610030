package datapath

import (
	"bytes"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/headgate/headgate/filter/exchange"
	"github.com/headgate/headgate/filter/wait"
	"github.com/headgate/headgate/filter/wire"
	"github.com/headgate/headgate/policy"
)

// A refused topic cannot be cut out of a request that is already streaming. It goes on under a name or an id that no topic
// can have, so the broker writes nothing, and the broker's error for it is replaced by the gateway's.
var (
	voidName = strings.Repeat(exchange.RefusedMark, policy.MaxTopicName)
	voidID   = policy.TopicID(bytes.Repeat([]byte{0xff}, len(policy.TopicID{})))
)

// decideProduce decides on the plan's topics in order. After a wait, there are decisions for those before the one that waits.
func (x *Transfer) decideProduce(plan *wire.Plan) (wait.Wait, error) {
	scratch := x.relay.Scratch
	scratch.startDeciding()
	routes := x.newResolver(policy.Produce, plan.ByID())
	for i := range plan.Topics {
		t := &plan.Topics[i]
		if plan.Continues(t.At) {
			d := scratch.addDecision()
			d.route, d.dropped = x.stream.route, x.stream.discarding
		} else {
			w, err := x.decideProducedTopic(plan, t, &routes)
			if err != nil || w.Pending() {
				return w, err
			}
		}
		x.patchProducedPartitions(plan, i, &scratch.decisions[i])
	}
	if plan.Complete {
		return wait.Wait{}, x.blankTail(plan)
	}
	return wait.Wait{}, nil
}

// decideProducedTopic adds the decision for a topic that starts in this window, unless it has to wait.
func (x *Transfer) decideProducedTopic(plan *wire.Plan, t *wire.TopicEntry, routes *resolver) (wait.Wait, error) {
	name := plan.Name(t)
	r, code, err := x.resolveProduced(routes, name)
	switch {
	case err != nil:
		return wait.Wait{}, err
	case r == nil && x.Attempt.NeedsRefresh():
		return wait.For(wait.Directory), nil
	case r != nil && x.refusedTogether && !r.converts:
		r, code = nil, retryLater.Code
	case r != nil && t.Partitions > 0:
		if delay := x.quotaWait(r); delay > 0 {
			return x.Throttle(delay), nil
		}
	}
	if t.Last && x.stream.topics > exchange.MaxChosenKeys {
		w, err := x.CheckChosenKeys(x.stream.topics - x.countExistingRoutes())
		if err != nil || w.Pending() {
			return w, err
		}
	}

	x.Entries += 1 + t.Partitions
	d := x.relay.Scratch.addDecision()
	d.route, x.stream.route, x.stream.refusing = r, r, r == nil
	if r == nil {
		x.refuseTopic(name, code, t.Partitions)
	}
	return wait.Wait{}, x.forwardProducedTopic(plan, t, d)
}

// resolveProduced finds the route of a topic that may be written to, or else the error code for it.
func (x *Transfer) resolveProduced(routes *resolver, nameOrID []byte) (*route, int16, error) {
	if len(nameOrID) > policy.MaxTopicName {
		return nil, 0, errNameTooLong
	}
	if code := x.stream.oversizeCode; code != 0 {
		x.RefuseTopic(exchange.RequestTooLarge, routes.byID, nameOrID)
		return nil, code, nil
	}
	r, code := routes.resolve(nameOrID)
	if r != nil && x.weakAcks && r.Virtual.NeedsAllAcks() {
		x.Refuse(exchange.WeakAcks, r.Virtual.Name(), r.Name)
		return nil, kerr.InvalidRequiredAcks.Code, nil
	}
	return r, code, nil
}

// countExistingRoutes counts the distinct topics of the request that the cluster has.
func (x *Transfer) countExistingRoutes() (count int) {
	for _, r := range x.routes.list {
		exists := r.Indexed
		if !exists {
			_, exists = x.Catalog.Partitions(r.Source, r.SourceID)
		}
		if exists {
			count++
		}
	}
	return count
}

// forwardProducedTopic patches a topic's name and its count of partitions, or marks it as dropped.
func (x *Transfer) forwardProducedTopic(plan *wire.Plan, t *wire.TopicEntry, d *decision) error {
	scratch, stream, r := x.relay.Scratch, &x.stream, d.route
	partitions := t.Partitions
	if r != nil && r.converts {
		if err := x.findConverted(t, d); err != nil {
			return err
		}
		partitions -= x.refuseInvalidBatches(plan.Name(t), d)
	}
	// Leaving out a topic with no partitions makes the answer's topics predictable.
	d.dropped = stream.discarding || !stream.active && (r == nil || partitions == 0)
	if d.dropped {
		return nil
	}

	var growth int
	if r == nil {
		growth = scratch.rename(t, voidName[:len(plan.Name(t))], &voidID)
	} else {
		growth = scratch.rename(t, r.Source, &r.SourceID)
		x.addRoute(r)
	}
	if partitions != t.Partitions {
		scratch.recount(t, partitions, nil)
	}
	x.Partitions += partitions
	stream.topics++
	if !stream.active {
		return nil
	}
	// A frame that ended early at the broker would have the rest of its records read as requests.
	stream.padding -= growth
	if stream.padding < 0 || stream.padding > 0 && !plan.Flexible() {
		return ErrSizeMispredicted
	}
	return nil
}

// patchProducedPartitions handles what the window has of the topic at position i, after its name.
func (x *Transfer) patchProducedPartitions(plan *wire.Plan, i int, d *decision) {
	t := &plan.Topics[i]
	if d.route == nil {
		x.refusePartitions(plan, i)
		_, size := plan.Clip(t.PartitionsAt, t.End)
		x.waste.discardedBytes += size
	}
	if d.dropped {
		x.relay.Scratch.dropTopic(t)
		return
	}
	x.patchConverted(plan, i, d.parts)
	x.patchExtras(plan, i, d.parts)
}
