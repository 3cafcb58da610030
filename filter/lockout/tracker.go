package lockout

import (
	"cmp"
	"slices"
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
	// MaxBackoff caps what consecutive failures add to one answer's wait.
	MaxBackoff = 30 * time.Second
	// FailureRetention is how long a run of failures is remembered after its last.
	FailureRetention = time.Hour
	// MaxKnownAddresses is how many addresses that have signed in are remembered for one username.
	MaxKnownAddresses = 4096
)

// guessing slows an address whose sign-ins keep failing. It never refuses, since good clients may share the address.
var guessing = leaky.Backoff{Free: 5, DrainPerSecond: 0.2, Step: 200 * time.Millisecond, Max: 2 * time.Second}

// Tracker remembers how sign-ins have gone.
//
// Each address that has signed in with a username has its own run of failures, and all other addresses share one. So a
// stranger cannot lock out or slow the username's owner, and gains nothing by changing address.
type Tracker struct {
	mutex sync.Mutex
	// Names that do not exist have a table of their own, so that a flood of them cannot push a lock out.
	users, nobodies *lru.Table[digest, *user]
	addresses       *lru.Table[clientip.Address, *leaky.Counter]

	// The rest is for a ledger. The gateway is nil without one, and epoch is when that ledger's clock read ledgerEpoch.
	gateway            *ledgerproto.GatewayID
	untold             [ledgerproto.Tables]lru.Queue[StreakKey]
	epoch, ledgerEpoch time.Time
	// met is when the gateway first heard from the ledger as it now is.
	met   time.Time
	names map[digest]string
}

// Attempt is one try at signing in.
type Attempt struct {
	// Username is empty for what cannot be guessed, such as a token. Such an attempt locks nothing.
	Username string
	// Exists says that the policy has a credential of that name.
	Exists  bool
	Address clientip.Address
}

// Verdict is what becomes of an attempt.
type Verdict struct {
	Outcome Outcome
	// Wait is how long the answer must be held back, whatever it is. Silence would otherwise be an answer.
	Wait time.Duration
	// Locks says that this failure has begun a lock.
	Locks bool
}

// Outcome is a verdict's answer.
type Outcome uint8

// The outcomes of an attempt.
const (
	Accepted Outcome = iota
	Failed
	// Locked and TooManyWaiting attempts are not judged by their password. TooManyWaiting ones have too many others ahead of them.
	Locked
	TooManyWaiting
)

func NewTracker() *Tracker {
	s := &Tracker{
		users: lru.New[digest, *user](16 * lru.DefaultSize), nobodies: lru.New[digest, *user](lru.DefaultSize),
		addresses: lru.New[clientip.Address, *leaky.Counter](lru.DefaultSize),
	}
	for board := range s.untold {
		s.untold[board] = lru.NewQueue[StreakKey](lru.DefaultSize)
	}
	return s
}

// Delay is how long an attempt waits before its password is looked at.
func (s *Tracker) Delay(a Attempt, now time.Time) time.Duration {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	failures, failing := s.addresses.Peek(a.Address)
	if !failing {
		return 0
	}
	if u, found := s.users.Peek(digestOf(a.Username)); found {
		if own := u.own(a.Address); own != nil && own.failures().count == 0 && !s.clock(now).Before(own.lockedUntil) {
			return 0
		}
	}
	return guessing.Delay(failures, now)
}

// Decide decides an attempt whose password has been checked. Deciding and counting are one step, so parallel guesses
// fare as if they had come in turn.
func (s *Tracker) Decide(a Attempt, proved bool, rules *policy.Security, now time.Time) Verdict {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	v := Verdict{Outcome: Failed}
	if a.Username != "" {
		v = s.judge(a, proved, rules, s.clock(now))
	} else if proved {
		v.Outcome = Accepted
	}
	if v.Outcome != Accepted {
		guessing.Add(lru.EntryOf(s.addresses, a.Address), now)
	}
	return v
}

func (s *Tracker) judge(a Attempt, proved bool, rules *policy.Security, now time.Time) Verdict {
	name := digestOf(a.Username)
	u, key := s.entry(name, a.Exists), StreakKey{name, a.Address}
	r := u.own(a.Address)
	if r == nil {
		r, key.address = &u.strangers, clientip.Address{}
	}
	began := r.began
	v := r.judge(proved, rules, now)
	if v.Locks && r != &u.strangers {
		u.strangers.lock(now, r.lockedUntil)
	}
	// A broker's user is known to exist only once it has signed in.
	board := ledgerproto.UnknownUserTable
	if v.Outcome == Accepted || s.users.Contains(name) {
		board = ledgerproto.UserTable
		if s.entry(name, true).name == "" {
			u.name = strings.Clone(clip(a.Username))
		}
	}
	runsMatter := rules.MaxRetries != policy.Unlimited || rules.RetryBackoff > 0
	if v.Outcome == Accepted {
		if own := u.admit(a.Address); runsMatter && (own.told.Before(s.met) || now.Sub(own.told) > noticeLife/2) {
			own.told = now
			s.tell(ledgerproto.AddressTable, StreakKey{name, a.Address})
		}
	}
	if runsMatter && (v.Outcome == Failed || !r.began.Equal(began)) {
		s.tell(board, key)
	}
	if v.Locks {
		s.tell(board, StreakKey{user: name})
	}
	return v
}

// find returns nil for a username of which nothing is remembered.
func (s *Tracker) find(name digest) *user {
	u, found := s.users.Peek(name)
	if !found {
		u, _ = s.nobodies.Peek(name)
	}
	return u
}

// entry returns what is remembered of a username. One that has existed stays among those that do, until it is forgotten.
func (s *Tracker) entry(name digest, exists bool) *user {
	if !exists && !s.users.Contains(name) {
		return lru.EntryOf(s.nobodies, name)
	}
	if u, found := s.nobodies.Peek(name); found {
		s.nobodies.Remove(name)
		s.users.Add(name, u)
	}
	return lru.EntryOf(s.users, name)
}

// Lock is a username that addresses which have never signed in with it, and those that failed, cannot use.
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
		if left := u.strangers.lockedUntil.Sub(s.clock(now)); name != "" && left > 0 {
			locks = append(locks, Lock{name, now.Add(left)})
		}
	}
	for _, key := range s.users.Keys() {
		u, _ := s.users.Peek(key)
		add(cmp.Or(u.name, s.names[key]), u)
	}
	for key, name := range s.names {
		if u, found := s.nobodies.Peek(key); found {
			add(name, u)
		}
	}
	slices.SortFunc(locks, func(a, b Lock) int { return strings.Compare(a.Username, b.Username) })
	return locks
}

// Unlock forgets the failures of a username that exists, at every address, and reports whether it was locked.
func (s *Tracker) Unlock(username string, now time.Time) (wasLocked bool) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	name, now := digestOf(username), s.clock(now)
	u := s.entry(name, true)
	wasLocked = now.Before(u.strangers.lockedUntil)
	u.unlock(now)
	s.tell(ledgerproto.UserTable, StreakKey{user: name})
	return wasLocked
}
