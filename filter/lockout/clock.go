package lockout

import "time"

const (
	// An exchange that is faster than quickExchange measures the ledger's clock well enough to correct an earlier reading.
	quickExchange = 50 * time.Millisecond
	// clockJump is more than the error of any reading, so a larger difference means that the ledger's clock has jumped.
	clockJump = 2 * time.Second
)

// ledgerTime converts a local time to the ledger's clock, by which streaks are kept. The caller holds the mutex.
func (s *Tracker) ledgerTime(now time.Time) time.Time {
	if s.epoch.IsZero() {
		return now
	}
	return s.ledgerEpoch.Add(now.Sub(s.epoch))
}

// setClock takes a reading from an exchange. If the clock has jumped, as when the ledger has moved to another machine, all streaks
// move with it. Otherwise a jump ahead would end every lock, and a jump back would lock out every client that had failed once.
func (s *Tracker) setClock(reading, sent, now time.Time, newLedger bool) {
	took := now.Sub(sent)
	at := sent.Add(took / 2)
	if jump := reading.Sub(s.ledgerTime(at)); jump.Abs() > clockJump+took/2 {
		s.shift(jump)
	} else if !newLedger && took >= quickExchange {
		return
	}
	s.epoch, s.ledgerEpoch = at, reading
}

func (s *Tracker) shift(by time.Duration) {
	move := func(times ...*time.Time) {
		for _, t := range times {
			if !t.IsZero() {
				*t = t.Add(by)
			}
		}
	}
	move(&s.firstReplyAt)
	for _, u := range append(s.users.Values(), s.unknownUsers.Values()...) {
		move(&u.unlockedAt, &u.keepUnlockUntil)
		for _, r := range u.streaks() {
			move(&r.local.last, &r.began, &r.answeredAt, &r.lockedAt, &r.lockedUntil, &r.replicatedAt)
			for gateway, failed := range r.remote {
				move(&failed.last)
				r.remote[gateway] = failed
			}
		}
	}
}
