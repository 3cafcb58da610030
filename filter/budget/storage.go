package budget

import (
	"fmt"
	"hash/maphash"
	"maps"
	"sync"
	"time"

	"github.com/headgate/headgate/policy"
)

// sweepInterval is the least time between two searches for what has expired, since each reads all that is stored.
const sweepInterval = 5 * time.Second

// Key names an owner or an item. Keys are hashes with a seed that no client knows, so none can make two collide.
type Key uint64

// KeyOf makes a key from any comparable value, such as a struct of names.
func KeyOf[T comparable](parts T) Key { return Key(maphash.Comparable(idSeed, parts)) }

// KeyOfBytes is KeyOf for a name as it lies in a frame.
func KeyOfBytes(name []byte) Key { return Key(maphash.Bytes(idSeed, name)) }

// Owner is what a broker keeps items under, such as a consumer group.
type Owner struct {
	Key Key
	// Lifetime is how long the broker keeps them after their last use. An owner keeps the longest that it was given.
	Lifetime time.Duration
	// Together says that use of the owner keeps all its items. Otherwise each expires by itself.
	Together bool
}

// Item is one thing that a broker keeps, such as a committed offset.
type Item struct {
	Key  Key
	Size int
}

// Storage estimates what each account has stored in brokers, and rejects what would exceed a budget.
// An item never shrinks, since the request that would make it smaller may fail.
type Storage struct {
	mutex    sync.Mutex
	accounts map[string]*stored
	// shared is the part of all accounts' sizes that counts against the total.
	shared  int
	sweptAt time.Time
	// revision counts the times that something has been stored.
	revision uint64
}

type stored struct {
	size, shared int
	// budget is the one under which the account last stored something, for when no other is known.
	budget policy.Budget
	owners map[Key]*owner
	// items are in one map for all owners, since most of those have only a few.
	items map[itemID]item
	// aliases are second names of items, and are dropped with them.
	aliases map[itemID]itemID
}

// itemID is an item's key mixed with its owner's salt. A map with 64-bit keys is much faster than one keyed by a struct.
type itemID uint64

func (o *owner) idOf(key Key) itemID { return itemID(key ^ o.salt) }

func (o *owner) keyOf(id itemID) Key { return Key(id) ^ o.salt }

type owner struct {
	// salt differs from that of every other owner, past or present.
	salt              Key
	lifetime          time.Duration
	usedAt            second
	together, deleted bool
	size              int
	revision          uint64
}

type item struct {
	owner  *owner
	size   int32
	usedAt second
}

// second is Unix time, which takes a sixth of the memory of a [time.Time].
type second uint32

func secondOf(now time.Time) second { return second(now.Unix()) }

func (s second) olderThan(lifetime time.Duration, now time.Time) bool {
	return now.Sub(time.Unix(int64(s)+1, 0)) > lifetime
}

func newStorage() *Storage { return &Storage{accounts: map[string]*stored{}} }

// Store adds or enlarges all the items and returns by how much, or none of them and false.
func (s *Storage) Store(account string, under Owner, items []Item, budget policy.Budget, now time.Time) (grown int, ok bool) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if len(items) == 1 && s.refresh(account, under, items[0], budget, now) {
		return 0, true
	}
	if !s.fits(account, under, items, budget) {
		s.sweep(now)
		if !s.fits(account, under, items, budget) {
			return 0, false
		}
	}
	return s.add(account, under, items, budget, now), true
}

// refresh is Store for an item that is stored already and does not grow, such as the producer of nearly every batch.
// For any other item it does nothing and reports false.
func (s *Storage) refresh(account string, under Owner, next Item, budget policy.Budget, now time.Time) bool {
	a, o := s.find(account, under.Key)
	if o == nil {
		return false
	}
	key := o.idOf(next.Key)
	known, found := a.items[key]
	if !found || next.Size > int(known.size) {
		return false
	}
	s.markStored(o, under.Lifetime, now)
	if known.usedAt != o.usedAt {
		a.items[key] = item{o, known.size, o.usedAt}
	}
	if budget != a.budget {
		s.setBudget(a, budget)
	}
	return true
}

