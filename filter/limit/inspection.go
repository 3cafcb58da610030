package limit

import "time"

// InspectAllFor is how long all of an account's batches are inspected, once one has been found to differ from its header.
const InspectAllFor = 7 * 24 * time.Hour

// InspectAll starts that time again.
func (a *Account) InspectAll(now time.Time) { a.inspectUntil.Store(now.Add(InspectAllFor).Unix()) }

// InspectsAll reports whether it is running.
func (a *Account) InspectsAll(now time.Time) bool { return now.Unix() < a.inspectUntil.Load() }
