package ledgerproto

import (
	"crypto/sha256"
	"encoding/binary"
	"time"

	"github.com/headgate/headgate/policy"
)

// This file is what a gateway and its group's ledger say to each other. The ledger only keeps sums and passes notices on.

const (
	// Interval is the time between one gateway's exchanges.
	Interval = 250 * time.Millisecond
	// Lease is how long the ledger keeps a silent gateway's claims. An empty ledger takes as long to hear from them all.
	Lease = 4 * time.Second
	// GrantTimeout is how long a gateway trusts its grants with no word from the ledger.
	GrantTimeout = Lease / 2

	// ClaimsPerSecond bounds a whole group's claims, and so the ledger's load.
	ClaimsPerSecond = 40_000
	// MaxClaims and MinClaims bound the room for claims in one exchange.
	MaxClaims = 1000
	MinClaims = 16
	// PageSize is the most notices that one exchange posts to a board, or reads from it.
	PageSize = 128
)

// Kind is what a tally counts.
type Kind byte

// The kinds of tally.
const (
	// QuotaShare counts shares of a quota, in units of 1/WholeQuota.
	QuotaShare Kind = 'q'
	// Connections counts connections. The ledger posts each change of its sum on ConnectionTable.
	Connections Kind = 's'
)

// CounterID names something that gateways claim parts of: its kind, then a hash of what it is for.
type CounterID [16]byte

// NewCounterID gives the same ID for the same names on every gateway.
func NewCounterID(kind Kind, names ...string) CounterID {
	var text []byte
	for _, name := range names {
		text = append(binary.BigEndian.AppendUint32(text, uint32(len(name))), name...)
	}
	tally, sum := CounterID{byte(kind)}, sha256.Sum256(text)
	copy(tally[1:], sum[:])
	return tally
}

// Claim replaces what the gateway holds of a tally. It is granted as much of Ask as fits under Limit beside what other
// gateways hold, and at least Keep. A claim that asks for nothing is withdrawn.
type Claim struct {
	Counter          CounterID
	Keep, Ask, Limit uint32
	// Want and Hungry are for the other gateways to size their claims by.
	Want      uint32
	Saturated bool
}

// Grant answers a claim.
type Grant struct {
	Granted uint32
	Others  Sums
}

// Sums adds up gateways' claims on one tally.
type Sums struct{ Held, Wanted, Saturated, Holders uint32 }

// possible reports whether gateways' claims can add up to these.
func (s Sums) possible(kind Kind) bool {
	if s.Holders >= policy.MaxGateways || s.Saturated > s.Holders {
		return false
	}
	return kind != QuotaShare || s.Held <= WholeQuota && s.Wanted <= s.Holders*WholeQuota
}

// Table is a table of notices that every gateway reads. Each is bounded by itself, so a flood of one kind displaces no other.
type Table uint8

// The boards.
const (
	// ConnectionTable has each account's connections. The key is the tally and the body the sum, in four bytes.
	ConnectionTable Table = iota
	// UserTable and UnknownUserTable have the runs of failed sign-ins of usernames that exist, and of those that do not.
	UserTable
	UnknownUserTable
	// AddressTable has the addresses that have signed in with each username.
	AddressTable
	Tables = iota
)

// Entry replaces the one with the same key on its board. Only those on ConnectionTable are read with their key.
type Entry struct {
	Key, Body []byte
	// TTL is how long it is worth keeping.
	TTL time.Duration
}

// Request is one exchange's question.
type Request struct {
	// Serial grows with each request, and Answered is that of the last one answered. A ledger refuses a request that a
	// later one has overtaken, and starts again if it has forgotten an answer, as a replica or a snapshot may have.
	Serial, Answered int64

	Claims []Claim
	Writes [Tables][]Entry
	// After is how far the gateway has read each board.
	After [Tables]int64
}

// Reply is one exchange's answer.
type Reply struct {
	// Now is the ledger's clock. Born is when it was last empty, and Joined when it last had none of this gateway's claims.
	Now, Created, Joined time.Time
	Gateways             int
	// Grants has one for each claim.
	Grants  []Grant
	Updates [Tables][]Entry
	// Read is the next request's After.
	Read [Tables]int64
}

// ValidFor reports whether a sound ledger can have given the reply. Believing any other could stop all traffic.
func (r *Reply) ValidFor(request *Request, now time.Time) bool {
	const century = 100 * 365 * 24 * time.Hour
	if r.Gateways < 1 || r.Gateways > policy.MaxGateways || len(r.Grants) != len(request.Claims) || r.Now.Sub(now).Abs() > century {
		return false
	}
	for i, grant := range r.Grants {
		if claim := request.Claims[i]; grant.Granted < claim.Keep || grant.Granted > claim.Ask || !grant.Others.possible(Kind(claim.Counter[0])) {
			return false
		}
	}
	return true
}

// GatewayID tells one gateway from the others of its group.
type GatewayID [8]byte

// WholeQuota is all of a quota, in the units that the ledger counts.
const WholeQuota = 1_000_000

// Status is what a gateway last learned from its ledger.
type Status struct {
	// Gateways is the size of the group.
	Gateways int
	// Sharing says that the ledger's grants apply. Otherwise each gateway keeps to its fair share of each limit.
	Sharing bool
}

// FairShare is one gateway's part of a limit that is divided equally.
func (s *Status) FairShare() float64 { return 1 / float64(s.Gateways) }
