package admission

import (
	"slices"

	"github.com/headgate/headgate/filter/ledgerproto"
)

// PendingClaim is a claim on one account's connections, with the connections that depend on its grant.
type PendingClaim struct {
	Claim ledgerproto.Claim

	set         *ConnectionSet
	unconfirmed []*Connection
}

// PrepareClaims returns a claim for each set that has changed, up to maxClaims.
func (r *Registry) PrepareClaims(maxClaims int, sharing bool) (claims []PendingClaim) {
	for _, s := range r.takeQueued(maxClaims) {
		claims = append(claims, s.claim(sharing))
	}
	return claims
}

func (s *ConnectionSet) claim(sharing bool) PendingClaim {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if !sharing {
		s.unconfirmed = nil
	}
	s.unconfirmed = slices.DeleteFunc(s.unconfirmed, func(c *Connection) bool {
		_, open := s.open[c]
		return !open
	})
	claim := ledgerproto.Claim{Counter: s.counter, Keep: uint32(len(s.open) - len(s.unconfirmed)), Ask: uint32(len(s.open)), Limit: uint32(s.limit)}
	return PendingClaim{claim, s, slices.Clone(s.unconfirmed)}
}

// Apply takes the ledger's grant, and has the newest connections close if it does not cover them.
func (p PendingClaim) Apply(grant ledgerproto.Grant) {
	p.set.confirm(len(p.unconfirmed), grant)
	for _, c := range p.unconfirmed[grant.Granted-p.Claim.Keep:] {
		c.overLimit.Store(true)
		c.Wake()
	}
}

// Retry has a later exchange claim the connections again.
func (p PendingClaim) Retry() { p.set.registry.queueClaim(p.set) }

func (s *ConnectionSet) confirm(decided int, grant ledgerproto.Grant) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.granted = int(grant.Granted)
	s.registry.setGroupCount(s.counter, int(grant.Granted)+int(grant.Others.Held))
	s.unconfirmed = slices.Delete(s.unconfirmed, 0, decided)
}

// ClaimAgain has the set's connections sent to a ledger that has lost this gateway's claims.
func (s *ConnectionSet) ClaimAgain() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.granted = 0
	if len(s.open) > 0 {
		s.registry.queueClaim(s)
	}
}
