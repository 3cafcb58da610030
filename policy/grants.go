package policy

import "iter"

// Grant is a virtual topic that a subscription holds. With Prefix, Name and Source are what precedes their stars.
type Grant struct {
	Name, Source string
	Prefix       bool
}

// Held lists the subscription's virtual topics in one direction, in order of name.
func (s *Subscription) Held(direction Access) iter.Seq[Grant] {
	return func(yield func(Grant) bool) {
		for _, entry := range s.byName[direction] {
			if !yield(Grant{Name: entry.stem, Source: entry.value.source.stem, Prefix: entry.prefix}) {
				return
			}
		}
	}
}
