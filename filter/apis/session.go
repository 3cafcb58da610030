// Package apis says what happens to each Kafka request of an authenticated client, and to its answer: which names change,
// what is refused, and what is never shown.
//
// table.go has a row for each API. Most are decoded whole, by the handlers of this package. Those that carry records are
// edited in place by package datapath.
package apis

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/filter/datapath"
	"github.com/headgate/headgate/filter/exchange"
	"github.com/headgate/headgate/filter/wait"
	"github.com/headgate/headgate/filter/wire"
)

const (
	// MaxDiscardedSize is the largest Produce that is read to its end in order to be told that it is too large.
	MaxDiscardedSize = 256 << 20
	// maxRewrittenSize is for a request once it has its source names and stored ids.
	maxRewrittenSize = 2 * exchange.MaxRequestSize
)

// Session relays the requests of one authenticated connection.
type Session struct {
	exchange.Client
	datapath.Relay

	regexMember  regexMember
	translated   translatedRegex
	coordinator  lastCoordinator
	shareSession shareSession
}

// Step is the result of one attempt at a request or an answer.
type Step struct {
	wait.Wait
	// StaleDirectory says that the frame suggests that the directory is behind the cluster.
	StaleDirectory bool
	// Refusal is set once a request has been consumed, if the gateway refuses any part of it.
	Refusal exchange.Refusal
}

// TakeRequest consumes the request at the front of e, and sends on what is permitted. After a wait it is called again with
// the same exchange. An error ends the connection; the broker has then not been sent a request that it can act on.
func (s *Session) TakeRequest(x *Exchange, e *wire.Editor, c exchange.Conditions) (Step, error) {
	x.session = s
	x.Bind(&s.Client, &s.Relay)
	x.Attempt = exchange.Attempt{Conditions: c}
	step, err := x.newStep(x.takeRequest(e))
	step.Refusal = x.Refusal
	return step, err
}

// TakeResponse consumes the broker's answer to x, which has size bytes, and sends on what the client may see.
// After a wait it is called again.
func (s *Session) TakeResponse(x *Exchange, size int, e *wire.Editor, c exchange.Conditions) (Step, error) {
	x.Attempt = exchange.Attempt{Conditions: c}
	return x.newStep(x.handler.response(x, size, e))
}

// newStep makes a Step of a handler's result. A read past the bytes that have arrived becomes a wait for more.
func (x *Exchange) newStep(w wait.Wait, err error) (Step, error) {
	if err != nil && errors.Is(err, wire.ErrShort) {
		w, err = wait.For(wait.MoreData), nil
	}
	return Step{Wait: w, StaleDirectory: x.Attempt.StaleDirectory}, err
}

func (x *Exchange) takeRequest(e *wire.Editor) (wait.Wait, error) {
	if !x.Streaming() {
		x.Refusal = exchange.Refusal{}
		if err := x.chooseHandler(); err != nil {
			return wait.Wait{}, err
		}
		x.PrechargeDecoding()
		if x.InDebt() {
			return wait.For(wait.Budget), nil
		}
	}
	w, err := x.handler.request(x, e)
	if err != nil || w.Pending() {
		return w, err
	}
	x.ChargeDeferred()
	if x.Cost.MovesRecords {
		x.EndRequest()
	}
	return wait.Wait{}, nil
}

// chooseHandler finds the request's handler and cost.
func (x *Exchange) chooseHandler() error {
	h := x.Header
	if most := x.maxSize(); h.Size-wire.SizeBytes > most {
		return fmt.Errorf("%w: the request has more than %d bytes", exchange.ErrLimit, most)
	}
	switch {
	case x.Transparent():
		x.handler = transparentHandler(h.Key, h.Version)
		if x.handler == nil {
			return ErrNotOffered
		}
		x.Cost = cmp.Or(table[h.Key].cost, fanOutCost)
	case !Offers(x.Catalog.Cluster, h.Key, h.Version):
		x.handler = withheldHandler{}
	default:
		x.handler, x.Cost = table[h.Key].handler, table[h.Key].cost
	}
	return nil
}

func (x *Exchange) maxSize() int {
	configured := x.Catalog.Policy.Security.MaxRequestSize
	switch {
	case x.Header.Key == kmsg.Produce.Int16():
		return MaxDiscardedSize
	case x.Transparent() && !x.Fetches(): // nothing is decoded
		return configured
	}
	return min(configured, exchange.MaxRequestSize)
}

// MayFinish reports whether the policy still allows an exchange that is under way. sent says that the broker has the whole
// request. A write is then past stopping, so its answer is always allowed. A request of which nothing has been sent is
// decided afresh.
func (s *Session) MayFinish(x *Exchange, sent bool) bool {
	return sent && !x.Fetches() || !sent && !x.Streaming() || !x.Revoked()
}
