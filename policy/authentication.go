package policy

import (
	"cmp"
	"maps"
	"slices"

	"github.com/headgate/headgate/api"
)

// OAuthBearer is the SASL mechanism for tokens.
const OAuthBearer = "OAUTHBEARER"

// Authentication says who authenticates a listener's clients.
type Authentication string

// The values of the signIn setting.
const (
	AtGateway Authentication = "gateway"
	// AtBroker listeners are transparent: the broker's users and ACLs decide, and no name or id changes.
	AtBroker         Authentication = "broker"
	NoAuthentication Authentication = "none"
)

// ListenerCredential returns a client's credential on a listener where the gateway does not authenticate clients. It has the
// listener's own subscription, and the username that the broker accepted, if any. It is nil while that subscription is suspended
// or missing.
func (p *Policy) ListenerCredential(user string) *Credential {
	if p.listenerSubscription == nil {
		return nil
	}
	return &Credential{Username: user, Subscription: p.listenerSubscription, key: credentialKey{byListener, string(p.Authentication), user}}
}

func (p *Policy) compileAuthentication(spec *api.Policy, root location) {
	p.Authentication = Authentication(cmp.Or(spec.GetSignIn(), string(AtGateway)))
	switch p.Authentication {
	case AtGateway:
		if spec.GetSubscription() != "" {
			root.at("subscription").report("only a listener with signIn: broker or signIn: none has a subscription of its own")
		}
	case AtBroker, NoAuthentication:
		if spec.GetSubscription() == "" {
			root.at("signIn").report("add subscription: NAME, whose topics and quotas this listener's clients get")
		}
	default:
		root.at("signIn").report("%q is not a kind of authentication; use gateway, broker or none", spec.GetSignIn())
	}
	providers := spec.GetIdentityProviders()
	p.Mechanisms = Mechanisms
	if len(providers) > 0 {
		p.Mechanisms = append(slices.Clone(Mechanisms), OAuthBearer)
	}
	checkIdentityProviders(providers, root)
}

func checkIdentityProviders(providers map[string]*api.IdentityProvider, root location) {
	for _, name := range slices.Sorted(maps.Keys(providers)) {
		provider, at := providers[name], root.at("identityProviders", name)
		if provider.GetIssuer() == "" || provider.GetJwksUrl() == "" { // with a jwksUrl the issuer is not fetched, so it can be any text
			checkURL(provider.GetIssuer(), at.at("issuer"))
		}
		if provider.GetJwksUrl() != "" {
			checkURL(provider.GetJwksUrl(), at.at("jwksUrl"))
		}
		if provider.GetAudience() == "" {
			at.report("add the audience, or tokens meant for any other service of this issuer would be accepted")
		}
		if provider.GetAudienceClaim() == "iss" {
			at.at("audienceClaim").report("every token of this issuer has the same iss; name a claim that says what the token is for")
		}
	}
}

// setListenerSubscription makes s the subscription of all the listener's clients.
func (p *Policy) setListenerSubscription(s *Subscription, at location) {
	p.listenerSubscription = s
	if p.Authentication != AtBroker {
		return
	}
	s.idPrefix = ""
	for direction := range Access(directions) {
		for _, entry := range s.byName[direction] {
			v, other := entry.value, direction.opposite()
			if v.name != v.source {
				at.at(direction.String()).report("%q renames its source, and a listener with signIn: broker changes no name", v.Name())
			}
			if v.converts[other] && !s.convertsAll(v.name, other) {
				at.at(other.String()).report("list %q here too: a listener with signIn: broker passes what is not listed, so its clients could %s without that topic's schema and redactions",
					v.Name(), other)
			}
		}
	}
}

// convertsAll reports whether the subscription has rules for every topic of that name or prefix.
func (s *Subscription) convertsAll(name pattern, direction Access) bool {
	granted := find(&s.byName, direction, name.stem)
	return granted != nil && granted.converts[direction] && (granted.name.prefix || !name.prefix)
}
