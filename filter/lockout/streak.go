package lockout

import (
	"maps"
	"time"

	"github.com/headgate/headgate/filter/ledgerproto"
	"github.com/headgate/headgate/policy"
)

// streak is a series of consecutive failures.
//
// With a ledger, every gateway keeps a copy. Each counts its own failures, and every timestamp only grows. So the copies agree in
// whatever order updates arrive, and an old update cannot bring back a streak that has ended.
type streak struct {
	local  failures
	remote map[ledgerproto.GatewayID]failures
	// began is when the previous streak ended. Failures up to then do not count.
	began time.Time
	// answeredAt is when the last failure is answered. No later attempt is answered sooner, on any connection.
	answeredAt, lockedAt, lockedUntil time.Time
	// replicatedAt is when the streak's address was last sent to the ledger, or received from it.
	replicatedAt time.Time
}

// failures are those of a streak on one gateway.
type failures struct {
	count int
	last  time.Time
}

func (r *streak) failures() (all failures) {
	all = r.local
	for _, f := range r.remote {
		all = failures{all.count + f.count, latest(all.last, f.last)}
	}
	return all
}

// begin drops the failures up to a time.
func (r *streak) begin(at time.Time) {
	r.began = latest(r.began, at)
	if !r.local.last.After(r.began) {
		r.local = failures{}
	}
	maps.DeleteFunc(r.remote, func(_ ledgerproto.GatewayID, f failures) bool { return !f.last.After(r.began) })
}

// end drops all known failures, even those that another gateway has timestamped a little in the future.
func (r *streak) end(now time.Time) {
	if all := r.failures(); all.count > 0 {
		r.begin(latest(now, all.last))
	}
}

// clearUntil drops the failures and the lock from up to a time.
func (r *streak) clearUntil(at time.Time) {
	if !r.lockedAt.After(at) {
		r.lockedAt, r.lockedUntil = time.Time{}, time.Time{}
	}
	r.begin(at)
	if r.lockedAt.IsZero() && r.failures().count == 0 {
		r.answeredAt = time.Time{}
	}
}

// eventTime is the timestamp for a new event, which must be later than all that have been dropped.
func (r *streak) eventTime(now time.Time) time.Time { return latest(now, r.began.Add(time.Nanosecond)) }

func (r *streak) lock(at, until time.Time) {
	r.lockedAt, r.lockedUntil = r.eventTime(at), until
	r.end(at)
}

func (r *streak) decide(verified bool, rules *policy.Security, now time.Time) Verdict {
	if now.Sub(r.answeredAt) > FailureRetention {
		r.end(now)
	}
	queued := max(0, r.answeredAt.Sub(now))
	failed := r.failures().count
	switch {
	case now.Before(r.lockedUntil) && rules.MaxRetries != policy.Unlimited:
		return Verdict{Outcome: Locked, Wait: min(queued, MaxBackoff)}
	case len(r.remote) > 0 && failed > rules.MaxRetries: // the failures were on gateways that did not know of each other's yet
		r.lock(now, now.Add(queued+rules.Lockout))
		return Verdict{Outcome: Locked, Wait: min(queued, MaxBackoff), Locks: true}
	case queued > MaxBackoff:
		return Verdict{Outcome: TooManyWaiting}
	case verified:
		r.end(now)
		return Verdict{Outcome: Accepted, Wait: queued}
	}
	failed++
	r.local = failures{r.local.count + 1, r.eventTime(latest(now, r.local.last.Add(time.Nanosecond)))}
	backoff := time.Duration(min(float64(failed)*float64(rules.RetryBackoff), float64(MaxBackoff)))
	v := Verdict{Outcome: Failed, Wait: queued + backoff, Locks: failed > rules.MaxRetries}
	r.answeredAt = now.Add(v.Wait)
	if v.Locks {
		r.lock(now, r.answeredAt.Add(rules.Lockout))
	}
	return v
}
