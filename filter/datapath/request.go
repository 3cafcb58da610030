package datapath

import (
	"errors"
	"time"

	"github.com/headgate/headgate/filter/exchange"
	"github.com/headgate/headgate/filter/wait"
	"github.com/headgate/headgate/filter/wire"
)

// This file has what Produce and Fetch requests share.

// newRequestParser starts at the count of topics, which ends a request's head.
func newRequestParser(r *wire.Reader, layout wire.Layout, size int) (parser wire.Parser, topics int) {
	topics = r.Length()
	parser = wire.NewParser(layout, topics, r.Used(), size)
	parser.MaxEntries = exchange.MaxEntries
	return parser, topics
}

// parse moves the stream's parser through a window, and fills the scratch's plan.
func (x *Transfer) parse(e *wire.Editor, window wire.Window) (*wire.Plan, error) {
	plan := &x.relay.Scratch.plan
	err := x.stream.parser.Parse(e, window, plan)
	if err != nil && errors.Is(err, wire.ErrTooManyEntries) {
		err = exchange.ErrTooManyEntries
	}
	return plan, err
}

// answerLocally consumes a whole request of which no topic is left for the broker.
func (x *Transfer) answerLocally(e *wire.Editor, throttle time.Duration) {
	e.Drop(x.Header.Size)
	x.answerRefusals(throttle)
}

// awaitBrokerAndBudgets waits for a broker connection, and for the budgets that a request of that size and with so many partitions needs.
func (x *Transfer) awaitBrokerAndBudgets(size, partitions int) (wait.Wait, error) {
	if !x.Attempt.BrokerReady {
		return wait.For(wait.BrokerConnection), nil
	}
	return x.Admit(size, partitions)
}

// newBodySize is the size that all which follows the head of a whole frame has with its patches.
func (x *Transfer) newBodySize(plan *wire.Plan) int {
	return plan.Size - plan.Start + x.relay.Scratch.patches.Growth()
}

// commitWhole sends a whole frame on, with a new head and its patches.
func (x *Transfer) commitWhole(e *wire.Editor, plan *wire.Plan, head []byte) {
	e.Replace(plan.Start, head)
	x.relay.Scratch.patches.Apply(e, plan.Start, plan.End)
	x.endJob(e)
}
