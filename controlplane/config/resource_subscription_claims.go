package config

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/controlplane/config/kinds"
)

// resolveSubscriptionClaims removes from each subscription the credentials and IDs that it may not have, and reports an error on
// that subscription only. The loader would hold back both sides of a conflict.
func (a *attempt) resolveSubscriptionClaims() {
	c := &claimResolver{attempt: a, credentials: owners{}, subjects: map[[2]string]string{}, ids: map[string]idOwners{}, denied: map[*location]bool{}}
	for cluster := range a.spec.GetClusters() {
		c.ids[cluster] = idOwners{owners{}, owners{}}
	}
	for _, res := range a.resources {
		if res.Kind == kinds.Subscription {
			c.claimCredentials(res, a.spec.GetSubscriptions()[res.name])
			c.claimIDs(res, a.spec.GetSubscriptions()[res.name])
		}
	}
	resolveClaims(c.claims, func(won claim) { a.ownedBy[won.by] = append(a.ownedBy[won.by], won.label) })
	for res := range a.rejections {
		spec := a.spec.GetSubscriptions()[res.name]
		at := a.locationOf(res)
		spec.Credentials = dropEntries(spec.GetCredentials(), at.field("credentials"), func(_ *api.Credential, at *location) bool { return c.denied[at] })
		spec.KeepIds = dropEntries(spec.GetKeepIds(), at.field("keepIds"), func(_ string, at *location) bool { return c.denied[at] })
	}
}

// claimResolver collects and decides the claims of one attempt's subscriptions.
type claimResolver struct {
	*attempt
	claims      []claim
	credentials owners
	subjects    map[[2]string]string // the namespace that owns each pair of issuer and subject
	ids         map[string]idOwners  // by cluster
	denied      map[*location]bool
}

func (c *claimResolver) deny(res *resourceState, reason Reason, at *location, format string, args ...any) {
	c.errorf(at, format, args...)
	c.rejections[res] = reason
	c.denied[at] = true
}

func (c *claimResolver) add(entry claim) {
	if entry.by.LostConflict && !entry.isAlreadyOwned() {
		entry.tryTake = func() bool { return false }
	}
	c.claims = append(c.claims, entry)
}

func (c *claimResolver) claimCredentials(res *resourceState, spec *api.Subscription) {
	for i, credential := range spec.GetCredentials() {
		switch who, at := CredentialName(credential), c.locationOf(res).field("credentials").index(i); {
		case res.isTeam && i >= maxTeamClaims:
			c.deny(res, NotAllowed, at, "a team's Subscription may have %d credentials; split it", maxTeamClaims)
		case res.isTeam && IsCertificateAlone(credential) && credential.GetProof() == nil:
			// Someone else's certificate might have that name, and would then authenticate as this subscription or be locked out.
			c.deny(res, NotAllowed, at, "in a team's Subscription a certificate needs a password or a token as well")
		default:
			take := func() bool { return c.tryTakeSubject(credential.GetToken(), res) && c.credentials.tryTake(who, res) }
			c.add(claim{res, "credential " + who, take, func() {
				c.deny(res, Conflict, at, "%s belongs to another subscription; choose another", who)
			}})
		}
	}
}

// tryTakeSubject keeps each subject of an issuer in one namespace. A token may match several providers of that issuer, and a token
// that leads to two subscriptions is rejected.
func (c *claimResolver) tryTakeSubject(token *api.TokenHolder, res *resourceState) bool {
	provider := c.spec.GetIdentityProviders()[token.GetProvider()]
	if provider == nil {
		return true
	}
	subject := [2]string{provider.GetIssuer(), token.GetSubject()}
	c.subjects[subject] = cmp.Or(c.subjects[subject], res.Namespace)
	return c.subjects[subject] == res.Namespace
}

func (c *claimResolver) claimIDs(res *resourceState, spec *api.Subscription) {
	for _, cluster := range c.clustersKeptOn(spec) {
		allowed := c.named[kinds.KafkaCluster][cluster].idsAllowedIn(res.Namespace)
		for i, id := range spec.GetKeepIds() {
			switch at := c.locationOf(res).field("keepIds").index(i); {
			case res.isTeam && i >= maxTeamClaims:
				c.deny(res, NotAllowed, at, "a team's Subscription may keep %d ids; use a prefix", maxTeamClaims)
			case !isValidKeptID(id): // The loader reports the error.
			case res.isTeam && len(UncoveredKeptIDs([]string{id}, allowed)) > 0:
				c.deny(res, NotAllowed, at, "the allowedKeepIds of KafkaCluster %q do not give namespace %s %q", cluster, res.Namespace, id)
			default:
				c.add(claim{res, fmt.Sprintf("id %q on %s", id, cluster), func() bool { return c.ids[cluster].tryTake(id, res) }, func() {
					c.deny(res, Conflict, at, "%q overlaps an id that another subscription keeps", id)
				}})
			}
		}
	}
}

// clustersKeptOn lists the clusters on which a subscription claims its kept IDs.
func (a *attempt) clustersKeptOn(spec *api.Subscription) (clusters []string) {
	if len(spec.GetKeepIds()) == 0 {
		return nil
	}
	for _, name := range slices.Concat(spec.GetProduce(), spec.GetConsume()) {
		if cluster := a.spec.GetVirtualTopics()[name].GetCluster(); a.spec.GetClusters()[cluster] != nil {
			clusters = append(clusters, cluster)
		}
	}
	slices.Sort(clusters)
	return slices.Compact(clusters)
}
