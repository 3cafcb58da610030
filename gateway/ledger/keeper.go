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
	errUnreached = errors.New("it has not answered yet")
	errPanicked  = errors.New("the exchange ended in a panic")
)

// Syncer keeps a gateway's pool in touch with whichever ledger its policies name.
type Syncer struct {
	pool *limit.LedgerSession
	log  *slog.Logger

	wanted  atomic.Pointer[Access]
	changed chan struct{}

	fault               atomic.Pointer[error] // of the last exchange; nil without a ledger
	exchanges, failures atomic.Int64

	// The rest belongs to Run.
	access  *Access
	id      ledgerproto.GatewayID
	client  *Client
	sharing bool
}

// Status is how a gateway stands with its ledger.
type Status struct {
	// Gateways is the last known number in the group.
	Gateways int
	// Fault is nil if the last exchange succeeded.
	Fault               error
	Exchanges, Failures int64
}

// NewSyncer returns a keeper that has no ledger.
func NewSyncer(pool *limit.LedgerSession, log *slog.Logger) *Syncer {
	return &Syncer{pool: pool, log: log, changed: make(chan struct{}, 1)}
}

// Follow names the ledger, or with nil says that there is none. It does not wait.
func (k *Syncer) Follow(a *Access) {
	if !k.wanted.Swap(a).same(a) {
		select {
		case k.changed <- struct{}{}:
		default:
		}
	}
}

// Status returns nil if there is no ledger.
func (k *Syncer) Status() *Status {
	fault := k.fault.Load()
	if fault == nil {
		return nil
	}
	gateways, _ := k.pool.Status()
	return &Status{Gateways: gateways, Fault: *fault, Exchanges: k.exchanges.Load(), Failures: k.failures.Load()}
}

// Problem is nil unless there is a ledger and it does not answer.
func (k *Syncer) Problem() error {
	if s := k.Status(); s != nil && s.Fault != nil {
		return fmt.Errorf("without its ledger it keeps to 1/%d of each limit: %w", s.Gateways, s.Fault)
	}
	return nil
}

// Run makes the exchanges, until the context ends.
func (k *Syncer) Run(ctx context.Context) {
	defer k.hangUp()
	for {
		var next <-chan time.Time
		if k.access != nil {
			next = time.After(ledgerproto.Interval)
			k.tryExchange(ctx)
		}
		select {
		case <-ctx.Done():
			return
		case <-k.changed:
			k.move(k.wanted.Load())
		case <-next:
		}
	}
}

func (k *Syncer) move(to *Access) {
	from := k.access
	k.hangUp()
	k.access = to
	if to == nil {
		k.fault.Store(nil)
		k.pool.Close(time.Now())
		return
	}
	// Under a new password or address the gateway's claims and failed sign-ins are still its own, and must not count twice.
	if from == nil {
		rand.Read(k.id[:])
	}
	k.client = NewClient(to, k.id)
	k.pool.Open(k.id, to.expected, time.Now())
	k.fault.Store(&errUnreached)
}

// tryExchange takes a panic for a failure, so that one which repeats leaves the gateway at its fair share and not on old grants.
func (k *Syncer) tryExchange(ctx context.Context) {
	returned := safe.Do(func() { k.exchange(ctx) })
	if !returned {
		k.pool.Fail(&limit.Exchange{}, time.Now())
		k.record(*k.fault.Load(), errPanicked)
	}
}

func (k *Syncer) exchange(ctx context.Context) {
	before := *k.fault.Load()
	x := k.pool.Prepare(time.Now())
	reply, err := k.client.Exchange(ctx, &x.Request)
	if err != nil {
		k.pool.Fail(x, time.Now())
	} else if !k.pool.Apply(x, reply, time.Now()) {
		err = errMalformed
	}
	if ctx.Err() == nil {
		k.record(before, err)
	}
}

func (k *Syncer) record(before, err error) {
	k.fault.Store(&err)
	k.exchanges.Add(1)
	gateways, sharing := k.pool.Status()
	if sharing && err == nil && (!k.sharing || before != nil) {
		k.log.Info("limits hold across the group", "ledger", k.access.addresses, "gateways", gateways)
	}
	k.sharing = sharing
	if err == nil {
		return
	}
	k.failures.Add(1)
	if before == nil || errors.Is(before, errUnreached) {
		k.log.Warn("the ledger does not answer; until it does, this gateway keeps to its fair share of each limit", "ledger", k.access.addresses, "error", err)
	}
}

func (k *Syncer) hangUp() {
	if k.client != nil {
		k.client.Close()
	}
}
