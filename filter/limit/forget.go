package limit

import (
	"maps"
	"time"
)

// Forget drops the meters that keep does not want, and the empty accounts of subscriptions that it does not want at all,
// which it is asked with an empty topic.
func (g *Group) Forget(keep func(subscription, topic string) bool) {
	for _, a := range g.Accounts() {
		if empty := a.forgetMeters(keep); empty && !keep(a.Subscription, "") {
			g.mutex.Lock()
			delete(g.accounts, [2]string{a.Subscription, a.User})
			g.mutex.Unlock()
		}
	}
	g.conduct.forget(func(subscription string) bool { return keep(subscription, "") })
}

// forget matters beyond the table's own size, since each key holds on to its account and all the ids that that has seen.
func (t *conductTable) forget(keep func(subscription string) bool) {
	t.mutex.Lock()
	visitors := t.table.Keys()
	t.mutex.Unlock()
	for _, v := range visitors {
		if !keep(v.account.Subscription) {
			t.mutex.Lock()
			t.table.Remove(v)
			t.mutex.Unlock()
		}
	}
}

func (a *Account) forgetMeters(keep func(subscription, topic string) bool) (empty bool) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	maps.DeleteFunc(a.meters, func(_ meterKey, m *Meter) bool {
		m.forgotten.Store(!keep(a.Subscription, m.Topic))
		return m.forgotten.Load()
	})
	return len(a.seats) == 0
}

// Forgotten says that the account has dropped the lane's meter. If the topic comes back, it has a new one.
func (l *Lane) Forgotten() bool { return l.meter.forgotten.Load() }

// Forget drops what is remembered of usernames other than these, once their failures and locks no longer count.
func (s *SignIns) Forget(usernames []string, now time.Time) {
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