func (s *Storage) markStored(o *owner, lifetime time.Duration, now time.Time) {
	s.revision++
	o.revision = s.revision
	o.lifetime = max(o.lifetime, lifetime)
	o.usedAt = secondOf(now)
}

// setBudget also works out again how much of the account's size counts against the total.
func (s *Storage) setBudget(a *stored, budget policy.Budget) {
	a.budget = budget
	s.setShared(a, max(0, a.size-int(guaranteed(budget))))
}

// Note is Store for items that are charged in another way, and so are never rejected.
func (s *Storage) Note(account string, under Owner, items []Item, budget policy.Budget, now time.Time) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.add(account, under, items, budget, now)
}

func (s *Storage) add(account string, under Owner, items []Item, budget policy.Budget, now time.Time) (grown int) {
	a := s.accounts[account]
	if a == nil {
		a = &stored{owners: map[Key]*owner{}, items: map[itemID]item{}, aliases: map[itemID]itemID{}}
		s.accounts[account] = a
	}
	o := a.owners[under.Key]
	if o == nil {
		const spread = 0x9e3779b97f4a7c15 // odd, so different revisions give different salts
		o = &owner{salt: Key(s.revision * spread), together: under.Together}
		a.owners[under.Key] = o
	}
	s.markStored(o, under.Lifetime, now)
	for _, next := range items {
		key := o.idOf(next.Key)
		before := a.items[key]
		after := item{o, max(before.size, int32(next.Size)), o.usedAt}
		if after != before {
			a.items[key] = after
			grown += int(after.size - before.size)
		}
	}
	o.size += grown
	a.size += grown
	s.setBudget(a, budget)
	return grown
}

// allowance is how much an account may store. It never gets all that the others have left of the total.
func (s *Storage) allowance(a *stored, budget policy.Budget) int {
	left := max(0, budget.Total-(s.shared-a.shared))
	return min(budget.Own, int(guaranteed(budget))+left-left/headroomDivisor)
}

func (s *Storage) fits(account string, under Owner, items []Item, budget policy.Budget) bool {
	a := s.accounts[account]
	if a == nil {
		a = new(stored)
	}
	more := a.growth(a.owners[under.Key], items)
	return more == 0 || a.size+more <= s.allowance(a, budget)
}

// growth takes a nil owner for one that has nothing stored.
func (a *stored) growth(o *owner, items []Item) (more int) {
	for _, next := range items {
		size := 0
		if o != nil {
			size = int(a.items[o.idOf(next.Key)].size)
		}
		more += max(0, next.Size-size)
	}
	return more
}

func (s *Storage) setShared(a *stored, shared int) {
	s.shared += shared - a.shared
	a.shared = shared
}

func (s *Storage) shrink(a *stored, o *owner, by int) {
	o.size -= by
	a.size -= by
	s.setShared(a, max(0, a.shared-by))
}

// find returns a nil owner for one that has nothing stored.
func (s *Storage) find(account string, under Key) (*stored, *owner) {
	a := s.accounts[account]
	if a == nil {
		return nil, nil
	}
	return a, a.owners[under]
}

// Touch notes a use of an owner and of those of the items that it has.
func (s *Storage) Touch(account string, under Key, items []Key, now time.Time) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	a, o := s.find(account, under)
	if o == nil {
		return
	}
	o.usedAt = secondOf(now)
	for _, key := range items {
		if known, found := a.items[o.idOf(key)]; found {
			a.items[o.idOf(key)] = item{o, known.size, o.usedAt}
		}
	}
}

// Size is that of all an owner's items.
func (s *Storage) Size(account string, under Key) int {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if _, o := s.find(account, under); o != nil {
		return o.size
	}
	return 0
}

// SizeWith is what Size would be with these items too.
func (s *Storage) SizeWith(account string, under Key, items []Item) int {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if a, o := s.find(account, under); o != nil {
		return o.size + a.growth(o, items)
	}
	return new(stored).growth(nil, items)
}

