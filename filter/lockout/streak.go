package lockout

import (
	"maps"
	"time"

	"github.com/headgate/headgate/filter/ledgerproto"

	"github.com/headgate/headgate/policy"
)

// run is a series of consecutive failures.
//
// With a ledger, every gateway keeps a copy. Each counts its own failures, and every time only grows, so copies agree in
// whatever order they hear of each other, and old news cannot bring back what has ended.
type run struct {
	own       failures
	elsewhere map[ledgerproto.GatewayID]failures
	// began is when the last run ended. No failure until then counts.
	began time.Time
	// answeredAt is when the last failure is answered. No later attempt is answered sooner, on any connection.
	answeredAt, lockedAt, lockedUntil time.Time
	// told is when the ledger last had word of the run's address.
	told time.Time
}

// failures are those of a run on one gateway.
type failures struct {
	count int
	last  time.Time
}

func (r *run) failures() (all failures) {
	all = r.own
	for _, f := range r.elsewhere {
		all = failures{all.count + f.count, latest(all.last, f.last)}
	}
	return all
}

// begin drops the failures up to a time.
func (r *run) begin(at time.Time) {
	r.began = latest(r.began, at)
	if !r.own.last.After(r.began) {
		r.own = failures{}
	}
	maps.DeleteFunc(r.elsewhere, func(_ ledgerproto.GatewayID, f failures) bool { return !f.last.After(r.began) })
}

// end drops all the failures that are known, though another gateway's clock may have been a little ahead.
func (r *run) end(now time.Time) {
	if all := r.failures(); all.count > 0 {
		r.begin(latest(now, all.last))
	}
}

// lift undoes all that had happened by a time.
func (r *run) lift(at time.Time) {
	if !r.lockedAt.After(at) {
		r.lockedAt, r.lockedUntil = time.Time{}, time.Time{}
	}
	r.begin(at)
	if r.lockedAt.IsZero() && r.failures().count == 0 {
		r.answeredAt = time.Time{}
	}
}

// next is a time for a new event, which is after all that have been undone.
func (r *run) next(now time.Time) time.Time { return latest(now, r.began.Add(time.Nanosecond)) }

func (r *run) lock(at, until time.Time) {
	r.lockedAt, r.lockedUntil = r.next(at), until
	r.end(at)
}

func (r *run) judge(proved bool, rules *policy.Security, now time.Time) Verdict {
	if now.Sub(r.answeredAt) > FailureRetention {
		r.end(now)
	}
	queued, failed := max(0, r.answeredAt.Sub(now)), r.failures().count
	switch {
	case now.Before(r.lockedUntil) && rules.MaxRetries != policy.Unlimited:
		return Verdict{Outcome: Locked, Wait: min(queued, MaxBackoff)}
	case len(r.elsewhere) > 0 && failed > rules.MaxRetries: // on gateways that had not heard of each other's
		r.lock(now, now.Add(queued+rules.Lockout))
		return Verdict{Outcome: Locked, Wait: min(queued, MaxBackoff), Locks: true}
	case queued > MaxBackoff:
		return Verdict{Outcome: TooManyWaiting}
	case proved:
		r.end(now)
		return Verdict{Outcome: Accepted, Wait: queued}
	}
	failed++
	r.own = failures{r.own.count + 1, r.next(latest(now, r.own.last.Add(time.Nanosecond)))}
	backoff := time.Duration(min(float64(failed)*float64(rules.RetryBackoff), float64(MaxBackoff)))
	v := Verdict{Outcome: Failed, Wait: queued + backoff, Locks: failed > rules.MaxRetries}
	r.answeredAt = now.Add(v.Wait)
	if v.Locks {
		r.lock(now, r.answeredAt.Add(rules.Lockout))
	}
	return v
}
