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
func (s *Tracker) Replicate(id *ledgerproto.GatewayID) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.gateway = id
}

// queueWrite queues a streak for the ledger. The caller holds the mutex.
func (s *Tracker) queueWrite(table ledgerproto.Table, key StreakKey) {
	if s.gateway != nil {
		s.unsent[table].Push(key)
	}
}

// Requeue has the streaks of an exchange that failed written again.
func (s *Tracker) Requeue(streaks [ledgerproto.Tables][]StreakKey) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for table, keys := range streaks {
		for _, key := range keys {
			s.queueWrite(ledgerproto.Table(table), key)
		}
	}
}

// PrepareWrites takes up to a page of streaks from each queue, and returns their keys, for Requeue, and their entries.
func (s *Tracker) PrepareWrites(now time.Time) (streaks [ledgerproto.Tables][]StreakKey, writes [ledgerproto.Tables][]ledgerproto.Entry) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	now = s.ledgerTime(now)
	for table := ledgerproto.UserTable; table < ledgerproto.Tables; table++ {
		streaks[table] = s.unsent[table].Pop(ledgerproto.PageSize)
		for _, key := range streaks[table] {
			if entry := s.encode(table, key, now); entry.TTL > 0 {
				writes[table] = append(writes[table], entry)
			}
		}
	}
	return streaks, writes
}

// encode returns an entry with no TTL if there is nothing to write.
func (s *Tracker) encode(table ledgerproto.Table, key StreakKey, now time.Time) ledgerproto.Entry {
	u := s.find(key.user)
	if u == nil {
		return ledgerproto.Entry{}
	}
	b := storedStreak{User: key.user, Known: key.address.IsValid()}
	r := &u.unknownAddresses
	if b.Known {
		b.Address = key.address.Addr().As16()
		r = u.streakAt(key.address)
	}
	if r == nil {
		return ledgerproto.Entry{}
	}
	ttl := entryTTL
	if table != ledgerproto.AddressTable {
		b.Gateway = *s.gateway
		b.Failures, b.FailedAt = uint32(r.local.count), toUnixNano(r.local.last)
		b.Unlocked = toUnixNano(u.unlockedAt)
		b.Began = toUnixNano(r.began)
		b.AnsweredAt = toUnixNano(r.answeredAt)
		b.LockedAt, b.LockedUntil = toUnixNano(r.lockedAt), toUnixNano(r.lockedUntil)
		ttl = u.expiresAt(r).Sub(now)
	}
	body, _ := binary.Append(nil, binary.BigEndian, b) // fails only for a type of no fixed size
	return ledgerproto.Entry{Key: body[:storedKeySize], Body: body, TTL: ttl}
}

// expiresAt is when a streak can no longer affect any gateway.
func (u *user) expiresAt(r *streak) time.Time {
	return latest(latest(r.answeredAt, r.began).Add(FailureRetention), latest(r.lockedUntil, u.keepUnlockUntil))
}

// ApplyReply takes the ledger's time and its updates. A ledger that is new, or has been emptied, is sent every streak that has not expired.
func (s *Tracker) ApplyReply(reply *ledgerproto.Reply, sent, now time.Time, newLedger bool) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.setClock(reply.Now, sent, now, newLedger)
	if newLedger {
		s.firstReplyAt = reply.Now
		s.queueAll(ledgerproto.UserTable, s.users, reply.Now)
		s.queueAll(ledgerproto.UnknownUserTable, s.unknownUsers, reply.Now)
	}
	for table := ledgerproto.UserTable; table < ledgerproto.Tables; table++ {
		for _, entry := range reply.Updates[table] {
			var b storedStreak
			_, err := binary.Decode(entry.Body, binary.BigEndian, &b)
			if err == nil && b.Gateway != *s.gateway {
				s.merge(&b, table != ledgerproto.UnknownUserTable, reply.Now)
			}
		}
	}
}

func (s *Tracker) queueAll(table ledgerproto.Table, names *lru.Table[digest, *user], now time.Time) {
	for _, name := range names.Keys() {
		u, _ := names.Peek(name)
		for address, r := range u.streaks() {
			if u.expiresAt(r).After(now) {
				s.queueWrite(table, StreakKey{name, address})
			}
		}
	}
}

func (s *Tracker) merge(b *storedStreak, exists bool, now time.Time) {
	u := s.findOrAdd(b.User, exists)
	r := &u.unknownAddresses
	if b.Known {
		r = u.addKnown(clientip.AddressOf(netip.AddrFrom16(b.Address)))
		r.replicatedAt = now
	}
	if unlocked := fromUnixNano(b.Unlocked); unlocked.After(u.unlockedAt) {
		u.applyUnlock(unlocked)
	}
	r.begin(fromUnixNano(b.Began))
	failed := failures{int(b.Failures), fromUnixNano(b.FailedAt)}
	before := r.remote[b.Gateway]
	if failed.last.After(latest(r.began, before.last)) && (before.count > 0 || len(r.remote) < maxGatewaysPerStreak) {
		if r.remote == nil {
			r.remote = map[ledgerproto.GatewayID]failures{}
		}
		r.remote[b.Gateway] = failed
	}
	lockedAt, lockedUntil := fromUnixNano(b.LockedAt), fromUnixNano(b.LockedUntil)
	if lockedAt.After(u.unlockedAt) && lockedUntil.After(r.lockedUntil) {
		r.lockedAt, r.lockedUntil = lockedAt, lockedUntil
	}
	if latest(failed.last, lockedAt).After(u.unlockedAt) {
		r.answeredAt = latest(r.answeredAt, fromUnixNano(b.AnsweredAt))
	}
}
