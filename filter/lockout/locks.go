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
func (t *Tracker) SetUsernames(usernames []string) {
	names := make(map[digest]string, len(usernames))
	for _, name := range usernames {
		names[digestOf(name)] = name
	}
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.names = names
}

// Locks lists the locks on usernames that exist, in order of name.
func (t *Tracker) Locks(now time.Time) (locks []Lock) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	add := func(name string, u *user) {
		if left := u.unknownAddresses.lockedUntil.Sub(t.ledgerTime(now)); name != "" && left > 0 {
			locks = append(locks, Lock{name, now.Add(left)})
		}
	}
	for _, key := range t.users.Keys() {
		u, _ := t.users.Peek(key)
		add(cmp.Or(u.name, t.names[key]), u)
	}
	for key, name := range t.names {
		if u, found := t.unknownUsers.Peek(key); found {
			add(name, u)
		}
	}
	slices.SortFunc(locks, func(a, b Lock) int { return strings.Compare(a.Username, b.Username) })
	return locks
}

// Unlock clears the failures of a username that exists, at every address, and reports whether it was locked.
func (t *Tracker) Unlock(username string, now time.Time) (wasLocked bool) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	name := digestOf(username)
	now = t.ledgerTime(now)
	u := t.findOrAdd(name, true)
	wasLocked = now.Before(u.unknownAddresses.lockedUntil)
	u.unlock(now)
	t.queueWrite(ledgerproto.UserTable, StreakKey{user: name})
	return wasLocked
}
