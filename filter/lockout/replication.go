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
	// noticeLife is how long the ledger keeps word of an unlock, and of an address that has signed in.
	noticeLife = 24 * time.Hour
	// maxWitnesses bounds the gateways whose failures one run counts.
	maxWitnesses = 1024
)

// StreakKey names a run. That of a username's strangers has no address.
type StreakKey struct {
	user    digest
	address clientip.Address
}

// bulletin is one gateway's copy of a run, as a notice holds it. Times are Unix nanoseconds by the ledger's clock, or zero.
type bulletin struct {
	User    digest
	Known   bool
	Address [16]byte
	Gateway ledgerproto.GatewayID

	Failures                                                     uint32
	FailedAt, Began, AnsweredAt, LockedAt, LockedUntil, Unlocked int64
}

// bulletinKey is the length of the fields that say whose bulletin it is.
const bulletinKey = len(digest{}) + 1 + 16 + len(ledgerproto.GatewayID{})

func stamp(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.UnixNano()
}

func stamped(nanoseconds int64) time.Time {
	if nanoseconds == 0 {
		return time.Time{}
	}
	return time.Unix(0, nanoseconds)
}

// Replicate starts telling a ledger of sign-ins as that gateway, or with nil stops.
func (s *Tracker) Replicate(id *ledgerproto.GatewayID) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.gateway = id
}

// tell queues a run for the ledger. The caller holds the mutex.
func (s *Tracker) tell(board ledgerproto.Table, key StreakKey) {
	if s.gateway != nil {
		s.untold[board].Push(key)
	}
}

func (s *Tracker) Requeue(runs [ledgerproto.Tables][]StreakKey) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for board, keys := range runs {
		for _, key := range keys {
			s.tell(ledgerproto.Table(board), key)
		}
	}
}

func (s *Tracker) PrepareWrites(now time.Time) (runs [ledgerproto.Tables][]StreakKey, posts [ledgerproto.Tables][]ledgerproto.Entry) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	now = s.clock(now)
	for board := ledgerproto.UserTable; board < ledgerproto.Tables; board++ {
		runs[board] = s.untold[board].Pop(ledgerproto.PageSize)
		for _, key := range runs[board] {
			if notice := s.notice(board, key, now); notice.TTL > 0 {
				posts[board] = append(posts[board], notice)
			}
		}
	}
	return runs, posts
}

// notice has no life if there is nothing to tell.
func (s *Tracker) notice(board ledgerproto.Table, key StreakKey, now time.Time) ledgerproto.Entry {
	u := s.find(key.user)
	if u == nil {
		return ledgerproto.Entry{}
	}
	b, r := bulletin{User: key.user, Known: key.address.IsValid()}, &u.strangers
	if b.Known {
		b.Address, r = key.address.Addr().As16(), u.own(key.address)
	}
	if r == nil {
		return ledgerproto.Entry{}
	}
	life := noticeLife
	if board != ledgerproto.AddressTable {
		b.Gateway, b.Failures, b.FailedAt, b.Unlocked = *s.gateway, uint32(r.own.count), stamp(r.own.last), stamp(u.unlocked)
		b.Began, b.AnsweredAt, b.LockedAt, b.LockedUntil = stamp(r.began), stamp(r.answeredAt), stamp(r.lockedAt), stamp(r.lockedUntil)
		life = u.mattersUntil(r).Sub(now)
	}
	body, _ := binary.Append(nil, binary.BigEndian, b) // fails only for a type of no fixed size
	return ledgerproto.Entry{Key: body[:bulletinKey], Body: body, TTL: life}
}

// mattersUntil is when another gateway can no longer have any use for a run.
func (u *user) mattersUntil(r *run) time.Time {
	return latest(latest(r.answeredAt, r.began).Add(FailureRetention), latest(r.lockedUntil, u.liftedUntil))
}

// ApplyReply takes the ledger's time and its news. One that is new, or has been emptied, is told all that still matters.
func (s *Tracker) ApplyReply(reply *ledgerproto.Reply, sent, now time.Time, reborn bool) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.setClock(reply.Now, sent, now, reborn)
	if reborn {
		s.met = reply.Now
		s.retell(ledgerproto.UserTable, s.users, reply.Now)
		s.retell(ledgerproto.UnknownUserTable, s.nobodies, reply.Now)
	}
	for board := ledgerproto.UserTable; board < ledgerproto.Tables; board++ {
		for _, notice := range reply.Updates[board] {
			var b bulletin
			if _, err := binary.Decode(notice.Body, binary.BigEndian, &b); err == nil && b.Gateway != *s.gateway {
				s.merge(&b, board != ledgerproto.UnknownUserTable, reply.Now)
			}
		}
	}
}

func (s *Tracker) retell(board ledgerproto.Table, names *lru.Table[digest, *user], now time.Time) {
	for _, name := range names.Keys() {
		u, _ := names.Peek(name)
		for address, r := range u.runs() {
			if u.mattersUntil(r).After(now) {
				s.tell(board, StreakKey{name, address})
			}
		}
	}
}

func (s *Tracker) merge(b *bulletin, exists bool, now time.Time) {
	u := s.entry(b.User, exists)
	r := &u.strangers
	if b.Known {
		r = u.admit(clientip.AddressOf(netip.AddrFrom16(b.Address)))
		r.told = now
	}
	if unlocked := stamped(b.Unlocked); unlocked.After(u.unlocked) {
		u.lift(unlocked)
	}
	r.begin(stamped(b.Began))
	failed, before := failures{int(b.Failures), stamped(b.FailedAt)}, r.elsewhere[b.Gateway]
	if failed.last.After(latest(r.began, before.last)) && (before.count > 0 || len(r.elsewhere) < maxWitnesses) {
		if r.elsewhere == nil {
			r.elsewhere = map[ledgerproto.GatewayID]failures{}
		}
		r.elsewhere[b.Gateway] = failed
	}
	lockedAt, lockedUntil := stamped(b.LockedAt), stamped(b.LockedUntil)
	if lockedAt.After(u.unlocked) && lockedUntil.After(r.lockedUntil) {
		r.lockedAt, r.lockedUntil = lockedAt, lockedUntil
	}
	if latest(failed.last, lockedAt).After(u.unlocked) {
		r.answeredAt = latest(r.answeredAt, stamped(b.AnsweredAt))
	}
}
