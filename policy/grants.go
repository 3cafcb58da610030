package policy

import "iter"

// Grant is a virtual topic that is granted to a subscription. If Prefix is set, Name and Source are prefixes, without their
// stars.
type Grant struct {
	Name, Source string
	Prefix       bool
}

// Granted lists the virtual topics that are granted to the subscription in one direction, sorted by name.
func (s *Subscription) Granted(direction Access) iter.Seq[Grant] {
	return func(yield func(Grant) bool) {
		for _, entry := range s.byName[direction] {
			if !yield(Grant{Name: entry.stem, Source: entry.value.source.stem, Prefix: entry.prefix}) {
				return
			}
		}
	}
}
