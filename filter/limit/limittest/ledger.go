// Package limittest runs a whole group's limits in simulated time, against a real ledger or a model of one.
package limittest

import (
	"encoding/binary"
	"slices"
	"time"

	"github.com/headgate/headgate/filter/ledgerproto"
)

// Ledger is what gateways exchange with. One that keeps its own time ignores now.
type Ledger interface {
	Exchange(id ledgerproto.GatewayID, request *ledgerproto.Request, now time.Time) (*ledgerproto.Reply, error)
}

// Model is a ledger in memory, with no bounds. The zero value is empty.
type Model struct {
	// Ahead is how far its clock is from the gateways'.
	Ahead time.Duration

	born    time.Time
	members map[ledgerproto.GatewayID]*member
	sums    map[ledgerproto.CounterID]ledgerproto.Sums
	boards  [ledgerproto.Tables]board
}

type member struct {
	joined, ends time.Time
	serial       int64
	claims       map[ledgerproto.CounterID]ledgerproto.Sums
}

// board keeps every notice ever posted, and which of them is each key's last.
type board struct {
	notices []ledgerproto.Entry
	last    map[string]int
}

// Exchange implements [Ledger].
func (m *Model) Exchange(id ledgerproto.GatewayID, request *ledgerproto.Request, now time.Time) (*ledgerproto.Reply, error) {
	now = now.Add(m.Ahead)
	m.sweep(now)
	if own := m.members[id]; len(m.members) == 0 || own != nil && own.serial < request.Answered {
		m.boards[ledgerproto.ConnectionTable] = board{}
		m.born, m.members, m.sums = now, map[ledgerproto.GatewayID]*member{}, map[ledgerproto.CounterID]ledgerproto.Sums{}
	}
	if m.members[id] == nil {
		m.members[id] = &member{joined: now, claims: map[ledgerproto.CounterID]ledgerproto.Sums{}}
	}
	own := m.members[id]
	own.ends, own.serial = now.Add(ledgerproto.Lease), request.Serial
	reply := &ledgerproto.Reply{Now: now, Created: m.born, Joined: own.joined, Gateways: len(m.members), Grants: make([]ledgerproto.Grant, len(request.Claims))}
	for i, claim := range request.Claims {
		reply.Grants[i] = m.draw(own, claim)
	}
	for i := range m.boards {
		m.boards[i].post(request.Writes[i]...)
		reply.Updates[i], reply.Read[i] = m.boards[i].read(request.After[i])
	}
	return reply, nil
}

// Entries lists what a board holds.
func (m *Model) Entries(of ledgerproto.Table) (notices []ledgerproto.Entry) {
	for _, i := range m.boards[of].last {
		notices = append(notices, m.boards[of].notices[i])
	}
	return notices
}

// Counters counts those on which a gateway has a claim.
func (m *Model) Counters() int { return len(m.sums) }

func (m *Model) sweep(now time.Time) {
	for id, dead := range m.members {
		if !dead.ends.After(now) {
			for tally := range dead.claims {
				m.draw(dead, ledgerproto.Claim{Counter: tally})
			}
			delete(m.members, id)
		}
	}
}

func (m *Model) draw(own *member, claim ledgerproto.Claim) ledgerproto.Grant {
	sum, before := m.sums[claim.Counter], own.claims[claim.Counter]
	others := ledgerproto.Sums{Held: sum.Held - before.Held, Wanted: sum.Wanted - before.Wanted, Saturated: sum.Saturated - before.Saturated, Holders: sum.Holders - before.Holders}
	var after ledgerproto.Sums
	delete(own.claims, claim.Counter)
	if claim.Ask > 0 {
		after = ledgerproto.Sums{Held: max(claim.Keep, min(claim.Ask, claim.Limit-min(claim.Limit, others.Held))), Wanted: claim.Want, Holders: 1}
		if claim.Saturated {
			after.Saturated = 1
		}
		own.claims[claim.Counter] = after
	}
	sum = ledgerproto.Sums{Held: others.Held + after.Held, Wanted: others.Wanted + after.Wanted, Saturated: others.Saturated + after.Saturated, Holders: others.Holders + after.Holders}
	m.sums[claim.Counter] = sum
	if sum.Holders == 0 {
		delete(m.sums, claim.Counter)
	}
	if after != before && ledgerproto.Kind(claim.Counter[0]) == ledgerproto.Connections {
		m.boards[ledgerproto.ConnectionTable].post(ledgerproto.Entry{Key: slices.Clone(claim.Counter[:]), Body: binary.BigEndian.AppendUint32(nil, sum.Held)})
	}
	return ledgerproto.Grant{Granted: after.Held, Others: others}
}

func (b *board) post(notices ...ledgerproto.Entry) {
	if b.last == nil {
		b.last = map[string]int{}
	}
	for _, notice := range notices {
		b.last[string(notice.Key)], b.notices = len(b.notices), append(b.notices, notice)
	}
}

func (b *board) read(after int64) (news []ledgerproto.Entry, read int64) {
	for read = after; read < int64(len(b.notices)) && len(news) < ledgerproto.PageSize; read++ {
		if notice := b.notices[read]; b.last[string(notice.Key)] == int(read) {
			news = append(news, notice)
		}
	}
	return news, read
}
