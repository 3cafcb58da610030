package datapath

import (
	"github.com/headgate/headgate/filter/budget"
	"github.com/headgate/headgate/filter/exchange"
	"github.com/headgate/headgate/filter/wait"
	"github.com/headgate/headgate/filter/wire"
	"github.com/headgate/headgate/policy"
)

// A broker acts on whole frames only, so a streaming Produce that turns out bad is undone by never finishing it.

const (
	// windowEntries bounds a window of a Produce, and with it what is parsed again after each wait for a batch.
	windowEntries = 256
	// At most 1/maxPaddingPart of a request may be padding.
	maxPaddingPart = 32
	// streamedEntrySize turns the size of a request that is still arriving into an estimate of its partitions.
	streamedEntrySize = 4 << 10
)

// startStreaming starts on a request that is still arriving, or waits for the rest if it cannot stream.
func (x *Transfer) startStreaming(e *wire.Editor, head *produceHead) (wait.Wait, error) {
	if head.topics == 0 {
		return wait.Wait{}, e.Need(x.Header.Size)
	}
	x.stream.parser = head.parser
	plan, err := x.parse(e, wire.Window{End: x.Header.Size, MaxEntries: 1})
	if err != nil {
		return wait.Wait{}, err
	}
	if len(plan.Topics) == 0 {
		return wait.For(wait.MoreData), nil
	}
	first, routes := &plan.Topics[0], x.newResolver(policy.Produce, plan.ByID())
	r, _, err := x.resolveProduced(&routes, plan.Name(first))
	switch {
	case err != nil:
		return wait.Wait{}, err
	case r == nil && x.Attempt.NeedsRefresh():
		return wait.For(wait.Directory), nil
	case r == nil && first.Last:
		return x.discardProduce(e, head)
	}

	growth, predictable := x.predictRequestGrowth(plan.Layout, head.topics, first, r)
	// Streaming while memory is short could deadlock: this request would hold the broker's in-flight budget and wait for memory,
	// while the requests that hold the memory wait for that budget.
	if !predictable || x.Charges.Pressure(policy.RequestMemory) == budget.HighPressure {
		return wait.Wait{}, e.Need(x.Header.Size)
	}
	if !x.Attempt.BrokerReady { // before the request queues for its quota
		return wait.For(wait.BrokerConnection), nil
	}
	if delay := x.quotaWait(r); delay > 0 {
		return x.Throttle(delay), nil
	}
	w, err := x.awaitBrokerAndBudgets(x.Header.Size, min(x.Header.Size/streamedEntrySize, exchange.MaxEntries))
	if err != nil || w.Pending() {
		return w, err
	}

	headSize := head.parser.At()
	e.Replace(headSize, x.appendProduceHead(e.Draft(), head, head.topics, x.Header.Size-headSize+growth))
	x.check.started, x.stream.padding = true, growth
	return x.openStream(e, head)
}

// predictRequestGrowth is the most that source names can add to a request whose first topic has that route. What they
// leave of it is filled with a tagged field, so the version must have those, and it must be a small part of the request.
func (x *Transfer) predictRequestGrowth(layout wire.Layout, topics int, first *wire.TopicEntry, r *route) (growth int, predictable bool) {
	if r == nil || r.converts || topics > 1 && x.Subscription.Converts(policy.Produce) {
		return 0, false
	}
	most, resizes := x.Subscription.NameGrowth()
	switch {
	case layout.ByID():
		return 0, true
	case topics == 1:
		return wire.StringSize(r.Source, layout.Flexible()) - (first.CountAt - first.At), true
	case !resizes:
		return 0, true
	}
	growth = topics * (most + 1) // the name's length may take one more byte
	return growth, layout.Flexible() && growth <= x.Header.Size/maxPaddingPart
}

// discardProduce reads a refused request as it arrives, only to learn which partitions the answer must list.
func (x *Transfer) discardProduce(e *wire.Editor, head *produceHead) (wait.Wait, error) {
	e.Drop(head.parser.At())
	x.stream.discarding = true
	return x.openStream(e, head)
}

// openStream goes on with a request whose head has been consumed.
func (x *Transfer) openStream(e *wire.Editor, head *produceHead) (wait.Wait, error) {
	x.forgetDecisions()
	x.stream.active, x.stream.parser = true, head.parser
	x.relay.request = x
	return x.streamProduce(e)
}

// streamProduce passes on as much of the request as has arrived and has been checked.
func (x *Transfer) streamProduce(e *wire.Editor) (wait.Wait, error) {
	if (x.stream.discarding || x.stream.refusing) && x.InDebt() {
		return wait.For(wait.Budget), nil
	}
	plan := &x.relay.Scratch.plan
	for {
		w, err := x.produceWindow(e)
		switch {
		case err != nil || plan.Complete:
			return w, err
		case w.Reason == wait.MoreData && x.check.inspecting:
			_ = e.Need(x.check.batchEnd - plan.End) // only to have room made for the whole batch
			return w, nil
		case w.Pending():
			return w, nil
		case !plan.Full:
			return wait.For(wait.MoreData), nil
		}
	}
}

// produceWindow takes the three steps over the next window. If a batch or a topic has to wait, the window ends before it.
func (x *Transfer) produceWindow(e *wire.Editor) (wait.Wait, error) {
	scratch, start := x.relay.Scratch, x.stream.parser
	parseUpTo := func(end int) (*wire.Plan, error) {
		x.stream.parser = start
		return x.parse(e, wire.Window{Front: start.At(), End: end, MaxEntries: windowEntries})
	}
	plan, err := parseUpTo(x.Header.Size)
	if err != nil {
		return wait.Wait{}, err
	}

	var w wait.Wait
	if !x.stream.discarding {
		w, err = x.checkWindow(plan)
		if err != nil {
			return w, err
		}
		if end := x.check.releasedUpTo(plan.Size); end < plan.End || plan.Complete && !x.check.finished {
			if _, err := parseUpTo(end); err != nil {
				return wait.Wait{}, err
			}
		}
	}
	topicWait, err := x.decideProduce(plan)
	if err != nil {
		return wait.Wait{}, err
	}
	if topicWait.Pending() {
		w = topicWait
		if _, err := parseUpTo(plan.Topics[len(scratch.decisions)].At); err != nil {
			return wait.Wait{}, err
		}
	}

	x.countRecords(plan)
	scratch.patches.Apply(e, plan.Start, plan.End)
	return w, nil
}
