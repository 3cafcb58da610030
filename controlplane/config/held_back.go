package config

import (
	"maps"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/headgate/headgate/api"
)

// loadState is what one load passes on to the next.
type loadState struct {
	listeners     map[string]*Listener // by group/listener
	subscriptions map[string]*api.Subscription
	verifiers     verifiers
	secrets       *secrets
	keyPairs      map[string]keyPair // by setting
	accessSecrets map[secretSource]accessSecret
	lastGood      map[secretSource]string // the last good values of the damaged secrets that grant no access
}

func (l *loader) saveState(known verifiers) loadState {
	s := loadState{
		listeners: map[string]*Listener{}, subscriptions: l.spec.GetSubscriptions(), verifiers: known,
		secrets: l.secrets, keyPairs: l.recovery.keyPairs, accessSecrets: l.recovery.accessSecrets,
	}
	for _, group := range l.groups {
		for _, listener := range group.Listeners {
			p := listener.Policy
			s.listeners[p.GetListener()] = &Listener{ClusterName: listener.ClusterName, Policy: &api.Policy{
				SignIn: p.GetSignIn(), VirtualTopics: p.GetVirtualTopics(), Subscriptions: maps.Clone(p.GetSubscriptions()),
			}}
		}
	}
	return s
}

// holdBack reduces each invalid subscription, on each listener, to the access that it had there before and that the file still
// clearly gives it. A revoked password says nothing about the rest of its subscription, so only its own credential is lost.
func (l *loader) holdBack(invalid map[string]bool, last loadState) {
	exempt := l.withOnlyRevokedPasswords()
	for _, group := range l.groups {
		for _, listener := range group.Listeners {
			subscriptions := listener.Policy.GetSubscriptions()
			for name := range invalid {
				if subscriptions[name] == nil || exempt[name] {
					continue
				}
				subscriptions[name] = l.heldBackSubscription(name, listener, last)
				if subscriptions[name] == nil {
					delete(subscriptions, name)
				}
			}
		}
	}
	l.attachProviders()
}

// heldBackSubscription returns the access that an invalid subscription keeps on a listener, or nil if it keeps none.
func (l *loader) heldBackSubscription(name string, listener *Listener, last loadState) *api.PolicySubscription {
	previous := last.listeners[listener.Policy.GetListener()]
	if previous == nil || previous.ClusterName != listener.ClusterName || AuthenticationOf(previous.Policy) != AuthenticationOf(listener.Policy) {
		return nil
	}
	before := previous.Policy.GetSubscriptions()[name]
	requested := listener.Policy.GetSubscriptions()[name]
	at := l.root.field("subscriptions", name)
	if before == nil || !at.field("suspended").isUsable() || hasSkippedSetting(at) {
		return nil
	}
	if len(UncoveredKeptIDs(before.GetKeepIds(), requested.GetKeepIds())) > 0 {
		return nil // Removing only the ID would move its consumers to a consumer group that has no offsets.
	}
	topics := listener.Policy.GetVirtualTopics()
	credentials := l.remainingCredentials(name, before, last.subscriptions[name])
	remaining := &api.PolicySubscription{
		Credentials: l.listeners[listener.Policy.GetListener()].usableCredentials(credentials),
		KeepIds:     before.GetKeepIds(),
		AllowFrom:   before.GetAllowFrom(),
		Produce: intersect(before.GetProduce(), requested.GetProduce(), func(topic string) bool {
			return sameSource(topic, previous, listener) && topics[topic].GetProduce() != nil
		}),
		Consume: intersect(before.GetConsume(), requested.GetConsume(), func(topic string) bool {
			return sameSource(topic, previous, listener) && topics[topic].GetConsume() != nil
		}),
	}
	if at.field("allowFrom").isSet() {
		remaining.AllowFrom = CommonNetworks(before.GetAllowFrom(), requested.GetAllowFrom())
		if len(requested.GetAllowFrom()) == 0 || len(remaining.GetAllowFrom()) == 0 {
			return nil
		}
	}
	if len(remaining.GetProduce())+len(remaining.GetConsume()) == 0 {
		return nil
	}
	return remaining
}

// hasSkippedSetting reports whether a known setting under a location was not read. It might have been a restriction.
func hasSkippedSetting(at *location) bool {
	return at.hasSkippedKey || slices.ContainsFunc(at.children, hasSkippedSetting)
}

func sameSource(topic string, a, b *Listener) bool {
	return a.Policy.GetVirtualTopics()[topic].GetSource() == b.Policy.GetVirtualTopics()[topic].GetSource()
}

func intersect(before, requested []string, stillValid func(string) bool) []string {
	still := setOf(requested)
	return slices.DeleteFunc(slices.Clone(before), func(entry string) bool { return !still[entry] || !stillValid(entry) })
}

// remainingCredentials returns the credentials that a held-back subscription keeps: those that have not changed, and those
// whose password cannot be read but is still configured at the same source.
func (l *loader) remainingCredentials(name string, before *api.PolicySubscription, previousSpec *api.Subscription) (remaining []*api.PolicyCredential) {
	previousByName := map[string]*api.PolicyCredential{}
	for _, credential := range before.GetCredentials() {
		previousByName[CredentialName(credential)] = credential
	}
	previousSources := map[string]secretSource{}
	for _, spec := range slices.Backward(previousSpec.GetCredentials()) {
		previousSources[CredentialName(spec)] = sourceOf(spec.GetPassword())
	}
	for i, requested := range l.credentials[name] {
		credentialName := CredentialName(requested)
		previous := previousByName[credentialName]
		delete(previousByName, credentialName) // A repeated credential is kept only once.
		at := l.root.field("subscriptions", name, "credentials").index(i)
		if previous == nil || !at.field("expires").isUsable() || !at.field("certificate").isUsable() || !at.field("token", "provider").isUsable() {
			continue
		}
		source := sourceOf(l.spec.GetSubscriptions()[name].GetCredentials()[i].GetPassword())
		passwordUnreadable := source == previousSources[credentialName] && l.secretCache[source].err != nil
		if kept := keptCredential(previous, requested, passwordUnreadable); kept != nil {
			remaining = append(remaining, kept)
		}
	}
	return remaining
}

// keptCredential returns the previous credential with the earlier of the two expiry times, or nil if anything else has changed.
func keptCredential(previous, requested *api.PolicyCredential, passwordUnreadable bool) *api.PolicyCredential {
	kept := proto.CloneOf(requested)
	kept.Expires = previous.GetExpires()
	if passwordUnreadable {
		kept.Verifier = previous.GetVerifier()
	}
	if !proto.Equal(kept, previous) {
		return nil
	}
	if expires := requested.GetExpires(); expires != nil && (kept.GetExpires() == nil || expires.AsTime().Before(kept.GetExpires().AsTime())) {
		kept.Expires = expires
	}
	return kept
}
