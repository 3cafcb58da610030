package policy

import "github.com/headgate/headgate/api"

// compileSuspended builds a policy of the suspended subscriptions, so that logs can name a rejected client's credential. Its
// credentials have no verifiers and its subscriptions have no topics, so its problems are ignored.
func compileSuspended(spec *api.Policy, authentication Authentication) *Policy {
	p := &Policy{Authentication: authentication, credentials: map[credentialKey]*Credential{}}
	for name, subscription := range spec.GetSuspended() {
		s := &Subscription{Name: name}
		for _, credential := range subscription.GetCredentials() {
			p.addCredential(s, credential, spec.GetIdentityProviders(), location{problems: new(Problems)})
		}
		if name == spec.GetSubscription() {
			p.listenerSubscription = s
		}
	}
	return p
}

// Suspended holds the credentials of the suspended subscriptions. Nothing may be authenticated against it.
func (p *Policy) Suspended() *Policy {
	if p.suspended == nil {
		return &Policy{}
	}
	return p.suspended
}
