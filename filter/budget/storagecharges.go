package budget

import "github.com/headgate/headgate/policy"

// state is the storage for what coordinators keep.
func (c *Charges) state() *Storage { return c.scope.Storage[policy.StateBytes] }

// isOff says that nothing needs to be counted.
func isOff(b policy.Budget) bool { return b.Own == policy.NoBudget && b.Total == policy.NoBudget }

// Store is [Storage.Store] for the connection's account.
func (c *Charges) Store(r policy.Resource, under Owner, items ...Item) (grown int, ok bool) {
	budget := c.Budget(r)
	if isOff(budget) {
		return 0, true
	}
	return c.scope.Storage[r].Store(c.account, under, items, budget, c.Now)
}

// Touch is [Storage.Touch] for the state that coordinators keep.
func (c *Charges) Touch(under Key, items ...Key) {
	c.state().Touch(c.account, under, items, c.Now)
}

// Size is [Storage.Size] for that state.
func (c *Charges) Size(under Key) int {
	return c.state().Size(c.account, under)
}

// Remove is [Storage.Remove] for that state.
func (c *Charges) Remove(under Key, items ...Key) {
	c.state().Remove(c.account, under, items)
}

// RemoveOwner is [Storage.RemoveOwner] for that state.
func (c *Charges) RemoveOwner(under Key) {
	c.state().RemoveOwner(c.account, under, c.Now)
}

// Rename is [Storage.Rename] for that state.
func (c *Charges) Rename(under, from, to Key) { c.state().Rename(c.account, under, from, to) }

// Alias is [Storage.Alias] for that state.
func (c *Charges) Alias(under, alias, key Key) { c.state().Alias(c.account, under, alias, key) }

// Resolve is [Storage.Resolve] for that state.
func (c *Charges) Resolve(under, alias Key) Key { return c.state().Resolve(c.account, under, alias) }

// SizeWith is [Storage.SizeWith] for that state.
func (c *Charges) SizeWith(under Key, items ...Item) int {
	return c.state().SizeWith(c.account, under, items)
}

// Revision is [Storage.Revision] for that state.
func (c *Charges) Revision(under Key) uint64 { return c.state().Revision(c.account, under) }

// Note is [Storage.Note] for that state.
func (c *Charges) Note(under Owner, items ...Item) {
	if budget := c.Budget(policy.StateBytes); !isOff(budget) {
		c.state().Note(c.account, under, items, budget, c.Now)
	}
}

// Shortage is [Storage.Shortage] for the connection's account.
func (c *Charges) Shortage(r policy.Resource) string {
	return c.scope.Storage[r].Shortage(c.account, r, c.Budget(r))
}
