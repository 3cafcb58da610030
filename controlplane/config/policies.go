package config

import (
	"slices"
	"time"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/policy"
)

// buildPolicies gives each listener its topics and subscriptions, and validates them with the policy compiler.
func (l *loader) buildPolicies() {
	l.checkClusters()
	// whole has every topic and credential, so that usernames are unique across listeners and unused entries are validated too.
	whole := newPolicyBuilder()
	whole.policy.IdentityProviders = l.spec.GetIdentityProviders()
	publishers := map[string][]*policyBuilder{}
	for _, name := range sortedNames(l.spec.GetVirtualTopics()) {
		whole.publish(name, l.spec.GetVirtualTopics()[name])
		publishers[name] = l.publish(name)
	}
	for _, name := range sortedNames(l.spec.GetSubscriptions()) {
		l.credentials[name] = l.buildCredentials(name)
		whole.subscription(name).Credentials = l.credentials[name]
		whole.subscription(name).AllowFrom = l.allowedNetworks(name)
		l.addGrants(name, publishers)
	}
	l.compile(whole)
	l.checkKeptIDs()
	for _, name := range sortedNames(l.listeners) {
		l.compile(l.listeners[name])
		l.completeSubscriptions(l.listeners[name])
	}
	for _, group := range l.groups {
		for _, listener := range group.Listeners {
			l.checkFixedSubscription(l.listeners[listener.Policy.GetListener()], listener)
		}
	}
	l.warnOfUnusedCredentials()
	l.warnOfUnusedProviders()
}

func (l *loader) checkClusters() {
	for _, name := range sortedNames(l.spec.GetClusters()) {
		builder := newPolicyBuilder()
		builder.policy.Cluster = l.spec.GetClusters()[name]
		builder.cluster = l.root.field("clusters", name)
		l.compile(builder)
	}
}

// completeSubscriptions adds the settings that have already been validated across all listeners. They are added after the
// listener's policy is compiled, because a conflict among three subscriptions would be reported again in other words.
func (l *loader) completeSubscriptions(builder *policyBuilder) {
	for name, subscription := range builder.policy.GetSubscriptions() {
		spec := l.spec.GetSubscriptions()[name]
		subscription.Credentials = builder.usableCredentials(l.credentials[name])
		subscription.KeepIds = spec.GetKeepIds()
		subscription.AllowFrom = spec.GetAllowFrom()
	}
}

// publish adds a virtual topic to its groups' listeners for its cluster, and returns them.
func (l *loader) publish(name string) (publishers []*policyBuilder) {
	topic := l.spec.GetVirtualTopics()[name]
	at := l.root.field("virtualTopics", name)
	l.cluster(topic.GetCluster(), at.field("cluster"))
	for i, groupName := range topic.GetGroups() {
		groupAt := at.field("groups").index(i)
		group, _ := resolve(l.report, groupAt, "group", groupName, l.spec.GetGroups(), l.root.field("groups"))
		published := false
		for listenerName, listener := range group.GetListeners() {
			if listener.GetCluster() != topic.GetCluster() {
				continue
			}
			published = true
			if builder := l.listeners[groupName+"/"+listenerName]; builder.policy.GetVirtualTopics()[name] == nil {
				builder.publish(name, topic)
				publishers = append(publishers, builder)
			}
		}
		if !published {
			l.warnf(groupAt, "group %q has no listener for cluster %q, so it does not publish this topic", groupName, topic.GetCluster())
		}
	}
	return publishers
}

// addGrants adds each of a subscription's grants to the listeners that publish the topic and that it may use.
func (l *loader) addGrants(name string, publishers map[string][]*policyBuilder) {
	at := l.root.field("subscriptions", name)
	allowed := l.allowedListeners(name)
	grants := l.grantsOf(name)
	if len(grants) == 0 {
		l.warnf(at, "it has no produce or consume, so no listener admits it")
	}
	for _, g := range grants {
		topic, defined := resolve(l.report, g.at, "virtual topic", g.topic, l.spec.GetVirtualTopics(), l.root.field("virtualTopics"))
		reached := false
		for _, builder := range publishers[g.topic] {
			if builder.admits(name) && (allowed == nil || allowed[builder] != nil) {
				builder.addGrant(g)
				reached = true
			}
		}
		if defined && !reached {
			l.warnf(g.at, "no listener that this subscription may use publishes %q", g.topic)
			alone := newPolicyBuilder()
			alone.publish(g.topic, topic)
			alone.addGrant(g)
			l.compile(alone)
		}
	}
	for builder, namedAt := range allowed {
		if !builder.admits(name) {
			l.warnf(namedAt, "%s has signIn: %s, so it admits only its own subscription", builder.policy.GetListener(), builder.policy.GetSignIn())
		} else if builder.policy.GetSubscriptions()[name] == nil {
			l.warnf(namedAt, "%s publishes none of this subscription's virtual topics, so it does not admit it", builder.policy.GetListener())
		}
	}
}

