package quota

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/headgate/headgate/filter/ledgerproto"
)

// Shares keeps a gateway's share of each quota that it divides with the rest of its group through the ledger.
// Only the goroutine that talks to the ledger calls its methods, except for NewBucketSet.
type Shares struct {
	// status holds nil while the group has no ledger.
	status *atomic.Pointer[ledgerproto.Status]

	// The mutex guards added, to which connections append. No other mutex is taken under it.
	mutex sync.Mutex
	added []*share

	active []*share
}

// NewShares returns shares that follow the given status of the ledger.
func NewShares(status *atomic.Pointer[ledgerproto.Status]) *Shares { return &Shares{status: status} }

// add adds a share, unless the group has no ledger. Any later change to the status that it returns will reach the share.
func (all *Shares) add(s *share) *ledgerproto.Status {
	all.mutex.Lock()
	defer all.mutex.Unlock()
	status := all.status.Load()
	if status != nil {
		s.current = status.FairShare()
		all.added = append(all.added, s)
	}
	return status
}

func (all *Shares) activateAdded() {
	all.mutex.Lock()
	defer all.mutex.Unlock()
	all.active = append(all.active, all.added...)
	all.added = nil
}

// StatusChanged has every share claimed again if grants now apply, and otherwise puts every bucket on the fair share.
func (all *Shares) StatusChanged(status *ledgerproto.Status, now time.Time) {
	all.activateAdded()
	for _, s := range all.active {
		if status.Sharing {
			s.claimedAt = time.Time{}
		} else {
			s.fallBack(status, now)
		}
	}
}

// Reset drops every grant and has every share claimed again, for a ledger that has lost this gateway's claims.
func (all *Shares) Reset(status *ledgerproto.Status, now time.Time) {
	for _, s := range all.active {
		s.fallBack(status, now)
		s.claimedAt = time.Time{}
	}
}

// Close gives every bucket its whole quota again. The status must be nil by then.
func (all *Shares) Close(now time.Time) {
	all.activateAdded()
	for _, s := range all.active {
		s.release(now)
	}
	all.active = nil
}

// PendingClaims are the claims on quotas in one request to the ledger.
type PendingClaims struct {
	Claims []ledgerproto.Claim
	shares []*share // one for each claim
}

// PrepareClaims samples every bucket in use, and returns the most urgent of the claims that are due.
func (all *Shares) PrepareClaims(maxClaims int, sharing bool, now time.Time) PendingClaims {
	pending := PendingClaims{shares: all.due(maxClaims, sharing, now)}
	for _, s := range pending.shares {
		claim := s.prepareClaim(now)
		if !sharing { // the claim only records what is in use, so that no other gateway is granted that too
			claim.Ask = min(claim.Ask, units(s.current))
		}
		pending.Claims = append(pending.Claims, claim)
	}
	return pending
}

func (all *Shares) due(maxClaims int, sharing bool, now time.Time) []*share {
	all.activateAdded()
	var due []*share
	for _, s := range all.active {
		s.updateDemand(sharing, now)
		s.priority = s.urgency(now)
		if s.priority >= 1 {
			due = append(due, s)
		}
	}
	if len(due) > maxClaims {
		slices.SortFunc(due, func(a, b *share) int { return cmp.Compare(b.priority, a.priority) })
	}
	return due[:min(len(due), maxClaims)]
}

// ApplyGrants takes the ledger's grant for each pending claim.
func (all *Shares) ApplyGrants(pending PendingClaims, grants []ledgerproto.Grant, status *ledgerproto.Status, now time.Time) {
	for i, s := range pending.shares {
		s.claimedAt = now
		switch {
		case pending.Claims[i].Ask == 0:
			s.released = s.releaseIfUnused(now)
			if !s.released {
				s.claimedAt = time.Time{}
			}
		case status.Sharing:
			s.applyGrant(pending.Claims[i], grants[i], status.FairShare(), now)
		default:
			s.others = grants[i].Others
		}
	}
	all.active = slices.DeleteFunc(all.active, func(s *share) bool { return s.released })
}
