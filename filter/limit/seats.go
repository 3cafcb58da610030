package limit

import (
	"encoding/binary"
	"slices"

	"github.com/headgate/headgate/policy"
)

// seating is an account's part in the tally of its connections. The account's mutex guards it.
//
// A connection is let in on what the gateway has last heard. If another gateway has given the last seat away meanwhile,
// the ledger says so within an exchange, and the newest connections are closed.
type seating struct {
	tally Tally
	// posted is how many of the tally's seats are this gateway's.
	posted int
	// unconfirmed are the seats that the ledger has yet to grant, oldest first, and limit the last one's.
	unconfirmed []*Seat
	limit       int
}

// seatClaim is a claim, with the seats that wait for its answer.
type seatClaim struct {
	account *Account
	waiting []*Seat
}

// hasRoom reports whether the group's limit leaves a seat for one more. The caller holds the mutex.
func (a *Account) hasRoom(limit int) bool {
	switch standing := a.pool.standing.Load(); {
	case standing == nil || limit == policy.Unlimited:
		return len(a.seats) < limit
	case standing.sharing:
		room := len(a.seats)+max(0, a.pool.seatsTaken(a.seating.tally)-a.seating.posted) < limit
		if !room && len(a.seats) < limit {
			a.pool.reseat(a) // the answer brings the count, should a notice have been missed
		}
		return room
	default:
		return len(a.seats) < min(limit, max(1, limit/standing.gateways))
	}
}

// noteSat has the ledger told of a new seat. The caller holds the mutex.
func (a *Account) noteSat(seat *Seat, limit int) {
	if standing := a.pool.standing.Load(); standing != nil && standing.sharing && limit != policy.Unlimited {
		a.seating.unconfirmed, a.seating.limit = append(a.seating.unconfirmed, seat), limit
	}
	a.pool.reseat(a)
}

func (a *Account) claimSeats(sharing bool) (Claim, seatClaim) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	s := &a.seating
	if !sharing {
		s.unconfirmed = nil
	}
	s.unconfirmed = slices.DeleteFunc(s.unconfirmed, func(seat *Seat) bool {
		_, seated := a.seats[seat]
		return !seated
	})
	claim := Claim{Tally: s.tally, Keep: uint32(len(a.seats) - len(s.unconfirmed)), Ask: uint32(len(a.seats)), Limit: uint32(s.limit)}
	return claim, seatClaim{a, slices.Clone(s.unconfirmed)}
}

func (c seatClaim) settle(claim Claim, grant Grant) {
	c.confirm(claim, grant)
	for _, seat := range c.waiting[grant.Granted-claim.Keep:] {
		seat.ousted.Store(true)
		seat.Wake()
	}
}

func (c seatClaim) confirm(claim Claim, grant Grant) {
	a := c.account
	a.mutex.Lock()
	defer a.mutex.Unlock()
	a.seating.posted = int(grant.Granted)
	a.pool.noteSeats(claim.Tally, int(grant.Granted)+int(grant.Others.Held))
	a.seating.unconfirmed = slices.Delete(a.seating.unconfirmed, 0, len(c.waiting))
}

// repostSeats has a ledger that has lost them told of them again.
func (a *Account) repostSeats() {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	a.seating.posted = 0
	if len(a.seats) > 0 {
		a.pool.reseat(a)
	}
}

// Ousted reports whether the seat has turned out to be one more than the group's limit.
func (s *Seat) Ousted() bool { return s != nil && s.ousted.Load() }

// reseat has the next exchange claim an account's seats.
func (p *Pool) reseat(a *Account) {
	if p.standing.Load() != nil {
		p.mutex.Lock()
		defer p.mutex.Unlock()
		p.reseated.push(a)
	}
}

func (p *Pool) takeReseated(most int) []*Account {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return p.reseated.pop(most)
}

func (p *Pool) forgetSeats() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.seats.Purge()
}

func (p *Pool) seatsTaken(tally Tally) int {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	taken, _ := p.seats.Get(tally)
	return taken
}

func (p *Pool) noteSeats(tally Tally, taken int) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if taken == 0 {
		p.seats.Remove(tally)
	} else {
		p.seats.Add(tally, taken)
	}
}

func (p *Pool) hearSeats(notices []Notice) {
	for _, n := range notices {
		if len(n.Key) == len(Tally{}) && len(n.Body) == 4 {
			p.noteSeats(Tally(n.Key), int(binary.BigEndian.Uint32(n.Body)))
		}
	}
}
