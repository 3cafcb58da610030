package policy

import (
	"github.com/headgate/headgate/api"
)

// Access is what a request wants to do with a topic.
type Access uint8

// The kinds of access. As in Kafka's ACLs, either of the first two implies Describe.
const (
	Produce Access = iota
	Consume
	Describe

	directions = 2
)

func (a Access) String() string {
	return [...]string{Produce: "produce", Consume: "consume", Describe: "describe"}[a]
}

// opposite returns Consume for Produce, and Produce for Consume.
func (a Access) opposite() Access { return Produce + Consume - a }

const maxSubscriptionName = 63

// Subscription is a client organisation or application.
type Subscription struct {
	Name string
	// AllowFrom is empty when clients may authenticate from any address.
	AllowFrom Networks

	byName, bySource [directions]patternMap[*VirtualTopic]
	resizesNames     bool
	nameGrowth       int
	converts         [directions]bool
	idPrefix         string
	producerRange    int64
	keptIDs          patternMap[struct{}]
}

// Grants reports whether the subscription is granted any virtual topic in that direction.
func (s *Subscription) Grants(direction Access) bool {
	return len(s.byName[direction]) > 0
}

// NameGrowth returns the most bytes by which a topic's name grows when the subscription's Produce is rewritten to the source's
// name. It reports false if no name changes its length.
func (s *Subscription) NameGrowth() (most int, resizes bool) { return s.nameGrowth, s.resizesNames }

// Sources lists the source topics that the subscription is granted. It reports false when a prefix makes the list open-ended.
func (s *Subscription) Sources() (sources []string, complete bool) {
	for direction := range Access(directions) {
		for _, entry := range s.bySource[direction] {
			if entry.prefix {
				return nil, false
			}
			if _, listed := lookup(s.bySource[Produce], entry.stem); direction == Produce || !listed {
				sources = append(sources, entry.stem)
			}
		}
	}
	return sources, true
}

// find returns the granted virtual topic that matches a name, or nil. For Describe, a grant in either direction will do.
func find[S text](grants *[directions]patternMap[*VirtualTopic], access Access, name S) *VirtualTopic {
	if access == Describe {
		if v := find(grants, Consume, name); v != nil {
			return v
		}
		access = Produce
	}
	v, _ := lookup(grants[access], name)
	return v
}

func (p *Policy) addSubscription(name string, whole *api.Policy, at location) {
	spec := whole.GetSubscriptions()[name]
	if name == "" || len(name) > maxSubscriptionName || !onlyWordCharacters(name, "_-") {
		at.report("%q is not a subscription name: use up to %d letters, digits, underscores and hyphens, and no dot",
			name, maxSubscriptionName)
	}
	s := &Subscription{Name: name, idPrefix: IDPrefixOf(name), producerRange: producerRangeOf(name), keptIDs: compileKeptIDs(spec.GetKeepIds())}
	s.AllowFrom = compileNetworks(spec.GetAllowFrom(), at.at("allowFrom"))
	p.addGrants(s, Produce, spec.GetProduce(), at.at("produce"))
	p.addGrants(s, Consume, spec.GetConsume(), at.at("consume"))
	s.checkDirectionsAgree(at)
	for i, credential := range spec.GetCredentials() {
		p.addCredential(s, credential, whole.GetIdentityProviders(), at.at("credentials").index(i))
	}
	if name == whole.GetSubscription() {
		p.setListenerSubscription(s, at)
	}
}

func (p *Policy) addGrants(s *Subscription, direction Access, names []string, at location) {
	var byName, bySource []patternEntry[*VirtualTopic]
	position := make(map[*VirtualTopic]int, len(names))
	for i, name := range names {
		v := p.topics[name]
		switch _, repeated := position[v]; {
		case v == nil:
			at.index(i).report("there is no virtual topic %q", name)
		case !v.offers[direction]:
			at.index(i).report("virtual topic %q does not offer %s; add %[2]s: {} to it", name, direction)
		case repeated:
			at.index(i).report("%q is listed twice", name)
		default:
			position[v] = i
			s.converts[direction] = s.converts[direction] || v.converts[direction]
			if growth := len(v.source.stem) - len(v.name.stem); direction == Produce && growth != 0 {
				s.resizesNames = true
				s.nameGrowth = max(s.nameGrowth, growth)
			}
			byName = append(byName, patternEntry[*VirtualTopic]{v.name, v})
			bySource = append(bySource, patternEntry[*VirtualTopic]{v.source, v})
		}
	}
	reported := map[*VirtualTopic]bool{}
	s.bySource[direction] = newPatternMap(bySource, func(wide, narrow patternEntry[*VirtualTopic]) {
		reported[narrow.value] = true
		// The message does not name the source, because a team reads it in its Subscription's status.
		at.index(position[narrow.value]).report("%q and %q both lead to one source; a subscription may %s each source under one name only",
			wide.value.Name(), narrow.value.Name(), direction)
	})
	s.byName[direction] = newPatternMap(byName, func(wide, narrow patternEntry[*VirtualTopic]) {
		if !reported[narrow.value] {
			at.index(position[narrow.value]).report("%q also covers the name %q, so it could mean either source; rename one", wide.pattern, narrow.pattern)
		}
	})
}

// checkDirectionsAgree rejects a name that has one source for producing and another for consuming, because Metadata can describe
// only one.
func (s *Subscription) checkDirectionsAgree(at location) {
	for direction := range Access(directions) {
		for _, entry := range s.byName[direction] {
			narrow := entry.value
			wide := find(&s.byName, direction.opposite(), entry.stem)
			if wide == nil {
				continue
			}
			if source, _ := wide.sourceOf(entry.stem); source != narrow.source.stem {
				at.at(direction.String()).report("%q also covers the name %q, with another source; rename one", wide.Name(), narrow.Name())
			}
		}
	}
}
