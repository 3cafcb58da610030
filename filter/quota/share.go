package quota

import (
	"math"
	"time"

	"github.com/headgate/headgate/filter/ledgerproto"
)

const (
	// idleAfter is when a meter that nobody uses gives its share back.
	idleAfter = 10 * time.Second
	// calmRenewal is how often a claim is renewed while nobody is short. It is how a gateway learns that another is.
	calmRenewal = 2 * time.Second
	// busyShare is so much that a gateway which wants it may be in the way of a newcomer.
	busyShare = 0.25
	// maxLoan bounds the debt for time spent without a grant, which a broken ledger could make long.
	maxLoan = ledgerproto.Lease
	// maxLump bounds what a meter saves up for one request.
	maxLump = time.Second
)

// stake is one meter's part in its quota's tally. Only the pool's caller touches it.
type stake struct {
	meter *Bucket
	tally ledgerproto.CounterID
	demand
	seen, busy, claimed time.Time

	// granted is zero while the ledger backs none of the share that the meter runs at.
	granted, share float64
	others         ledgerproto.Sums
	// wanted is what the last claim said, and rank its successor's urgency.
	wanted, rank            float64
	hungry, denied, retired bool
	// loan is what the meter has used beyond its grant. It becomes a debt with the next grant that is enough.
	loan time.Duration
	// lump is what its last request cost.
	lump time.Duration
}

// enlist puts a meter that has come into use under its group's ledger, if there is one. The caller holds the mutex.
func (m *Bucket) enlist(now time.Time) {
	a := m.set
	m.used = true
	if m.enlisted || a.shares.status.Load() == nil {
		return
	}
	tally := ledgerproto.NewCounterID(ledgerproto.QuotaShare, a.subscription, a.user, m.Topic, m.Direction.String())
	if standing := a.shares.arrive(&stake{meter: m, tally: tally, seen: now, busy: now}); standing != nil {
		m.enlisted, m.spent, m.spilled = true, 0, false
		m.setPace(ungranted(standing), now)
		m.paidUntil = latest(m.paidUntil, m.pace.Load().reading) // what was saved elsewhere is not saved here too
	}
}

// discharge undoes enlist, and leaves the meter the whole rate. The caller holds the mutex.
func (m *Bucket) discharge(now time.Time) {
	m.enlisted = false
	m.setPace(pace{share: 1, burst: Burst}, now)
}

// observe brings the demand up to date.
func (s *stake) observe(sharing bool, now time.Time) {
	seen, p := s.readMeter(now)
	s.seen = now
	if sharing && s.share > s.granted {
		backed := time.Duration(s.granted * float64(seen.elapsed))
		s.loan = min(s.loan+max(0, min(seen.spent+seen.debt, p.part(seen.elapsed))-backed), maxLoan)
	}
	s.demand.observe(seen, s.share)
}

// readMeter takes what has happened since the last call.
func (s *stake) readMeter(now time.Time) (sighting, *pace) {
	m := s.meter
	m.mutex.Lock()
	defer m.mutex.Unlock()
	p := m.pace.Load()
	reading := p.clock(now)
	m.charge(0, reading)
	balance := m.paidUntil.Sub(reading)
	seen := sighting{elapsed: now.Sub(s.seen), spent: m.spent, debt: max(0, balance), short: !m.spilled && balance > -p.part(Burst)/2}
	s.lump = min(m.last.cost, maxLump)
	if s.granted < s.share { // it may save little or nothing, so some always spills
		seen.short = balance > 0
	}
	if m.used || balance > 0 {
		s.busy = now
	}
	m.used, m.spent, m.spilled = false, 0, false
	return seen, p
}

func (s *stake) idle() bool { return s.seen.Sub(s.busy) > idleAfter }

// urgency orders the claims that wait for room in an exchange. One below 1 is not due.
func (s *stake) urgency(now time.Time) float64 {
	if s.claimed.IsZero() {
		return math.MaxFloat64
	}
	overdue := float64(now.Sub(s.claimed)+ledgerproto.Interval/2) / float64(calmRenewal)
	switch ask, hungry := s.ask(s.others); {
	case s.denied, hungry != s.hungry, s.shortFor > 0 && ask > s.granted*headroom, ask < s.granted/2:
		return overdue * 32
	case hungry, s.others.Saturated > 0, s.wanted > busyShare:
		return overdue * float64(calmRenewal/ledgerproto.Interval)
	default:
		return overdue
	}
}

// claim gives up at once what it does not ask for, so that no two gateways ever run on the same share.
func (s *stake) claim(now time.Time) ledgerproto.Claim {
	if s.idle() {
		s.granted = 0
		return ledgerproto.Claim{Counter: s.tally}
	}
	ask, hungry := s.ask(s.others)
	claim := ledgerproto.Claim{Counter: s.tally, Ask: units(ask), Limit: ledgerproto.WholeQuota, Saturated: hungry}
	s.hungry = hungry
	if !hungry {
		claim.Want = units(min(s.want, ask))
	}
	s.wanted = fraction(claim.Want)
	if ask := fraction(claim.Ask); ask < s.granted {
		s.granted = ask
		s.run(s.grantedPace(), 0, now)
	}
	return claim
}

// settle takes up a grant. Too small a one means that other gateways have yet to make room, or that one has died with its
// share. The meter then goes on at no more than the fair share, as a loan.
func (s *stake) settle(claim ledgerproto.Claim, grant ledgerproto.Grant, fair float64, now time.Time) {
	s.granted, s.others = fraction(grant.Granted), grant.Others
	least := min(fraction(claim.Ask), fair)
	p := s.grantedPace()
	s.denied = s.granted < least/2
	if s.denied {
		p.share = least
		s.run(p, 0, now)
		return
	}
	s.run(p, s.loan, now)
	s.loan = 0
}

// grantedPace lets the meter save up for a request. With a small share it would otherwise be in debt after each, ask for
// more than it needs, and waste what other gateways could use.
func (s *stake) grantedPace() pace {
	return pace{share: s.granted, outlook: level(s.others), burst: time.Duration(s.granted*float64(Burst)) + s.lump}
}

// fallBack puts the meter on the fair share.
func (s *stake) fallBack(standing *ledgerproto.Status, now time.Time) {
	s.granted, s.loan, s.denied = 0, 0, false
	s.run(ungranted(standing), 0, now)
}

func (s *stake) run(p pace, debt time.Duration, now time.Time) {
	m := s.meter
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.setPace(p, now)
	s.share, m.paidUntil = p.share, m.paidUntil.Add(debt)
}

// retire takes the meter off the ledger's books, unless it has come back into use, and reports whether it did.
func (s *stake) retire(now time.Time) bool {
	m := s.meter
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if !m.used {
		m.discharge(now)
	}
	return !m.enlisted
}

func (s *stake) dismiss(now time.Time) {
	m := s.meter
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.discharge(now)
}

func latest(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
