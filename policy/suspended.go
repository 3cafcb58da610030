package policy

import "github.com/headgate/headgate/api"

// compileSuspended builds the policy in which a refused client's credential is looked up, so that logs can name it.
// Its credentials have no verifiers and its subscriptions no topics, so its problems are of no account.
func compileSuspended(spec *api.Policy, signIn Authentication) *Policy {
	p := &Policy{Authentication: signIn, credentials: map[proof]*Credential{}}
	for name, subscription := range spec.GetSuspended() {
		s := &Subscription{Name: name}
		for _, credential := range subscription.GetCredentials() {
			p.addCredential(s, credential, spec.GetIdentityProviders(), location{problems: new(Problems)})
		}
		if name == spec.GetSubscription() {
			p.own = s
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
