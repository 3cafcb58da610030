package lockout

import (
	"encoding/binary"
	"net/netip"
	"time"

	"github.com/headgate/headgate/filter/clientip"
	"github.com/headgate/headgate/filter/ledgerproto"
	"github.com/headgate/headgate/filter/lru"
)

const (
	// entryTTL is how long the ledger keeps an unlock, and an address that has authenticated.
	entryTTL = 24 * time.Hour
	// maxGatewaysPerStreak bounds the gateways whose failures one streak counts.
	maxGatewaysPerStreak = 1024
)

// StreakKey names a streak. That of a username's unknown addresses has the zero address.
type StreakKey struct {
	user    digest
	address clientip.Address
}

// storedStreak is one gateway's copy of a streak, as the body of a ledger entry. Times are Unix nanoseconds by the ledger's clock, or zero.
type storedStreak struct {
	User    digest
	Known   bool
	Address [16]byte
	Gateway ledgerproto.GatewayID

	Failures                                                     uint32
	FailedAt, Began, AnsweredAt, LockedAt, LockedUntil, Unlocked int64
}

// storedKeySize is the length of the fields up to Gateway, which are the entry's key.
const storedKeySize = len(digest{}) + 1 + 16 + len(ledgerproto.GatewayID{})

func toUnixNano(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.UnixNano()
}

func fromUnixNano(nanoseconds int64) time.Time {
	if nanoseconds == 0 {
		return time.Time{}
	}
	return time.Unix(0, nanoseconds)
}

// Replicate starts to send failures and locks to the ledger under a gateway's ID. A nil ID stops that.
func (t *Tracker) Replicate(id *ledgerproto.GatewayID) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.gateway = id
}

// queueWrite queues a streak for the ledger. The caller holds the mutex.
func (t *Tracker) queueWrite(table ledgerproto.Table, key StreakKey) {
	if t.gateway != nil {
		t.unsent[table].Push(key)
	}
}

// Requeue has the streaks of an exchange that failed written again.
func (t *Tracker) Requeue(streaks [ledgerproto.Tables][]StreakKey) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	for table, keys := range streaks {
		for _, key := range keys {
			t.queueWrite(ledgerproto.Table(table), key)
		}
	}
}

// PrepareWrites takes up to a page of streaks from each queue, and returns their keys, for Requeue, and their entries.
func (t *Tracker) PrepareWrites(now time.Time) (streaks [ledgerproto.Tables][]StreakKey, writes [ledgerproto.Tables][]ledgerproto.Entry) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	now = t.ledgerTime(now)
	for table := ledgerproto.UserTable; table < ledgerproto.Tables; table++ {
		streaks[table] = t.unsent[table].Pop(ledgerproto.PageSize)
		for _, key := range streaks[table] {
			if entry := t.encode(table, key, now); entry.TTL > 0 {
				writes[table] = append(writes[table], entry)
			}
		}
	}
	return streaks, writes
}

// encode returns an entry with no TTL if there is nothing to write.
func (t *Tracker) encode(table ledgerproto.Table, key StreakKey, now time.Time) ledgerproto.Entry {
	u := t.find(key.user)
	if u == nil {
		return ledgerproto.Entry{}
	}
	stored := storedStreak{User: key.user, Known: key.address.IsValid()}
	s := &u.unknownAddresses
	if stored.Known {
		stored.Address = key.address.Addr().As16()
		s = u.streakAt(key.address)
	}
	if s == nil {
		return ledgerproto.Entry{}
	}
	ttl := entryTTL
	if table != ledgerproto.AddressTable {
		stored.Gateway = *t.gateway
		stored.Failures, stored.FailedAt = uint32(s.local.count), toUnixNano(s.local.last)
		stored.Unlocked = toUnixNano(u.unlockedAt)
		stored.Began = toUnixNano(s.began)
		stored.AnsweredAt = toUnixNano(s.answeredAt)
		stored.LockedAt, stored.LockedUntil = toUnixNano(s.lockedAt), toUnixNano(s.lockedUntil)
		ttl = u.expiresAt(s).Sub(now)
	}
	body, _ := binary.Append(nil, binary.BigEndian, stored) // fails only for a type of no fixed size
	return ledgerproto.Entry{Key: body[:storedKeySize], Body: body, TTL: ttl}
}

// expiresAt is when a streak can no longer affect any gateway.
func (u *user) expiresAt(s *streak) time.Time {
	return latest(latest(s.answeredAt, s.began).Add(FailureRetention), latest(s.lockedUntil, u.keepUnlockUntil))
}

// ApplyReply takes the ledger's time and its updates. A ledger that is new, or has been emptied, is sent every streak that has not expired.
func (t *Tracker) ApplyReply(reply *ledgerproto.Reply, sent, now time.Time, newLedger bool) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.setClock(reply.Now, sent, now, newLedger)
	if newLedger {
		t.firstReplyAt = reply.Now
		t.queueAll(ledgerproto.UserTable, t.users, reply.Now)
		t.queueAll(ledgerproto.UnknownUserTable, t.unknownUsers, reply.Now)
	}
	for table := ledgerproto.UserTable; table < ledgerproto.Tables; table++ {
		for _, entry := range reply.Updates[table] {
			var stored storedStreak
			_, err := binary.Decode(entry.Body, binary.BigEndian, &stored)
			if err == nil && stored.Gateway != *t.gateway {
				t.merge(&stored, table != ledgerproto.UnknownUserTable, reply.Now)
			}
		}
	}
}

func (t *Tracker) queueAll(table ledgerproto.Table, names *lru.Table[digest, *user], now time.Time) {
	for _, name := range names.Keys() {
		u, _ := names.Peek(name)
		for address, s := range u.streaks() {
			if u.expiresAt(s).After(now) {
				t.queueWrite(table, StreakKey{name, address})
			}
		}
	}
}

func (t *Tracker) merge(stored *storedStreak, exists bool, now time.Time) {
	u := t.findOrAdd(stored.User, exists)
	s := &u.unknownAddresses
	if stored.Known {
		s = u.addKnown(clientip.AddressOf(netip.AddrFrom16(stored.Address)))
		s.replicatedAt = now
	}
	if unlocked := fromUnixNano(stored.Unlocked); unlocked.After(u.unlockedAt) {
		u.applyUnlock(unlocked)
	}
	s.begin(fromUnixNano(stored.Began))
	failed := failures{int(stored.Failures), fromUnixNano(stored.FailedAt)}
	before := s.remote[stored.Gateway]
	if failed.last.After(latest(s.began, before.last)) && (before.count > 0 || len(s.remote) < maxGatewaysPerStreak) {
		if s.remote == nil {
			s.remote = map[ledgerproto.GatewayID]failures{}
		}
		s.remote[stored.Gateway] = failed
	}
	lockedAt, lockedUntil := fromUnixNano(stored.LockedAt), fromUnixNano(stored.LockedUntil)
	if lockedAt.After(u.unlockedAt) && lockedUntil.After(s.lockedUntil) {
		s.lockedAt, s.lockedUntil = lockedAt, lockedUntil
	}
	if latest(failed.last, lockedAt).After(u.unlockedAt) {
		s.answeredAt = latest(s.answeredAt, fromUnixNano(stored.AnsweredAt))
	}
}