// Revision changes whenever something is stored under the owner.
func (s *Storage) Revision(account string, under Key) uint64 {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if _, o := s.find(account, under); o != nil {
		return o.revision
	}
	return 0
}

// Remove drops items that the broker has dropped.
func (s *Storage) Remove(account string, under Key, items []Key) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	a, o := s.find(account, under)
	if o == nil {
		return
	}
	for _, key := range items {
		s.shrink(a, o, int(a.items[o.idOf(key)].size))
		delete(a.items, o.idOf(key))
	}
}

// Rename moves an item to another key, however full the account is.
func (s *Storage) Rename(account string, under, from, to Key) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	a, o := s.find(account, under)
	if o == nil || from == to {
		return
	}
	if moved, found := a.items[o.idOf(from)]; found {
		there := a.items[o.idOf(to)]
		s.shrink(a, o, int(min(moved.size, there.size)))
		a.items[o.idOf(to)] = item{o, max(moved.size, there.size), max(moved.usedAt, there.usedAt)}
		delete(a.items, o.idOf(from))
	}
}

// Alias gives an item a second name, for Resolve.
func (s *Storage) Alias(account string, under, alias, key Key) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if a, o := s.find(account, under); o != nil {
		a.aliases[o.idOf(alias)] = o.idOf(key)
	}
}

// Resolve returns the key that has this alias, or else the alias itself.
func (s *Storage) Resolve(account string, under, alias Key) Key {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if a, o := s.find(account, under); o != nil {
		if id, found := a.aliases[o.idOf(alias)]; found {
			return o.keyOf(id)
		}
	}
	return alias
}

// RemoveOwner drops an owner with all its items.
func (s *Storage) RemoveOwner(account string, under Key, now time.Time) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if a, o := s.find(account, under); o != nil {
		s.shrink(a, o, o.size)
		o.deleted = true
		delete(a.owners, under)
		s.sweep(now)
	}
}

// Shortage explains a rejection: it says which budget for the resource the account has used up.
func (s *Storage) Shortage(account string, r policy.Resource, budget policy.Budget) string {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	a := s.accounts[account]
	if a == nil {
		a = new(stored)
	}
	if most := s.allowance(a, budget); most < budget.Own {
		return fmt.Sprintf("the subscription has %d, and totalBudget.%s of %d allows it %d", a.size, r.Setting(), budget.Total, most)
	}
	return fmt.Sprintf("the subscription has %d, and budget.%s allows it %d", a.size, r.Setting(), budget.Own)
}

// visit says how much of its allowance each account has used, under its own budget or under the total.
func (s *Storage) visit(budgetOf func(account string) (policy.Budget, bool), visit func(account string, ratio float64)) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for account, a := range s.accounts {
		budget, known := budgetOf(account)
		if !known {
			budget = a.budget
		}
		visit(account, float64(a.size)/float64(max(1, s.allowance(a, budget))))
	}
}

// sweep drops what has expired, unless that was done a moment ago. The caller holds the mutex.
func (s *Storage) sweep(now time.Time) {
	if now.Sub(s.sweptAt) < sweepInterval {
		return
	}
	s.sweptAt = now
	for account, a := range s.accounts {
		s.dropExpiredItems(a, now)
		maps.DeleteFunc(a.aliases, func(_, id itemID) bool {
			_, found := a.items[id]
			return !found
		})
		maps.DeleteFunc(a.owners, func(_ Key, o *owner) bool { return o.size == 0 })
		if a.size == 0 {
			delete(s.accounts, account)
		}
	}
}

func (s *Storage) dropExpiredItems(a *stored, now time.Time) {
	for key, i := range a.items {
		o := i.owner
		usedAt := i.usedAt
		if o.together {
			usedAt = o.usedAt
		}
		switch {
		case o.deleted:
			delete(a.items, key)
		case usedAt.olderThan(o.lifetime, now):
			s.shrink(a, o, int(i.size))
			delete(a.items, key)
		}
	}
}
