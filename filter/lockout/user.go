package lockout

import (
	"crypto/sha256"
	"iter"
	"time"

	"github.com/headgate/headgate/filter/clientip"
	"github.com/headgate/headgate/filter/lru"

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
	known     *lru.Table[clientip.Address, *run]
	// unlocked is the last time that an operator did so. Word of it must outlast the locks that it lifted.
	unlocked, liftedUntil time.Time
}

// own returns nil for an address that has never signed in with the username.
func (u *user) own(address clientip.Address) *run {
	if u.known == nil {
		return nil
	}
	own, _ := u.known.Get(address)
	return own
}

// admit gives an address a run of its own.
func (u *user) admit(address clientip.Address) *run {
	if u.known == nil {
		u.known = lru.New[clientip.Address, *run](MaxKnownAddresses)
	}
	r := lru.EntryOf(u.known, address)
	r.begin(u.unlocked)
	return r
}

// runs yields the strangers' run with no address, and then the others.
func (u *user) runs() iter.Seq2[clientip.Address, *run] {
	return func(yield func(clientip.Address, *run) bool) {
		if !yield(clientip.Address{}, &u.strangers) || u.known == nil {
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

// Forget drops what is remembered of usernames other than these, once their failures and locks no longer count.
func (s *Tracker) Forget(usernames []string, now time.Time) {
	kept := make(map[digest]bool, len(usernames))
	for _, name := range usernames {
		kept[digestOf(name)] = true
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for _, name := range s.users.Keys() {
		if u, _ := s.users.Peek(name); !kept[name] && !u.matters(s.clock(now)) {
			s.users.Remove(name)
		}
	}
}

func (u *user) matters(now time.Time) bool {
	for _, r := range u.runs() {
		if u.mattersUntil(r).After(now) {
			return true
		}
	}
	return false
}

func latest(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
