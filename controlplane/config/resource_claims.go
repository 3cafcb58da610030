package config

import (
	"fmt"
	"slices"
)

// claim is a part's wish for something that only one can have.
type claim struct {
	by    *part
	label string
	// take reports whether the thing was free, or the part's already.
	take func() bool
	lose func()
}

func (c claim) isHeld() bool {
	_, held := slices.BinarySearch(c.by.Holds, c.label)
	return held
}

// award settles claims that stand oldest part first. Whoever held a thing keeps it, so that an old resource cannot be
// edited to take a newer one's. Among the rest, the oldest wins.
func award(claims []claim, won func(claim)) {
	for _, incumbents := range []bool{true, false} {
		for _, c := range claims {
			if c.isHeld() != incumbents {
				continue
			}
			if c.take() {
				won(c)
			} else {
				c.lose()
			}
		}
	}
}

// owners says whose each thing is.
type owners map[string]*part

func (o owners) isOthers(thing string, p *part) bool {
	owner, taken := o[thing]
	return taken && owner != p
}

func (o owners) take(thing string, p *part) bool {
	if o.isOthers(thing, p) {
		return false
	}
	o[thing] = p
	return true
}

// idOwners says whose each entry of keepIds is on one cluster.
type idOwners struct {
	entries owners
	// below has each prefix that covers some entry, with no part where the entries are of several.
	below owners
}

func (o idOwners) take(id string, p *part) bool {
	wider := covering(id)
	if o.below.isOthers(id, p) || slices.ContainsFunc(wider, func(wide string) bool { return o.entries.isOthers(wide, p) }) {
		return false
	}
	o.entries[id] = p
	for _, wide := range wider {
		if !o.below.take(wide, p) {
			o.below[wide] = nil
		}
	}
	return true
}

func awardNames(parts []*part) {
	var claims []claim
	names := owners{}
	for _, p := range parts {
		if len(p.candidates) == 0 {
			continue
		}
		name := p.Kind.Name + " " + p.name
		claims = append(claims, claim{p, fmt.Sprintf("name %q", p.name), func() bool { return names.take(name, p) }, func() {
			p.found.refuse(Conflict, fmt.Sprintf("the name %q belongs to %s", p.name, names[name].Resource))
			p.candidates = nil
		}})
	}
	award(claims, func(c claim) { c.by.found.Holds = append(c.by.found.Holds, c.label) })
}
