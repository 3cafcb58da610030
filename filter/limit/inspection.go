package limit

import "time"

// inspectAllFor is how long all of an account's batches are inspected, once one has been found to differ from its header.
const inspectAllFor = 7 * 24 * time.Hour

// InspectAll has every batch of the account inspected for the next week.
func (a *Account) InspectAll(now time.Time) { a.inspectUntil.Store(now.Add(inspectAllFor).Unix()) }

// InspectsAll reports whether every batch of the account is inspected.
func (a *Account) InspectsAll(now time.Time) bool { return now.Unix() < a.inspectUntil.Load() }
