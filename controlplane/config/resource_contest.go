package config

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/controlplane/config/kinds"
)

// awardClaims takes from each subscription the credentials and ids that are not its own, as its mistake alone. Left to the
// loader, a clash would hold back both sides.
func (t *trial) awardClaims() {
	c := &contest{trial: t, credentials: owners{}, subjects: map[[2]string]string{}, ids: map[string]idOwners{}, lost: map[*location]bool{}}
	for cluster := range t.spec.GetClusters() {
		c.ids[cluster] = idOwners{owners{}, owners{}}
	}
	for _, p := range t.parts {
		if p.Kind == kinds.Subscription {
			c.claimCredentials(p, t.spec.GetSubscriptions()[p.name])
			c.claimIDs(p, t.spec.GetSubscriptions()[p.name])
		}
	}
	award(c.claims, func(won claim) { t.holds[won.by] = append(t.holds[won.by], won.label) })
	for p := range t.refusals {
		spec, at := t.spec.GetSubscriptions()[p.name], t.placeOf(p)
		spec.Credentials = dropEntries(spec.GetCredentials(), at.at("credentials"), func(_ *api.Credential, at *location) bool { return c.lost[at] })
		spec.KeepIds = dropEntries(spec.GetKeepIds(), at.at("keepIds"), func(_ string, at *location) bool { return c.lost[at] })
	}
}

// contest is what the subscriptions of one trial ask for.
type contest struct {
	*trial
	claims      []claim
	credentials owners
	subjects    map[[2]string]string // the namespace that has each issuer's subject
	ids         map[string]idOwners  // by cluster
	lost        map[*location]bool
}

func (c *contest) deny(p *part, refusal Refusal, at *location, format string, args ...any) {
	c.refuse(at, format, args...)
	c.refusals[p], c.lost[at] = refusal, true
}

func (c *contest) enter(entry claim) {
	if entry.by.Outbid && !entry.isHeld() {
		entry.take = func() bool { return false }
	}
	c.claims = append(c.claims, entry)
}

func (c *contest) claimCredentials(p *part, spec *api.Subscription) {
	for i, credential := range spec.GetCredentials() {
		switch who, at := CredentialName(credential), c.placeOf(p).at("credentials").index(i); {
		case p.team && i >= maxTeamClaims:
			c.deny(p, NotAllowed, at, "a team's Subscription may have %d credentials; split it", maxTeamClaims)
		case p.team && IsCertificateAlone(credential) && credential.GetProof() == nil:
			// Any name might be in another's certificate, whose holder would then be signed in here, or shut out.
			c.deny(p, NotAllowed, at, "in a team's Subscription a certificate needs a password or a token beside it")
		default:
			take := func() bool { return c.takeSubject(credential.GetToken(), p) && c.credentials.take(who, p) }
			c.enter(claim{p, "credential " + who, take, func() {
				c.deny(p, Conflict, at, "%s belongs to another subscription; choose another", who)
			}})
		}
	}
}

// takeSubject keeps an issuer's subject in one namespace. A token may fit several providers of that issuer, and one that
// leads to two subscriptions signs in as neither.
func (c *contest) takeSubject(token *api.TokenHolder, p *part) bool {
	provider := c.spec.GetIdentityProviders()[token.GetProvider()]
	if provider == nil {
		return true
	}
	subject := [2]string{provider.GetIssuer(), token.GetSubject()}
	c.subjects[subject] = cmp.Or(c.subjects[subject], p.Namespace)
	return c.subjects[subject] == p.Namespace
}

func (c *contest) claimIDs(p *part, spec *api.Subscription) {
	for _, cluster := range c.clustersKeptOn(spec) {
		allowed := c.named[kinds.KafkaCluster][cluster].idsAllowedIn(p.Namespace)
		for i, id := range spec.GetKeepIds() {
			switch at := c.placeOf(p).at("keepIds").index(i); {
			case p.team && i >= maxTeamClaims:
				c.deny(p, NotAllowed, at, "a team's Subscription may keep %d ids; use a prefix", maxTeamClaims)
			case !mayKeep(id): // The loader says why.
			case p.team && len(NotKept([]string{id}, allowed)) > 0:
				c.deny(p, NotAllowed, at, "the allowedKeepIds of KafkaCluster %q do not give namespace %s %q", cluster, p.Namespace, id)
			default:
				c.enter(claim{p, fmt.Sprintf("id %q on %s", id, cluster), func() bool { return c.ids[cluster].take(id, p) }, func() {
					c.deny(p, Conflict, at, "%q overlaps an id that another subscription keeps", id)
				}})
			}
		}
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
