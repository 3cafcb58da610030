package limit

import (
	"maps"
	"time"
)

// IdleUser is how long the account of a broker's user outlasts its connections. By then its debts are paid.
const IdleUser = (producerIDBurst + producerIDDebt) * time.Minute

// Forget drops the meters that keep does not want, and the accounts that are no longer needed. It asks keep about a whole
// subscription with an empty topic.
func (g *Group) Forget(keep func(subscription, topic string) bool, now time.Time) {
	for _, a := range g.unsortedAccounts() {
		a.forgetMeters(keep)
		g.dropIfUnneeded(a, keep(a.Subscription, ""), now)
	}
	g.conduct.forget()
	g.mutex.Lock()
	defer g.mutex.Unlock()
	maps.DeleteFunc(g.dropped, func(flow Flow, _ Traffic) bool { return !keep(flow.Subscription, flow.Topic) })
}

func (g *Group) dropIfUnneeded(a *Account, configured bool, now time.Time) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	a.mutex.Lock()
	defer a.mutex.Unlock()
	if a.lookedUp || len(a.seats) > 0 {
		a.lookedUp, a.usedAt = false, now
	}
	if !a.canBeDropped(configured, now) {
		return
	}
	delete(g.accounts, [2]string{a.Subscription, a.User})
	a.dropped.Store(true)
	for _, m := range a.meters {
		addTraffic(g.dropped, m)
	}
}

// canBeDropped needs both the group's mutex and the account's. configured says that a policy has its subscription.
func (a *Account) canBeDropped(configured bool, now time.Time) bool {
	switch {
	case len(a.seats) > 0:
		return false
	case !configured:
		return true
	default:
		// Only the broker knows which of its users still exist.
		return a.User != "" && now.Sub(a.usedAt) >= IdleUser && !a.InspectsAll(now)
	}
}

// forget matters beyond the table's own size, since each key holds on to its account and all the ids that that has seen.
func (t *conductTable) forget() {
	for _, v := range t.visitors() {
		if v.account.dropped.Load() {
			t.remove(v)
		}
	}
}

func (t *conductTable) visitors() []visitor {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return t.table.Keys()
}

func (t *conductTable) remove(v visitor) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.table.Remove(v)
}

func (a *Account) forgetMeters(keep func(subscription, topic string) bool) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	maps.DeleteFunc(a.meters, func(_ meterKey, m *Meter) bool {
		m.forgotten.Store(!keep(a.Subscription, m.Topic))
		return m.forgotten.Load()
	})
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
