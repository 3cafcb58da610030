package lockout

import (
	"crypto/sha256"
	"iter"
	"time"

	"github.com/headgate/headgate/filter/clientip"
	"github.com/headgate/headgate/filter/lru"
	"github.com/headgate/headgate/policy"
)

// digest is the hash of a username. What a client sends as a username may be a password in the wrong field, so the text never goes to the ledger.
type digest [16]byte

func digestOf(username string) digest {
	sum := sha256.Sum256([]byte(truncate(username)))
	return digest(sum[:])
}

func truncate(username string) string { return username[:min(len(username), policy.MaxUsername+1)] }

// user is the record of one username.
type user struct {
	// name is empty if the username does not exist, or only other gateways have seen it.
	name             string
	unknownAddresses streak
	knownAddresses   *lru.Table[clientip.Address, *streak]
	// unlockedAt is when an operator last unlocked the username. That must be kept until keepUnlockUntil, to outlast the locks that it ended.
	unlockedAt, keepUnlockUntil time.Time
}

// streakAt returns nil for an address that has never authenticated with the username.
func (u *user) streakAt(address clientip.Address) *streak {
	if u.knownAddresses == nil {
		return nil
	}
	own, _ := u.knownAddresses.Get(address)
	return own
}

// addKnown gives an address a streak of its own.
func (u *user) addKnown(address clientip.Address) *streak {
	if u.knownAddresses == nil {
		u.knownAddresses = lru.New[clientip.Address, *streak](MaxKnownAddresses)
	}
	s := lru.EntryOf(u.knownAddresses, address)
	s.begin(u.unlockedAt)
	return s
}

// streaks yields the streak of the unknown addresses, with the zero address, and then that of each known address.
func (u *user) streaks() iter.Seq2[clientip.Address, *streak] {
	return func(yield func(clientip.Address, *streak) bool) {
		if !yield(clientip.Address{}, &u.unknownAddresses) || u.knownAddresses == nil {
			return
		}
		for _, address := range u.knownAddresses.Keys() {
			if s, _ := u.knownAddresses.Peek(address); !yield(address, s) {
				return
			}
		}
	}
}

// unlock clears all known failures and locks, even those that another gateway has timestamped a little in the future.
func (u *user) unlock(now time.Time) {
	for _, s := range u.streaks() {
		now = latest(now, latest(s.lockedAt, s.failures().last))
	}
	u.applyUnlock(latest(now, u.unlockedAt))
}

func (u *user) applyUnlock(at time.Time) {
	u.unlockedAt = at
	u.keepUnlockUntil = latest(u.keepUnlockUntil, at.Add(entryTTL))
	for _, s := range u.streaks() {
		u.keepUnlockUntil = latest(u.keepUnlockUntil, s.lockedUntil)
		s.clearUntil(at)
	}
}

// Forget drops the records of all usernames but these, once their failures and locks have expired.
func (t *Tracker) Forget(usernames []string, now time.Time) {
	kept := make(map[digest]bool, len(usernames))
	for _, name := range usernames {
		kept[digestOf(name)] = true
	}
	t.mutex.Lock()
	defer t.mutex.Unlock()
	for _, name := range t.users.Keys() {
		if u, _ := t.users.Peek(name); !kept[name] && !u.hasActiveStreak(t.ledgerTime(now)) {
			t.users.Remove(name)
		}
	}
}

func (u *user) hasActiveStreak(now time.Time) bool {
	for _, s := range u.streaks() {
		if u.expiresAt(s).After(now) {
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
