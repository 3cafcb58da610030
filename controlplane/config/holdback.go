package config

import (
	"maps"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/headgate/headgate/api"
)

// served is what a load needs to know of the one before it.
type served struct {
	listeners     map[string]*Listener // by group/listener
	subscriptions map[string]*api.Subscription
	verifiers     verifiers
	secrets       *secrets
	keyPairs      map[string]keyPair // by setting
	accessSecrets map[source]accessSecret
	kept          map[source]string // the last good values of faulty secrets that grant no access
}

func (l *loader) served(known verifiers) served {
	s := served{
		listeners: map[string]*Listener{}, subscriptions: l.spec.GetSubscriptions(), verifiers: known,
		secrets: l.secrets, keyPairs: l.tolerance.keyPairs, accessSecrets: l.tolerance.accessSecrets,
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

// holdBack leaves each faulty subscription, on each listener, only what it had there and the file still plainly gives it.
// A revoked password leaves no doubt about the rest of its subscription, so it costs only its own credential.
func (l *loader) holdBack(faulty map[string]bool, last served) {
	spared := l.lackingOnlyPasswords()
	for _, group := range l.groups {
		for _, listener := range group.Listeners {
			subscriptions := listener.Policy.GetSubscriptions()
			for name := range faulty {
				if subscriptions[name] == nil || spared[name] {
					continue
				}
				subscriptions[name] = l.remainder(name, listener, last)
				if subscriptions[name] == nil {
					delete(subscriptions, name)
				}
			}
		}
	}
	l.attachProviders()
}

// remainder is what a listener still gives a faulty subscription. It is nil when the listener cannot admit it.
func (l *loader) remainder(name string, listener *Listener, last served) *api.PolicySubscription {
	former := last.listeners[listener.Policy.GetListener()]
	if former == nil || former.ClusterName != listener.ClusterName || AuthenticationOf(former.Policy) != AuthenticationOf(listener.Policy) {
		return nil
	}
	had, asked := former.Policy.GetSubscriptions()[name], listener.Policy.GetSubscriptions()[name]
	at := l.root.at("subscriptions", name)
	if had == nil || !at.at("suspended").usable() || hasUnread(at) {
		return nil
	}
	if len(NotKept(had.GetKeepIds(), asked.GetKeepIds())) > 0 {
		return nil // taking only the id away would move its consumers to a group with no offsets
	}
	left := &api.PolicySubscription{
		Credentials: l.listeners[listener.Policy.GetListener()].usableOn(l.remainingCredentials(name, had, last.subscriptions[name])),
		KeepIds:     had.GetKeepIds(),
		AllowFrom:   had.GetAllowFrom(),
		Produce: common(had.GetProduce(), asked.GetProduce(), func(topic string) bool {
			return sameSource(topic, former, listener) && listener.Policy.GetVirtualTopics()[topic].GetProduce() != nil
		}),
		Consume: common(had.GetConsume(), asked.GetConsume(), func(topic string) bool {
			return sameSource(topic, former, listener) && listener.Policy.GetVirtualTopics()[topic].GetConsume() != nil
		}),
	}
	if at.at("allowFrom").written() {
		left.AllowFrom = CommonNetworks(had.GetAllowFrom(), asked.GetAllowFrom())
		if len(asked.GetAllowFrom()) == 0 || len(left.GetAllowFrom()) == 0 {
			return nil
		}
	}
	if len(left.GetProduce())+len(left.GetConsume()) == 0 {
		return nil
	}
	return left
}

// hasUnread reports whether a known setting was passed over somewhere under a place. It may take something away.
func hasUnread(at *location) bool {
	return at.unread || slices.ContainsFunc(at.children, hasUnread)
}

func sameSource(topic string, a, b *Listener) bool {
	return a.Policy.GetVirtualTopics()[topic].GetSource() == b.Policy.GetVirtualTopics()[topic].GetSource()
}

func common(had, asked []string, stands func(string) bool) []string {
	still := setOf(asked)
	return slices.DeleteFunc(slices.Clone(had), func(entry string) bool { return !still[entry] || !stands(entry) })
}

// remainingCredentials keeps those whose password is unchanged, or out of reach in the place where it was.
func (l *loader) remainingCredentials(name string, had *api.PolicySubscription, formerSpec *api.Subscription) (left []*api.PolicyCredential) {
	former, sources := map[string]*api.PolicyCredential{}, map[string]source{}
	for _, credential := range had.GetCredentials() {
		former[CredentialName(credential)] = credential
	}
	for _, spec := range slices.Backward(formerSpec.GetCredentials()) {
		sources[CredentialName(spec)] = sourceOf(spec.GetPassword())
	}
	for i, asked := range l.credentials[name] {
		who, at := CredentialName(asked), l.root.at("subscriptions", name, "credentials").index(i)
		from := sourceOf(l.spec.GetSubscriptions()[name].GetCredentials()[i].GetPassword())
		outOfReach := from == sources[who] && l.fetched[from].err != nil
		before := former[who]
		delete(former, who)
		if before == nil || !at.at("expires").usable() || !at.at("certificate").usable() || !at.at("token", "provider").usable() {
			continue
		}
		kept := proto.CloneOf(asked)
		kept.Expires = before.GetExpires()
		if outOfReach {
			kept.Verifier = before.GetVerifier()
		}
		if !proto.Equal(kept, before) {
			continue
		}
		if ends := asked.GetExpires(); ends != nil && (kept.GetExpires() == nil || ends.AsTime().Before(kept.GetExpires().AsTime())) {
			kept.Expires = ends
		}
		left = append(left, kept)
	}
	return left
}
