// Package lockout slows and locks out clients whose authentication keeps failing. With a ledger, the gateways of a group
// count failures together.
package lockout

import (
	"strings"
	"sync"
	"time"

	"github.com/headgate/headgate/filter/clientip"
	"github.com/headgate/headgate/filter/internal/leaky"
	"github.com/headgate/headgate/filter/ledgerproto"
	"github.com/headgate/headgate/filter/lru"
	"github.com/headgate/headgate/policy"
)

const (
	// MaxBackoff is the most that consecutive failures add to the delay of one answer.
	MaxBackoff = 30 * time.Second
	// FailureRetention is how long a streak of failures is kept after its last failure.
	FailureRetention = time.Hour
	// MaxKnownAddresses is how many addresses that have authenticated are kept for one username.
	MaxKnownAddresses = 4096
)

// addressBackoff slows an address whose attempts keep failing. It never rejects one, since good clients may share the address.
var addressBackoff = leaky.Backoff{Free: 5, DrainPerSecond: 0.2, Step: 200 * time.Millisecond, Max: 2 * time.Second}

// Tracker counts failed attempts to authenticate.
//
// Each address that has authenticated with a username has its own streak of failures, and all unknown addresses share one. So a client
// at an unknown address cannot lock out or slow the username's owner, and gains nothing by changing its address.
type Tracker struct {
	mutex sync.Mutex
	// Usernames that do not exist have a table of their own, so that a flood of them cannot evict a lock.
	users, unknownUsers *lru.Table[digest, *user]
	addresses           *lru.Table[clientip.Address, *leaky.Counter]

	// The rest is for a ledger. gateway is nil without one. At the local time epoch, the ledger's clock read ledgerEpoch.
	gateway            *ledgerproto.GatewayID
	unsent             [ledgerproto.Tables]lru.Queue[StreakKey]
	epoch, ledgerEpoch time.Time
	// firstReplyAt is when the ledger first replied since it was last empty.
	firstReplyAt time.Time
	names        map[digest]string
}

// Attempt is one attempt to authenticate.
type Attempt struct {
	// Username is empty for what cannot be guessed, such as a token. Such an attempt locks nothing.
	Username string
	// Exists says that the policy has a credential of that name.
	Exists  bool
	Address clientip.Address
}

// Verdict is the decision on an attempt.
type Verdict struct {
	Outcome Outcome
	// Wait is how long the answer must be delayed, whatever the outcome. Otherwise a client could take a delay to mean a failure, and not wait.
	Wait time.Duration
	// Locks says that this failure has started a lockout.
	Locks bool
}

// Outcome says whether an attempt is accepted, or why not.
type Outcome uint8

// The outcomes of an attempt.
const (
	Accepted Outcome = iota
	Failed
	// Locked and TooManyWaiting do not depend on the password. TooManyWaiting means that earlier attempts already wait for over MaxBackoff.
	Locked
	TooManyWaiting
)

// NewTracker returns a tracker that has seen no attempt.
func NewTracker() *Tracker {
	t := &Tracker{
		users: lru.New[digest, *user](16 * lru.DefaultSize), unknownUsers: lru.New[digest, *user](lru.DefaultSize),
		addresses: lru.New[clientip.Address, *leaky.Counter](lru.DefaultSize),
	}
	for table := range t.unsent {
		t.unsent[table] = lru.NewQueue[StreakKey](lru.DefaultSize)
	}
	return t
}

// Delay is how long an attempt waits before its password is checked.
func (t *Tracker) Delay(a Attempt, now time.Time) time.Duration {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	failures, failing := t.addresses.Peek(a.Address)
	if !failing {
		return 0
	}
	if u, found := t.users.Peek(digestOf(a.Username)); found {
		if own := u.streakAt(a.Address); own != nil && own.failures().count == 0 && !t.ledgerTime(now).Before(own.lockedUntil) {
			return 0
		}
	}
	return addressBackoff.Delay(failures, now)
}

// Decide gives the verdict on an attempt whose password has been checked. It decides and counts in one step, so parallel guesses
// get the same verdicts as consecutive ones.
func (t *Tracker) Decide(a Attempt, verified bool, rules *policy.Security, now time.Time) Verdict {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	v := Verdict{Outcome: Failed}
	if a.Username != "" {
		v = t.decideForUser(a, verified, rules, t.ledgerTime(now))
	} else if verified {
		v.Outcome = Accepted
	}
	if v.Outcome != Accepted {
		addressBackoff.Add(lru.EntryOf(t.addresses, a.Address), now)
	}
	return v
}

func (t *Tracker) decideForUser(a Attempt, verified bool, rules *policy.Security, now time.Time) Verdict {
	name := digestOf(a.Username)
	u := t.findOrAdd(name, a.Exists)
	key := StreakKey{name, a.Address}
	s := u.streakAt(a.Address)
	if s == nil {
		key = StreakKey{user: name}
		s = &u.unknownAddresses
	}
	began := s.began
	v := s.decide(verified, rules, now)
	if v.Locks && s != &u.unknownAddresses {
		u.unknownAddresses.lock(now, s.lockedUntil)
	}
	// A broker's user is known to exist only once it has authenticated.
	table := ledgerproto.UnknownUserTable
	if v.Outcome == Accepted || t.users.Contains(name) {
		table = ledgerproto.UserTable
		t.markExisting(name, a.Username)
	}
	countsFailures := rules.MaxRetries != policy.Unlimited || rules.RetryBackoff > 0
	if v.Outcome == Accepted {
		own := u.addKnown(a.Address)
		if countsFailures {
			t.renewAddress(own, StreakKey{name, a.Address}, now)
		}
	}
	if countsFailures && (v.Outcome == Failed || !s.began.Equal(began)) {
		t.queueWrite(table, key)
	}
	if v.Locks {
		t.queueWrite(table, StreakKey{user: name})
	}
	return v
}

func (t *Tracker) markExisting(name digest, username string) {
	u := t.findOrAdd(name, true)
	if u.name == "" {
		u.name = strings.Clone(truncate(username))
	}
}

// renewAddress sends a known address to the ledger, unless the ledger has an entry for it with half of its TTL left.
func (t *Tracker) renewAddress(own *streak, key StreakKey, now time.Time) {
	if own.replicatedAt.Before(t.firstReplyAt) || now.Sub(own.replicatedAt) > entryTTL/2 {
		own.replicatedAt = now
		t.queueWrite(ledgerproto.AddressTable, key)
	}
}

// find returns nil for a username that has no record.
func (t *Tracker) find(name digest) *user {
	u, found := t.users.Peek(name)
	if !found {
		u, _ = t.unknownUsers.Peek(name)
	}
	return u
}

// findOrAdd returns a username's record. A username that has existed stays in the table of those that do, until it is forgotten.
func (t *Tracker) findOrAdd(name digest, exists bool) *user {
	if !exists && !t.users.Contains(name) {
		return lru.EntryOf(t.unknownUsers, name)
	}
	if u, found := t.unknownUsers.Peek(name); found {
		t.unknownUsers.Remove(name)
		t.users.Add(name, u)
	}
	return lru.EntryOf(t.users, name)
}
