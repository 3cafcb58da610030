// Package limittest runs a whole group's limits in simulated time, against a real ledger or a model of one.
package limittest

import (
	"encoding/binary"
	"slices"
	"time"

	"github.com/headgate/headgate/filter/limit"
)

// Ledger is what gateways exchange with. One that keeps its own time ignores now.
type Ledger interface {
	Exchange(id limit.GatewayID, request *limit.Request, now time.Time) (*limit.Reply, error)
}

// Model is a ledger in memory, with no bounds. The zero value is empty.
type Model struct {
	// Ahead is how far its clock is from the gateways'.
	Ahead time.Duration

	born    time.Time
	members map[limit.GatewayID]*member
	sums    map[limit.Tally]limit.Sums
	boards  [limit.Boards]board
}

type member struct {
	joined, ends time.Time
	serial       int64
	claims       map[limit.Tally]limit.Sums
}

// board keeps every notice ever posted, and which of them is each key's last.
type board struct {
	notices []limit.Notice
	last    map[string]int
}

// Exchange implements [Ledger].
func (m *Model) Exchange(id limit.GatewayID, request *limit.Request, now time.Time) (*limit.Reply, error) {
	now = now.Add(m.Ahead)
	m.sweep(now)
	if own := m.members[id]; len(m.members) == 0 || own != nil && own.serial < request.Answered {
		m.boards[limit.SeatBoard] = board{}
		m.born, m.members, m.sums = now, map[limit.GatewayID]*member{}, map[limit.Tally]limit.Sums{}
	}
	if m.members[id] == nil {
		m.members[id] = &member{joined: now, claims: map[limit.Tally]limit.Sums{}}
	}
	own := m.members[id]
	own.ends, own.serial = now.Add(limit.Lease), request.Serial
	reply := &limit.Reply{Now: now, Born: m.born, Joined: own.joined, Gateways: len(m.members), Grants: make([]limit.Grant, len(request.Claims))}
	for i, claim := range request.Claims {
		reply.Grants[i] = m.draw(own, claim)
	}
	for i := range m.boards {
		m.boards[i].post(request.Posts[i]...)
		reply.News[i], reply.Read[i] = m.boards[i].read(request.After[i])
	}
	return reply, nil
}

// Notices lists what a board holds.
func (m *Model) Notices(of limit.Board) (notices []limit.Notice) {
	for _, i := range m.boards[of].last {
		notices = append(notices, m.boards[of].notices[i])
	}
	return notices
}

// Tallies counts those on which a gateway has a claim.
func (m *Model) Tallies() int { return len(m.sums) }

func (m *Model) sweep(now time.Time) {
	for id, dead := range m.members {
		if !dead.ends.After(now) {
			for tally := range dead.claims {
				m.draw(dead, limit.Claim{Tally: tally})
			}
			delete(m.members, id)
		}
	}
}

func (m *Model) draw(own *member, claim limit.Claim) limit.Grant {
	sum, before := m.sums[claim.Tally], own.claims[claim.Tally]
	others := limit.Sums{Held: sum.Held - before.Held, Wanted: sum.Wanted - before.Wanted, Hungry: sum.Hungry - before.Hungry, Holders: sum.Holders - before.Holders}
	var after limit.Sums
	delete(own.claims, claim.Tally)
	if claim.Ask > 0 {
		after = limit.Sums{Held: max(claim.Keep, min(claim.Ask, claim.Limit-min(claim.Limit, others.Held))), Wanted: claim.Want, Holders: 1}
		if claim.Hungry {
			after.Hungry = 1
		}
		own.claims[claim.Tally] = after
	}
	sum = limit.Sums{Held: others.Held + after.Held, Wanted: others.Wanted + after.Wanted, Hungry: others.Hungry + after.Hungry, Holders: others.Holders + after.Holders}
	m.sums[claim.Tally] = sum
	if sum.Holders == 0 {
		delete(m.sums, claim.Tally)
	}
	if after != before && limit.Kind(claim.Tally[0]) == limit.Seats {
		m.boards[limit.SeatBoard].post(limit.Notice{Key: slices.Clone(claim.Tally[:]), Body: binary.BigEndian.AppendUint32(nil, sum.Held)})
	}
	return limit.Grant{Granted: after.Held, Others: others}
}

func (b *board) post(notices ...limit.Notice) {
	if b.last == nil {
		b.last = map[string]int{}
	}
	for _, notice := range notices {
		b.last[string(notice.Key)], b.notices = len(b.notices), append(b.notices, notice)
	}
}

func (b *board) read(after int64) (news []limit.Notice, read int64) {
	for read = after; read < int64(len(b.notices)) && len(news) < limit.Page; read++ {
		if notice := b.notices[read]; b.last[string(notice.Key)] == int(read) {
			news = append(news, notice)
		}
	}
	return news, read
}
