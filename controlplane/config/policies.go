package config

import (
	"slices"
	"time"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/policy"
)

// buildPolicies gives each listener its share of the topics and subscriptions, and has the policy compiler check them.
func (l *loader) buildPolicies() {
	for _, name := range sortedNames(l.spec.GetClusters()) {
		d := newDraft()
		d.policy.Cluster, d.cluster = l.spec.GetClusters()[name], l.root.at("clusters", name)
		l.compile(d)
	}
	// whole holds every name and credential, so usernames are unique across listeners and unused parts are checked too.
	whole := newDraft()
	whole.policy.IdentityProviders = l.spec.GetIdentityProviders()
	publishers := map[string][]*draft{}
	for _, name := range sortedNames(l.spec.GetVirtualTopics()) {
		whole.publish(name, l.spec.GetVirtualTopics()[name])
		publishers[name] = l.publish(name)
	}
	for _, name := range sortedNames(l.spec.GetSubscriptions()) {
		l.credentials[name] = l.buildCredentials(name)
		whole.subscription(name).Credentials = l.credentials[name]
		whole.subscription(name).AllowFrom = l.allowedNetworks(name)
		l.admit(name, publishers)
	}
	l.compile(whole)
	l.checkKeptIDs()
	for _, name := range sortedNames(l.listeners) {
		d := l.listeners[name]
		l.compile(d)
		// These were checked across listeners above. A second look would only word a clash of three differently.
		for name, subscription := range d.policy.GetSubscriptions() {
			subscription.Credentials = d.usableOn(l.credentials[name])
			subscription.KeepIds = l.spec.GetSubscriptions()[name].GetKeepIds()
			subscription.AllowFrom = whole.subscription(name).GetAllowFrom()
		}
	}
	for _, group := range l.groups {
		for _, listener := range group.Listeners {
			l.checkOwnSubscription(l.listeners[listener.Policy.GetListener()], listener)
		}
	}
	l.checkIdentities()
}

// publish adds a virtual topic to its groups' listeners for its cluster, and returns them.
func (l *loader) publish(name string) (publishers []*draft) {
	topic, at := l.spec.GetVirtualTopics()[name], l.root.at("virtualTopics", name)
	l.cluster(topic.GetCluster(), at.at("cluster"))
	for i, groupName := range topic.GetGroups() {
		groupAt := at.at("groups").index(i)
		group, _ := resolve(l.report, groupAt, "group", groupName, l.spec.GetGroups(), l.root.at("groups"))
		published := false
		for listenerName, listener := range group.GetListeners() {
			if listener.GetCluster() != topic.GetCluster() {
				continue
			}
			published = true
			if d := l.listeners[groupName+"/"+listenerName]; d.policy.GetVirtualTopics()[name] == nil {
				d.publish(name, topic)
				publishers = append(publishers, d)
			}
		}
		if !published {
			l.warn(groupAt, "group %q has no listener for cluster %q, so it does not publish this topic", groupName, topic.GetCluster())
		}
	}
	return publishers
}

// admit adds each of a subscription's grants to the listeners that publish the topic and that it may use.
func (l *loader) admit(name string, publishers map[string][]*draft) {
	at := l.root.at("subscriptions", name)
	allowed := l.allowedListeners(name)
	grants := l.grantsOf(name)
	if len(grants) == 0 {
		l.warn(at, "it has no produce or consume, so no listener admits it")
	}
	for _, g := range grants {
		topic, defined := resolve(l.report, g.at, "virtual topic", g.topic, l.spec.GetVirtualTopics(), l.root.at("virtualTopics"))
		reached := false
		for _, d := range publishers[g.topic] {
			if d.admits(name) && (allowed == nil || allowed[d] != nil) {
				d.grant(g)
				reached = true
			}
		}
		if defined && !reached {
			l.warn(g.at, "no listener that this subscription may use publishes %q", g.topic)
			alone := newDraft()
			alone.publish(g.topic, topic)
			alone.grant(g)
			l.compile(alone)
		}
	}
	for d, namedAt := range allowed {
		if !d.admits(name) {
			l.warn(namedAt, "%s has signIn: %s, so it admits only its own subscription", d.policy.GetListener(), d.policy.GetSignIn())
		} else if d.policy.GetSubscriptions()[name] == nil {
			l.warn(namedAt, "%s publishes none of this subscription's virtual topics, so it does not admit it", d.policy.GetListener())
		}
	}
}

