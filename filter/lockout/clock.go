package lockout

import "time"

const (
	// quickExchange is one that says enough about the ledger's clock to correct an earlier reading.
	quickExchange = 50 * time.Millisecond
	// clockJump is more than a reading can have been wrong by.
	clockJump = 2 * time.Second
)

// clock returns the ledger's time, in which runs are kept. The caller holds the mutex.
func (s *Tracker) clock(now time.Time) time.Time {
	if s.epoch.IsZero() {
		return now
	}
	return s.ledgerEpoch.Add(now.Sub(s.epoch))
}

// setClock takes a reading from an exchange. If the clock has jumped, as when the ledger is on another machine, all runs
// move with it: otherwise a jump ahead would lift every lock, and one back would shut out whoever had failed once.
func (s *Tracker) setClock(reading, sent, now time.Time, reborn bool) {
	took := now.Sub(sent)
	at := sent.Add(took / 2)
	if jump := reading.Sub(s.clock(at)); jump.Abs() > clockJump+took/2 {
		s.shift(jump)
	} else if !reborn && took >= quickExchange {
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
	move(&s.met)
	for _, u := range append(s.users.Values(), s.nobodies.Values()...) {
		move(&u.unlocked, &u.liftedUntil)
		for _, r := range u.runs() {
			move(&r.own.last, &r.began, &r.answeredAt, &r.lockedAt, &r.lockedUntil, &r.told)
			for gateway, failed := range r.elsewhere {
				move(&failed.last)
				r.elsewhere[gateway] = failed
			}
		}
	}
}
