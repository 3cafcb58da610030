// Package limittest runs a whole group's limits in simulated time, against a real ledger or a model of one.
package limittest

import (
	"encoding/binary"
	"slices"
	"time"

	"github.com/headgate/headgate/filter/ledgerproto"
)

// Ledger answers gateways' requests. One that has its own clock ignores now.
type Ledger interface {
	Exchange(id ledgerproto.GatewayID, request *ledgerproto.Request, now time.Time) (*ledgerproto.Reply, error)
}

// Model is a ledger in memory, with no bounds. The zero value is empty.
type Model struct {
	// Ahead is how far its clock is from the gateways'.
	Ahead time.Duration

	created time.Time
	members map[ledgerproto.GatewayID]*member
	sums    map[ledgerproto.CounterID]ledgerproto.Sums
	tables  [ledgerproto.Tables]table
}

type member struct {
	joined, leaseEnd time.Time
	serial           int64
	claims           map[ledgerproto.CounterID]ledgerproto.Sums
}

// table keeps every entry ever written, and which of them is the last for each key.
type table struct {
	entries []ledgerproto.Entry
	last    map[string]int
}

// Exchange implements [Ledger].
func (m *Model) Exchange(id ledgerproto.GatewayID, request *ledgerproto.Request, now time.Time) (*ledgerproto.Reply, error) {
	now = now.Add(m.Ahead)
	m.sweep(now)
	if own := m.members[id]; len(m.members) == 0 || own != nil && own.serial < request.Answered {
		m.tables[ledgerproto.ConnectionTable] = table{}
		m.created = now
		m.members, m.sums = map[ledgerproto.GatewayID]*member{}, map[ledgerproto.CounterID]ledgerproto.Sums{}
	}
	if m.members[id] == nil {
		m.members[id] = &member{joined: now, claims: map[ledgerproto.CounterID]ledgerproto.Sums{}}
	}
	own := m.members[id]
	own.leaseEnd = now.Add(ledgerproto.Lease)
	own.serial = request.Serial
	reply := &ledgerproto.Reply{Now: now, Created: m.created, Joined: own.joined, Gateways: len(m.members), Grants: make([]ledgerproto.Grant, len(request.Claims))}
	for i, claim := range request.Claims {
		reply.Grants[i] = m.applyClaim(own, claim)
	}
	for i := range m.tables {
		m.tables[i].write(request.Writes[i]...)
		reply.Updates[i], reply.Read[i] = m.tables[i].read(request.After[i])
	}
	return reply, nil
}

// Entries lists what a table holds.
func (m *Model) Entries(of ledgerproto.Table) (entries []ledgerproto.Entry) {
	for _, i := range m.tables[of].last {
		entries = append(entries, m.tables[of].entries[i])
	}
	return entries
}

// Counters counts those on which a gateway has a claim.
func (m *Model) Counters() int { return len(m.sums) }

func (m *Model) sweep(now time.Time) {
	for id, dead := range m.members {
		if !dead.leaseEnd.After(now) {
			for counter := range dead.claims {
				m.applyClaim(dead, ledgerproto.Claim{Counter: counter})
			}
			delete(m.members, id)
		}
	}
}

func (m *Model) applyClaim(own *member, claim ledgerproto.Claim) ledgerproto.Grant {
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
		m.tables[ledgerproto.ConnectionTable].write(ledgerproto.Entry{Key: slices.Clone(claim.Counter[:]), Body: binary.BigEndian.AppendUint32(nil, sum.Held)})
	}
	return ledgerproto.Grant{Granted: after.Held, Others: others}
}

func (b *table) write(entries ...ledgerproto.Entry) {
	if b.last == nil {
		b.last = map[string]int{}
	}
	for _, entry := range entries {
		b.last[string(entry.Key)] = len(b.entries)
		b.entries = append(b.entries, entry)
	}
}

func (b *table) read(after int64) (updates []ledgerproto.Entry, read int64) {
	for read = after; read < int64(len(b.entries)) && len(updates) < ledgerproto.PageSize; read++ {
		if entry := b.entries[read]; b.last[string(entry.Key)] == int(read) {
			updates = append(updates, entry)
		}
	}
	return updates, read
}