// allowedListeners returns the listeners that a subscription names, with where it does. It is nil when all are allowed.
func (l *loader) allowedListeners(name string) map[*draft]*location {
	names, at := l.spec.GetSubscriptions()[name].GetListeners(), l.root.at("subscriptions", name, "listeners")
	if !at.written() {
		return nil
	}
	if len(names) == 0 {
		l.refuse(at, "an empty list could mean none or all; name some as group/listener, or remove it to allow all")
	}
	allowed := map[*draft]*location{}
	for i, listener := range names {
		if d, ok := resolve(l.report, at.index(i), "listener", listener, l.listeners, l.root.at("groups")); ok {
			allowed[d] = at.index(i)
		}
	}
	return allowed
}

func (l *loader) allowedNetworks(name string) []string {
	networks, at := l.spec.GetSubscriptions()[name].GetAllowFrom(), l.root.at("subscriptions", name, "allowFrom")
	if at.written() && len(networks) == 0 {
		l.refuse(at, "an empty list could mean no address or any; name some, as in [198.51.100.0/24], or remove it to allow any")
	}
	return networks
}

func (l *loader) grantsOf(name string) (grants []grant) {
	add := func(direction policy.Access, topics []string) {
		at := l.root.at("subscriptions", name, direction.String())
		for i, topic := range topics {
			grants = append(grants, grant{grantList{name, direction.String()}, topic, at.index(i)})
		}
	}
	add(policy.Produce, l.spec.GetSubscriptions()[name].GetProduce())
	add(policy.Consume, l.spec.GetSubscriptions()[name].GetConsume())
	return grants
}

// buildCredentials gives each password a verifier that accepts nothing, until deriveVerifiers replaces it.
func (l *loader) buildCredentials(name string) (credentials []*api.PolicyCredential) {
	for i, spec := range l.spec.GetSubscriptions()[name].GetCredentials() {
		at := l.root.at("subscriptions", name, "credentials").index(i)
		credential := &api.PolicyCredential{
			Username: spec.GetUsername(), Verifier: spec.GetVerifier(), Expires: spec.GetExpires(), Token: spec.GetToken(), Certificate: spec.GetCertificate(),
		}
		if l.checkProof(spec, at) && (!at.at("verifier").written() || !at.at("username").usable()) {
			credential.Verifier = policy.DecoyVerifier(spec.GetUsername()).String()
		}
		if spec.GetExpires() != nil && spec.GetExpires().AsTime().Before(time.Now()) {
			l.warn(at.at("expires"), "this has passed, so %s cannot sign in", CredentialName(spec))
		}
		credentials = append(credentials, credential)
	}
	return credentials
}

// checkKeptIDs compares all subscriptions of each cluster, since their ids meet there whichever listeners they use.
func (l *loader) checkKeptIDs() {
	check := func(together subscriptions) {
		l.refuseAll(l.root, policy.CheckKeptIDs(together))
	}
	for name, spec := range l.spec.GetSubscriptions() {
		if len(spec.GetKeepIds()) > 0 {
			check(subscriptions{name: {KeepIds: spec.GetKeepIds()}}) // it may have no cluster
		}
	}
	for _, together := range l.keptIDsByCluster() {
		check(together)
	}
}

type subscriptions = map[string]*api.PolicySubscription

func (l *loader) keptIDsByCluster() map[string]subscriptions {
	byCluster := map[string]subscriptions{}
	for name, spec := range l.spec.GetSubscriptions() {
		if len(spec.GetKeepIds()) == 0 {
			continue
		}
		kept := &api.PolicySubscription{KeepIds: spec.GetKeepIds()}
		for _, topicName := range slices.Concat(spec.GetProduce(), spec.GetConsume()) {
			if topic := l.spec.GetVirtualTopics()[topicName]; topic != nil {
				if byCluster[topic.GetCluster()] == nil {
					byCluster[topic.GetCluster()] = subscriptions{}
				}
				byCluster[topic.GetCluster()][name] = kept
			}
		}
	}
	return byCluster
}

// dropSuspended comes after all checks, so that lifting a suspension cannot bring a clash to light.
func (l *loader) dropSuspended() {
	for _, d := range l.listeners {
		for name, subscription := range d.policy.GetSubscriptions() {
			if !l.spec.GetSubscriptions()[name].GetSuspended() {
				continue
			}
			if d.policy.Suspended == nil {
				d.policy.Suspended = subscriptions{}
			}
			d.policy.Suspended[name] = namesOnly(subscription)
			delete(d.policy.GetSubscriptions(), name)
		}
	}
}

// namesOnly keeps what identifies a subscription's clients, and nothing that could admit them.
func namesOnly(subscription *api.PolicySubscription) *api.PolicySubscription {
	names := &api.PolicySubscription{}
	for _, c := range subscription.GetCredentials() {
		names.Credentials = append(names.Credentials, &api.PolicyCredential{Username: c.GetUsername(), Token: c.GetToken(), Certificate: c.GetCertificate()})
	}
	return names
}
