package ledger

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/headgate/headgate/filter/ledgerproto"
	"github.com/headgate/headgate/filter/limit"
	"github.com/headgate/headgate/internal/safe"
)

var (
	errNoAnswerYet = errors.New("it has not answered yet")
	errPanicked    = errors.New("the exchange ended in a panic")
)

// Syncer exchanges a gateway's claims with the ledger that its policies name, at a fixed interval.
type Syncer struct {
	pool *limit.LedgerSession
	log  *slog.Logger

	wanted  atomic.Pointer[Access]
	changed chan struct{}

	lastErr             atomic.Pointer[error] // of the last exchange; nil without a ledger
	exchanges, failures atomic.Int64

	// The rest belongs to Run.
	access  *Access
	id      ledgerproto.GatewayID
	client  *Client
	sharing bool
}

// Status is the state of a gateway's connection to its ledger.
type Status struct {
	// Gateways is the last known number in the group.
	Gateways int
	// Err is nil if the last exchange succeeded.
	Err                 error
	Exchanges, Failures int64
}

// NewSyncer returns a syncer that has no ledger.
func NewSyncer(pool *limit.LedgerSession, log *slog.Logger) *Syncer {
	return &Syncer{pool: pool, log: log, changed: make(chan struct{}, 1)}
}

// SetAccess sets the ledger, or removes it if a is nil. It does not block.
func (s *Syncer) SetAccess(a *Access) {
	if !s.wanted.Swap(a).same(a) {
		select {
		case s.changed <- struct{}{}:
		default:
		}
	}
}

// Status returns nil if there is no ledger.
func (s *Syncer) Status() *Status {
	cause := s.lastErr.Load()
	if cause == nil {
		return nil
	}
	gateways, _ := s.pool.Status()
	return &Status{Gateways: gateways, Err: *cause, Exchanges: s.exchanges.Load(), Failures: s.failures.Load()}
}

// Problem is nil unless there is a ledger and it does not answer.
func (s *Syncer) Problem() error {
	if s := s.Status(); s != nil && s.Err != nil {
		return fmt.Errorf("without its ledger it keeps to 1/%d of each limit: %w", s.Gateways, s.Err)
	}
	return nil
}

// Run makes the exchanges, until the context ends.
func (s *Syncer) Run(ctx context.Context) {
	defer s.closeClient()
	for {
		var next <-chan time.Time
		if s.access != nil {
			next = time.After(ledgerproto.Interval)
			s.tryExchange(ctx)
		}
		select {
		case <-ctx.Done():
			return
		case <-s.changed:
			s.switchTo(s.wanted.Load())
		case <-next:
		}
	}
}

func (s *Syncer) switchTo(to *Access) {
	from := s.access
	s.closeClient()
	s.access = to
	if to == nil {
		s.lastErr.Store(nil)
		s.pool.Close(time.Now())
		return
	}
	// Keep the id when only the password or address changes, so that the gateway's claims and failed authentications do not count
	// twice.
	if from == nil {
		rand.Read(s.id[:])
	}
	s.client = NewClient(to, s.id)
	s.pool.Open(s.id, to.expected, time.Now())
	s.lastErr.Store(&errNoAnswerYet)
}

// tryExchange treats a panic as a failure, so that a panic which repeats leaves the gateway at its fair share and not on old
// grants.
func (s *Syncer) tryExchange(ctx context.Context) {
	returned := safe.Do(func() { s.exchange(ctx) })
	if !returned {
		s.pool.Fail(&limit.Exchange{}, time.Now())
		s.record(*s.lastErr.Load(), errPanicked)
	}
}

func (s *Syncer) exchange(ctx context.Context) {
	before := *s.lastErr.Load()
	x := s.pool.Prepare(time.Now())
	reply, err := s.client.Exchange(ctx, &x.Request)
	if err != nil {
		s.pool.Fail(x, time.Now())
	} else if !s.pool.Apply(x, reply, time.Now()) {
		err = errMalformed
	}
	if ctx.Err() == nil {
		s.record(before, err)
	}
}

func (s *Syncer) record(before, err error) {
	s.lastErr.Store(&err)
	s.exchanges.Add(1)
	gateways, sharing := s.pool.Status()
	if sharing && err == nil && (!s.sharing || before != nil) {
		s.log.Info("limits hold across the group", "ledger", s.access.addresses, "gateways", gateways)
	}
	s.sharing = sharing
	if err == nil {
		return
	}
	s.failures.Add(1)
	if before == nil || errors.Is(before, errNoAnswerYet) {
		s.log.Warn("the ledger does not answer; until it does, this gateway keeps to its fair share of each limit", "ledger", s.access.addresses, "error", err)
	}
}

func (s *Syncer) closeClient() {
	if s.client != nil {
		s.client.Close()
	}
}
