package limit

import (
	"crypto/sha256"
	"iter"
	"time"

	"github.com/headgate/headgate/policy"
)

// digest stands for a username. What a client sends as one may be a password in the wrong field, so it is never shared.
type digest [16]byte

func digestOf(username string) digest {
	sum := sha256.Sum256([]byte(clip(username)))
	return digest(sum[:])
}

func clip(username string) string { return username[:min(len(username), policy.MaxUsername+1)] }

// user is one username's runs of failures.
type user struct {
	// name is empty if the username does not exist, or only other gateways have seen it.
	name      string
	strangers run
	known     *table[Address, *run]
	// unlocked is the last time that an operator did so. Word of it must outlast the locks that it lifted.
	unlocked, liftedUntil time.Time
}

// own returns nil for an address that has never signed in with the username.
func (u *user) own(address Address) *run {
	if u.known == nil {
		return nil
	}
	own, _ := u.known.Get(address)
	return own
}

// admit gives an address a run of its own.
func (u *user) admit(address Address) *run {
	if u.known == nil {
		u.known = newTable[Address, *run](MaxKnownAddresses)
	}
	r := entryOf(u.known, address)
	r.begin(u.unlocked)
	return r
}

// runs yields the strangers' run with no address, and then the others.
func (u *user) runs() iter.Seq2[Address, *run] {
	return func(yield func(Address, *run) bool) {
		if !yield(Address{}, &u.strangers) || u.known == nil {
			return
		}
		for _, address := range u.known.Keys() {
			if r, _ := u.known.Peek(address); !yield(address, r) {
				return
			}
		}
	}
}

// unlock lifts all that is known, though another gateway's clock may have been a little ahead.
func (u *user) unlock(now time.Time) {
	for _, r := range u.runs() {
		now = latest(now, latest(r.lockedAt, r.failures().last))
	}
	u.lift(latest(now, u.unlocked))
}

func (u *user) lift(at time.Time) {
	u.unlocked, u.liftedUntil = at, latest(u.liftedUntil, at.Add(noticeLife))
	for _, r := range u.runs() {
		u.liftedUntil = latest(u.liftedUntil, r.lockedUntil)
		r.lift(at)
	}
}
