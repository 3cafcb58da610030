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

func (s *streak) failures() (all failures) {
	all = s.local
	for _, f := range s.remote {
		all = failures{all.count + f.count, latest(all.last, f.last)}
	}
	return all
}

// begin drops the failures up to a time.
func (s *streak) begin(at time.Time) {
	s.began = latest(s.began, at)
	if !s.local.last.After(s.began) {
		s.local = failures{}
	}
	maps.DeleteFunc(s.remote, func(_ ledgerproto.GatewayID, f failures) bool { return !f.last.After(s.began) })
}

// end drops all known failures, even those that another gateway has timestamped a little in the future.
func (s *streak) end(now time.Time) {
	if all := s.failures(); all.count > 0 {
		s.begin(latest(now, all.last))
	}
}

// clearUntil drops the failures and the lock from up to a time.
func (s *streak) clearUntil(at time.Time) {
	if !s.lockedAt.After(at) {
		s.lockedAt, s.lockedUntil = time.Time{}, time.Time{}
	}
	s.begin(at)
	if s.lockedAt.IsZero() && s.failures().count == 0 {
		s.answeredAt = time.Time{}
	}
}

// eventTime is the timestamp for a new event, which must be later than all that have been dropped.
func (s *streak) eventTime(now time.Time) time.Time { return latest(now, s.began.Add(time.Nanosecond)) }

func (s *streak) lock(at, until time.Time) {
	s.lockedAt, s.lockedUntil = s.eventTime(at), until
	s.end(at)
}

func (s *streak) decide(verified bool, rules *policy.Security, now time.Time) Verdict {
	if now.Sub(s.answeredAt) > FailureRetention {
		s.end(now)
	}
	queued := max(0, s.answeredAt.Sub(now))
	failed := s.failures().count
	switch {
	case now.Before(s.lockedUntil) && rules.MaxRetries != policy.Unlimited:
		return Verdict{Outcome: Locked, Wait: min(queued, MaxBackoff)}
	case len(s.remote) > 0 && failed > rules.MaxRetries: // the failures were on gateways that did not know of each other's yet
		s.lock(now, now.Add(queued+rules.Lockout))
		return Verdict{Outcome: Locked, Wait: min(queued, MaxBackoff), Locks: true}
	case queued > MaxBackoff:
		return Verdict{Outcome: TooManyWaiting}
	case verified:
		s.end(now)
		return Verdict{Outcome: Accepted, Wait: queued}
	}
	failed++
	s.local = failures{s.local.count + 1, s.eventTime(latest(now, s.local.last.Add(time.Nanosecond)))}
	backoff := time.Duration(min(float64(failed)*float64(rules.RetryBackoff), float64(MaxBackoff)))
	v := Verdict{Outcome: Failed, Wait: queued + backoff, Locks: failed > rules.MaxRetries}
	s.answeredAt = now.Add(v.Wait)
	if v.Locks {
		s.lock(now, s.answeredAt.Add(rules.Lockout))
	}
	return v
}
