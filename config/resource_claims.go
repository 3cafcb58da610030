package config

import (
	"fmt"
	"slices"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/config/kinds"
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

// awardClaims takes from each subscription the credentials and ids that are not its own, as its mistake alone. Left to the
// loader, a clash would hold back both sides.
func (t *trial) awardClaims() {
	var claims []claim
	credentials, ids, lost := owners{}, map[string]idOwners{}, map[*place]bool{}
	for cluster := range t.spec.GetClusters() {
		ids[cluster] = idOwners{owners{}, owners{}}
	}
	deny := func(p *part, refusal Refusal, at *place, format string, args ...any) {
		t.refuse(at, format, args...)
		t.refusals[p], lost[at] = refusal, true
	}
	for _, p := range t.parts {
		if p.Kind != kinds.Subscription {
			continue
		}
		spec := t.spec.GetSubscriptions()[p.name]
		for i, credential := range spec.GetCredentials() {
			who, at := CredentialName(credential), t.placeOf(p).at("credentials").index(i)
			if p.team && i >= maxTeamClaims {
				deny(p, NotAllowed, at, "a team's Subscription may have %d credentials; split it", maxTeamClaims)
				continue
			}
			claims = append(claims, claim{p, "credential " + who, func() bool { return credentials.take(who, p) }, func() {
				deny(p, Conflict, at, "%s belongs to another subscription; choose another", who)
			}})
		}
		for _, cluster := range t.clustersKeptOn(spec) {
			allowed := t.named[kinds.KafkaCluster][cluster].idsAllowedIn(p.Namespace)
			for i, id := range spec.GetKeepIds() {
				switch at := t.placeOf(p).at("keepIds").index(i); {
				case p.team && i >= maxTeamClaims:
					deny(p, NotAllowed, at, "a team's Subscription may keep %d ids; use a prefix", maxTeamClaims)
				case !mayKeep(id): // The loader says why.
				case p.team && len(NotKept([]string{id}, allowed)) > 0:
					deny(p, NotAllowed, at, "the allowedKeepIds of KafkaCluster %q do not give namespace %s %q", cluster, p.Namespace, id)
				default:
					claims = append(claims, claim{p, fmt.Sprintf("id %q on %s", id, cluster), func() bool { return ids[cluster].take(id, p) }, func() {
						deny(p, Conflict, at, "%q overlaps an id that another subscription keeps", id)
					}})
				}
			}
		}
	}
	for i, c := range claims {
		if c.by.Outbid && !c.isHeld() {
			claims[i].take = func() bool { return false }
		}
	}
	award(claims, func(c claim) { t.holds[c.by] = append(t.holds[c.by], c.label) })
	for p := range t.refusals {
		spec, at := t.spec.GetSubscriptions()[p.name], t.placeOf(p)
		spec.Credentials = dropEntries(spec.GetCredentials(), at.at("credentials"), func(_ *api.Credential, at *place) bool { return lost[at] })
		spec.KeepIds = dropEntries(spec.GetKeepIds(), at.at("keepIds"), func(_ string, at *place) bool { return lost[at] })
	}
}

// clustersKeptOn lists the clusters on which a subscription's kept ids are its own.
func (t *trial) clustersKeptOn(spec *api.Subscription) (clusters []string) {
	if len(spec.GetKeepIds()) == 0 {
		return nil
	}
	for _, name := range slices.Concat(spec.GetProduce(), spec.GetConsume()) {
		if cluster := t.spec.GetVirtualTopics()[name].GetCluster(); t.spec.GetClusters()[cluster] != nil {
			clusters = append(clusters, cluster)
		}
	}
	slices.Sort(clusters)
	return slices.Compact(clusters)
}