// allowedListeners returns the listeners that a subscription lists, with the location of each entry. It is nil if all are allowed.
func (l *loader) allowedListeners(name string) map[*policyBuilder]*location {
	names := l.spec.GetSubscriptions()[name].GetListeners()
	at := l.root.field("subscriptions", name, "listeners")
	if !at.isSet() {
		return nil
	}
	if len(names) == 0 {
		l.errorf(at, "an empty list could mean none or all; name some as group/listener, or remove it to allow all")
	}
	allowed := map[*policyBuilder]*location{}
	for i, listener := range names {
		builder, found := resolve(l.report, at.index(i), "listener", listener, l.listeners, l.root.field("groups"))
		if found {
			allowed[builder] = at.index(i)
		}
	}
	return allowed
}

func (l *loader) allowedNetworks(name string) []string {
	networks := l.spec.GetSubscriptions()[name].GetAllowFrom()
	at := l.root.field("subscriptions", name, "allowFrom")
	if at.isSet() && len(networks) == 0 {
		l.errorf(at, "an empty list could mean no address or any; name some, as in [198.51.100.0/24], or remove it to allow any")
	}
	return networks
}

func (l *loader) grantsOf(name string) (grants []grant) {
	add := func(direction policy.Access, topics []string) {
		at := l.root.field("subscriptions", name, direction.String())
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
		at := l.root.field("subscriptions", name, "credentials").index(i)
		credential := &api.PolicyCredential{
			Username: spec.GetUsername(), Verifier: spec.GetVerifier(), Expires: spec.GetExpires(), Token: spec.GetToken(), Certificate: spec.GetCertificate(),
		}
		usesPassword := l.checkCredential(spec, at)
		if usesPassword && (!at.field("verifier").isSet() || !at.field("username").isUsable()) {
			credential.Verifier = policy.DecoyVerifier(spec.GetUsername()).String()
		}
		if spec.GetExpires() != nil && spec.GetExpires().AsTime().Before(time.Now()) {
			l.warnf(at.field("expires"), "this has passed, so %s cannot authenticate", CredentialName(spec))
		}
		credentials = append(credentials, credential)
	}
	return credentials
}

// checkKeptIDs compares all subscriptions of each cluster, since their IDs can collide there whichever listeners they use.
func (l *loader) checkKeptIDs() {
	check := func(onCluster subscriptions) {
		l.addErrors(l.root, policy.CheckKeptIDs(onCluster))
	}
	for name, spec := range l.spec.GetSubscriptions() {
		if len(spec.GetKeepIds()) > 0 {
			check(subscriptions{name: {KeepIds: spec.GetKeepIds()}}) // it may have no cluster
		}
	}
	for _, onCluster := range l.keptIDsByCluster() {
		check(onCluster)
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

// dropSuspended runs after all validation, so that lifting a suspension cannot reveal a conflict.
func (l *loader) dropSuspended() {
	for _, builder := range l.listeners {
		for name, subscription := range builder.policy.GetSubscriptions() {
			if !l.spec.GetSubscriptions()[name].GetSuspended() {
				continue
			}
			if builder.policy.Suspended == nil {
				builder.policy.Suspended = subscriptions{}
			}
			builder.policy.Suspended[name] = namesOnly(subscription)
			delete(builder.policy.GetSubscriptions(), name)
		}
	}
}

// namesOnly keeps what identifies a subscription's clients, and nothing that could authenticate them.
func namesOnly(subscription *api.PolicySubscription) *api.PolicySubscription {
	names := &api.PolicySubscription{}
	for _, c := range subscription.GetCredentials() {
		names.Credentials = append(names.Credentials, &api.PolicyCredential{Username: c.GetUsername(), Token: c.GetToken(), Certificate: c.GetCertificate()})
	}
	return names
}
