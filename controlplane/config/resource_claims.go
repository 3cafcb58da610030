package config

import (
	"fmt"
	"slices"
)

// claim is a resource's request for something that only one resource can own: a name, a credential or a kept ID.
type claim struct {
	by    *resourceState
	label string
	// tryTake makes the resource the owner, and reports false if another resource already is.
	tryTake    func() bool
	onConflict func()
}

func (c claim) isAlreadyOwned() bool {
	_, owned := slices.BinarySearch(c.by.Owned, c.label)
	return owned
}

// resolveClaims decides claims, which are sorted with the oldest resource first. The current owner of a thing keeps it, so that an
// old resource cannot be edited to take what a newer one owns. Otherwise the oldest resource wins.
func resolveClaims(claims []claim, won func(claim)) {
	for _, alreadyOwned := range []bool{true, false} {
		for _, c := range claims {
			if c.isAlreadyOwned() != alreadyOwned {
				continue
			}
			if c.tryTake() {
				won(c)
			} else {
				c.onConflict()
			}
		}
	}
}

// owners maps each claimed thing to its owner.
type owners map[string]*resourceState

func (o owners) isOwnedByAnother(thing string, res *resourceState) bool {
	owner, taken := o[thing]
	return taken && owner != res
}

func (o owners) tryTake(thing string, res *resourceState) bool {
	if o.isOwnedByAnother(thing, res) {
		return false
	}
	o[thing] = res
	return true
}

// idOwners has the owner of each keepIds entry on one cluster.
type idOwners struct {
	entries owners
	// prefixes has every prefix that covers some entry, with the owner of those entries, or nil if they have several owners.
	prefixes owners
}

func (o idOwners) tryTake(id string, res *resourceState) bool {
	wider := coveringEntries(id)
	if o.prefixes.isOwnedByAnother(id, res) || slices.ContainsFunc(wider, func(wide string) bool { return o.entries.isOwnedByAnother(wide, res) }) {
		return false
	}
	o.entries[id] = res
	for _, wide := range wider {
		if !o.prefixes.tryTake(wide, res) {
			o.prefixes[wide] = nil
		}
	}
	return true
}

func resolveNameClaims(resources []*resourceState) {
	var claims []claim
	names := owners{}
	for _, res := range resources {
		if len(res.candidates) == 0 {
			continue
		}
		name := res.Kind.Name + " " + res.name
		claims = append(claims, claim{
			by:      res,
			label:   fmt.Sprintf("name %q", res.name),
			tryTake: func() bool { return names.tryTake(name, res) },
			onConflict: func() {
				res.result.reject(Conflict, fmt.Sprintf("the name %q belongs to %s", res.name, names[name].Resource))
				res.candidates = nil
			},
		})
	}
	resolveClaims(claims, func(c claim) { c.by.result.Owned = append(c.by.result.Owned, c.label) })
}
