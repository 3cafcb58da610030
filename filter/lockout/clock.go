package lockout

import "time"

const (
	// An exchange that is faster than quickExchange measures the ledger's clock well enough to correct an earlier reading.
	quickExchange = 50 * time.Millisecond
	// clockJump is more than the error of any reading, so a larger difference means that the ledger's clock has jumped.
	clockJump = 2 * time.Second
)

// ledgerTime converts a local time to the ledger's clock, by which streaks are kept. The caller holds the mutex.
func (t *Tracker) ledgerTime(now time.Time) time.Time {
	if t.epoch.IsZero() {
		return now
	}
	return t.ledgerEpoch.Add(now.Sub(t.epoch))
}

// setClock takes a reading from an exchange. If the clock has jumped, as when the ledger has moved to another machine, all streaks
// move with it. Otherwise a jump ahead would end every lock, and a jump back would lock out every client that had failed once.
func (t *Tracker) setClock(reading, sent, now time.Time, newLedger bool) {
	took := now.Sub(sent)
	at := sent.Add(took / 2)
	if jump := reading.Sub(t.ledgerTime(at)); jump.Abs() > clockJump+took/2 {
		t.shift(jump)
	} else if !newLedger && took >= quickExchange {
		return
	}
	t.epoch, t.ledgerEpoch = at, reading
}

func (t *Tracker) shift(by time.Duration) {
	move := func(times ...*time.Time) {
		for _, when := range times {
			if !when.IsZero() {
				*when = when.Add(by)
			}
		}
	}
	move(&t.firstReplyAt)
	for _, u := range append(t.users.Values(), t.unknownUsers.Values()...) {
		move(&u.unlockedAt, &u.keepUnlockUntil)
		for _, s := range u.streaks() {
			move(&s.local.last, &s.began, &s.answeredAt, &s.lockedAt, &s.lockedUntil, &s.replicatedAt)
			for gateway, failed := range s.remote {
				move(&failed.last)
				s.remote[gateway] = failed
			}
		}
	}
}
