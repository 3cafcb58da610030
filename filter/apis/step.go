package apis

import (
	"errors"
	"time"

	"github.com/headgate/headgate/filter/wait"
	"github.com/headgate/headgate/filter/wire"
)

// Conditions are what the connection knows that bears on one attempt at a request or an answer.
type Conditions struct {
	// BrokerReady says that requests can be sent on.
	BrokerReady bool
	// MayRefresh lets a frame wait for the directory, rather than have a topic id called unknown.
	MayRefresh bool
	// SlowReader says that the client may be slow to read its answers.
	SlowReader bool
	// Throttled is how long the request has waited for quotas.
	Throttled time.Duration
}

// Step is the result of one attempt.
type Step struct {
	wait.Wait
	// StaleDirectory says that the frame suggests that the directory is behind the cluster.
	StaleDirectory bool
	// Refusal is set once a request has been consumed, if the gateway refuses any part of it.
	Refusal Refusal
}

// TakeRequest consumes the request at the front of e, and sends on what is permitted. After a wait it is called again with
// the same exchange. An error ends the connection; the broker has then not been sent a request that it can act on.
func (s *Session) TakeRequest(x *Exchange, e *wire.Editor, c Conditions) (Step, error) {
	s.Stale, s.BrokerReady, s.MayWait, s.SlowReader, s.Waited = false, c.BrokerReady, c.MayRefresh, c.SlowReader, c.Throttled
	step, err := s.step(s.Request(x, e))
	step.Refusal = s.Refusal
	return step, err
}

// TakeResponse consumes the broker's answer to x, which has size bytes, and sends on what the client may see.
func (s *Session) TakeResponse(x *Exchange, size int, e *wire.Editor, c Conditions) (Step, error) {
	s.Stale, s.MayWait = false, c.MayRefresh
	return s.step(s.Response(x, size, e))
}

func (s *Session) step(err error) (Step, error) {
	step := Step{StaleDirectory: s.Stale}
	switch {
	case err == nil:
	case errors.Is(err, wire.ErrShort):
		step.Reason = wait.MoreData
	case errors.Is(err, ErrThrottled):
		step.Reason, step.Until = wait.Quota, s.Now.Add(s.Delay)
	case errors.Is(err, ErrNeedsConversion):
		step.Reason = wait.Conversion
	case errors.Is(err, ErrOverBudget):
		step.Reason = wait.Budget
	case errors.Is(err, ErrNeedsInspection):
		step.Reason = wait.Inspection
	case errors.Is(err, ErrNeedsCoordinator):
		step.Reason = wait.Coordinator
	case errors.Is(err, ErrNeedsLookup):
		step.Reason = wait.Directory
	case errors.Is(err, ErrNeedsBroker):
		step.Reason = wait.BrokerConnection
	default:
		return step, err
	}
	return step, nil
}
