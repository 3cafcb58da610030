package lockout

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/headgate/headgate/filter/ledgerproto"
)

// Lock is a locked username. It applies to unknown addresses, and to the known addresses whose attempts failed.
type Lock struct {
	Username string
	Until    time.Time
}

// SetUsernames says which usernames exist, so that Locks can list those that other gateways have locked, and those that were
// locked while they were suspended or not configured yet.
func (s *Tracker) SetUsernames(usernames []string) {
	names := make(map[digest]string, len(usernames))
	for _, name := range usernames {
		names[digestOf(name)] = name
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.names = names
}

// Locks lists the locks on usernames that exist, in order of name.
func (s *Tracker) Locks(now time.Time) (locks []Lock) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	add := func(name string, u *user) {
		if left := u.unknownAddresses.lockedUntil.Sub(s.ledgerTime(now)); name != "" && left > 0 {
			locks = append(locks, Lock{name, now.Add(left)})
		}
	}
	for _, key := range s.users.Keys() {
		u, _ := s.users.Peek(key)
		add(cmp.Or(u.name, s.names[key]), u)
	}
	for key, name := range s.names {
		if u, found := s.unknownUsers.Peek(key); found {
			add(name, u)
		}
	}
	slices.SortFunc(locks, func(a, b Lock) int { return strings.Compare(a.Username, b.Username) })
	return locks
}

// Unlock clears the failures of a username that exists, at every address, and reports whether it was locked.
func (s *Tracker) Unlock(username string, now time.Time) (wasLocked bool) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	name := digestOf(username)
	now = s.ledgerTime(now)
	u := s.findOrAdd(name, true)
	wasLocked = now.Before(u.unknownAddresses.lockedUntil)
	u.unlock(now)
	s.queueWrite(ledgerproto.UserTable, StreakKey{user: name})
	return wasLocked
}
