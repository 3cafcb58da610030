package limit

import (
	"sync/atomic"
	"time"

	"github.com/headgate/headgate/filter/admission"
	"github.com/headgate/headgate/filter/ledgerproto"
	"github.com/headgate/headgate/filter/lockout"
	"github.com/headgate/headgate/filter/quota"
	"github.com/headgate/headgate/policy"
)

// LedgerSession is a gateway's side of the ledger's protocol, without the I/O. Connections never wait for the ledger:
// they use what it last reported.
//
// One goroutine opens the session. Then, every [ledgerproto.Interval], it calls Prepare, sends the request, and calls Apply or Fail.
type LedgerSession struct {
	group *Group
	// status holds nil while the group has no ledger.
	status atomic.Pointer[ledgerproto.Status]
	// counted is the size of the group according to a source other than the ledger.
	counted atomic.Int64

	// lastSuccess is when the last request that was answered was sent.
	lastSuccess time.Time
	// These are from the last reply.
	created, joined  time.Time
	read             [ledgerproto.Tables]int64
	serial, answered int64
}

// Exchange is a request, with what the session needs to apply the reply.
type Exchange struct {
	ledgerproto.Request

	sent time.Time
	// The request has the claims on connections first, and then those on quotas.
	connections []admission.PendingClaim
	quotas      quota.PendingClaims
	streaks     [ledgerproto.Tables][]lockout.StreakKey
}

// Open starts to use a ledger, or moves to another. The gateway's ID is unique in its group, and new with each process.
// Until the ledger answers, the group is assumed to be as large as it last was, or as expected if that is more.
func (s *LedgerSession) Open(id ledgerproto.GatewayID, expected int, now time.Time) {
	gateways, _ := s.Status()
	s.created, s.joined = time.Time{}, time.Time{}
	s.setStatus(ledgerproto.Status{Gateways: max(gateways, expected, 1)}, now)
	s.group.Lockouts.Replicate(&id)
}

// SetGatewayCount says how many gateways the group is seen to have. While the ledger's grants do not apply, that can make the fair
// share smaller, but never larger: a gateway that cannot be reached may still be serving. Any goroutine may call it.
func (s *LedgerSession) SetGatewayCount(gateways int) {
	s.counted.Store(int64(min(gateways, policy.MaxGateways)))
}

// Close stops using the ledger, so the gateway has the whole of every limit again.
func (s *LedgerSession) Close(now time.Time) {
	s.status.Store(nil)
	s.group.Lockouts.Replicate(nil)
	s.group.shares.Close(now)
}

// Status gives the last known number of gateways, which is zero without a ledger, and whether the ledger's grants apply.
// Any goroutine may call it.
func (s *LedgerSession) Status() (gateways int, sharing bool) {
	if status := s.status.Load(); status != nil {
		return status.Gateways, status.Sharing
	}
	return 0, false
}

func (s *LedgerSession) setStatus(next ledgerproto.Status, now time.Time) {
	before := s.status.Swap(&next)
	if before != nil && *before == next || next.Sharing && before.Sharing {
		return
	}
	s.group.shares.StatusChanged(&next, now)
}

// Prepare returns the next exchange. When more claims are due than the gateway's part of [ledgerproto.ClaimsPerSecond],
// the rest wait. Their grants stay valid for as long as the gateway keeps reaching the ledger.
func (s *LedgerSession) Prepare(now time.Time) *Exchange {
	if known, sharing := s.Status(); !sharing {
		s.setStatus(ledgerproto.Status{Gateways: max(known, int(s.counted.Load()))}, now)
	}
	s.serial++
	x := &Exchange{Request: ledgerproto.Request{Serial: s.serial, Answered: s.answered, After: s.read}, sent: now}
	status := s.status.Load()
	maxClaims := claimsPerExchange(status.Gateways)

	x.connections = s.group.connections.PrepareClaims(maxClaims/2, status.Sharing)
	for _, pending := range x.connections {
		x.Claims = append(x.Claims, pending.Claim)
	}
	x.quotas = s.group.shares.PrepareClaims(maxClaims-len(x.connections), status.Sharing, now)
	x.Claims = append(x.Claims, x.quotas.Claims...)
	x.streaks, x.Writes = s.group.Lockouts.PrepareWrites(now)
	return x
}

func claimsPerExchange(gateways int) int {
	const forGroup = ledgerproto.ClaimsPerSecond / int(time.Second/ledgerproto.Interval)
	return min(max(forGroup/gateways, ledgerproto.MinClaims), ledgerproto.MaxClaims)
}

// Apply takes the ledger's reply. If that is not valid for the exchange, it calls Fail and reports false.
func (s *LedgerSession) Apply(x *Exchange, reply *ledgerproto.Reply, now time.Time) bool {
	if !reply.ValidFor(&x.Request, now) {
		s.Fail(x, now)
		return false
	}
	s.lastSuccess = x.sent
	s.answered = x.Serial
	s.read = reply.Read
	newLedger := !reply.Created.Equal(s.created)
	s.group.Lockouts.ApplyReply(reply, x.sent, now, newLedger)
	status := s.statusOf(reply)
	s.setStatus(status, now)
	if newLedger || !reply.Joined.Equal(s.joined) {
		s.created, s.joined = reply.Created, reply.Joined
		s.resync(&status, now)
	}
	s.group.connections.ApplyUpdates(reply.Updates[ledgerproto.ConnectionTable])
	for i, pending := range x.connections {
		pending.Apply(reply.Grants[i])
	}
	s.group.shares.ApplyGrants(x.quotas, reply.Grants[len(x.connections):], &status, now)
	return true
}

// statusOf does not rely on a ledger that is younger than a lease. Not every gateway has reached it yet, so its sums and its
// count of gateways may be too low.
func (s *LedgerSession) statusOf(reply *ledgerproto.Reply) ledgerproto.Status {
	if reply.Now.Sub(reply.Created) >= ledgerproto.Lease {
		return ledgerproto.Status{Gateways: reply.Gateways, Sharing: true}
	}
	known, _ := s.Status()
	return ledgerproto.Status{Gateways: max(known, reply.Gateways)}
}

// resync sends everything again to a ledger that has lost this gateway's claims, and drops what that ledger had reported.
func (s *LedgerSession) resync(status *ledgerproto.Status, now time.Time) {
	s.read = [ledgerproto.Tables]int64{}
	s.group.connections.ClearGroupCounts()
	s.group.shares.Reset(status, now)
	for _, a := range s.group.Accounts() {
		a.ClaimAgain()
	}
}

// Fail says that an exchange had no reply. The ledger may still have acted on the request, so all of it is safe to send twice.
func (s *LedgerSession) Fail(x *Exchange, now time.Time) {
	for _, pending := range x.connections {
		pending.Retry()
	}
	s.group.Lockouts.Requeue(x.streaks)
	if gateways, _ := s.Status(); now.Sub(s.lastSuccess) >= ledgerproto.GrantTimeout {
		s.setStatus(ledgerproto.Status{Gateways: gateways}, now)
	}
}
