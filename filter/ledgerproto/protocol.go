// Package ledgerproto has the messages that a gateway and its group's ledger exchange, and the timing that both assume.
// The ledger only adds up claims and passes entries on. The encoding and the I/O are in gateway/ledger.
package ledgerproto

import (
	"crypto/sha256"
	"encoding/binary"
	"time"

	"github.com/headgate/headgate/policy"
)

const (
	// Interval is the time between one gateway's exchanges.
	Interval = 250 * time.Millisecond
	// Lease is how long the ledger keeps the claims of a gateway that sends nothing. An empty ledger waits as long for every gateway to reach it.
	Lease = 4 * time.Second
	// GrantTimeout is how long a gateway uses its grants without a reply from the ledger.
	GrantTimeout = Lease / 2

	// ClaimsPerSecond bounds a whole group's claims, and so the ledger's load.
	ClaimsPerSecond = 40_000
	// MaxClaims is the most claims that one exchange may carry.
	MaxClaims = 1000
	// MinClaims is how many claims one exchange may carry however large the group is.
	MinClaims = 16
	// PageSize is the most entries that one exchange writes to a table, or reads from it.
	PageSize = 128
)

// Kind is what a counter counts.
type Kind byte

// The kinds of counter.
const (
	// QuotaShare counts shares of a quota, in units of 1/WholeQuota.
	QuotaShare Kind = 'q'
	// Connections counts connections. The ledger writes each change of such a sum to ConnectionTable.
	Connections Kind = 's'
)

// CounterID names a counter, of which gateways claim parts. It is the kind, and then a hash of what the counter is for.
type CounterID [16]byte

// NewCounterID gives the same ID for the same names on every gateway.
func NewCounterID(kind Kind, names ...string) CounterID {
	var text []byte
	for _, name := range names {
		text = append(binary.BigEndian.AppendUint32(text, uint32(len(name))), name...)
	}
	sum := sha256.Sum256(text)
	id := CounterID{byte(kind)}
	copy(id[1:], sum[:])
	return id
}

// Claim replaces the gateway's part of a counter. The ledger grants as much of Ask as fits under Limit beside the parts of the other
// gateways, and at least Keep. A claim whose Ask is zero removes the gateway's part.
type Claim struct {
	Counter          CounterID
	Keep, Ask, Limit uint32
	// Other gateways size their claims by Want and Saturated. A saturated gateway would use all of a quota that it could get.
	Want      uint32
	Saturated bool
}

// Grant answers a claim.
type Grant struct {
	Granted uint32
	Others  Sums
}

// Sums adds up several gateways' claims on one counter. Held is what they have been granted, and Holders is how many they are.
type Sums struct{ Held, Wanted, Saturated, Holders uint32 }

// possible reports whether gateways' claims can add up to these.
func (s Sums) possible(kind Kind) bool {
	if s.Holders >= policy.MaxGateways || s.Saturated > s.Holders {
		return false
	}
	return kind != QuotaShare || s.Held <= WholeQuota && s.Wanted <= s.Holders*WholeQuota
}

// Table is a keyed table whose updates every gateway reads. Each has its own bound, so a flood of entries in one evicts none from another.
type Table uint8

// The tables.
const (
	// ConnectionTable has each account's number of connections. The key is the counter's ID, and the body is the sum in four bytes.
	ConnectionTable Table = iota
	// UserTable and UnknownUserTable have the streaks of failed authentication of usernames that exist, and of those that do not.
	UserTable
	UnknownUserTable
	// AddressTable has the addresses that have authenticated with each username.
	AddressTable
	Tables = iota
)

// Entry replaces the entry that has the same key in its table. Only those of ConnectionTable are read with their key.
type Entry struct {
	Key, Body []byte
	// TTL is how long the ledger should keep the entry.
	TTL time.Duration
}

// Request is what a gateway sends in one exchange.
type Request struct {
	// Serial grows with each request, and Answered is the serial of the last one that was answered. The ledger rejects a request that arrives
	// after a later one. It resets itself if it has no record of an answer, as can happen after a failover or a restore from a snapshot.
	Serial, Answered int64

	Claims []Claim
	Writes [Tables][]Entry
	// After is how far the gateway has read each table.
	After [Tables]int64
}

// Reply is what the ledger returns in one exchange.
type Reply struct {
	// Now is the ledger's clock. Created is when it was last empty, and Joined when it last had none of this gateway's claims.
	Now, Created, Joined time.Time
	Gateways             int
	// Grants has one for each claim.
	Grants  []Grant
	Updates [Tables][]Entry
	// Read is the next request's After.
	Read [Tables]int64
}

// ValidFor reports whether a working ledger can have given this reply to the request. Applying any other could stop all traffic.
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

// GatewayID identifies a gateway within its group.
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
