package policy

import (
	"cmp"
	"maps"
	"slices"

	"github.com/headgate/headgate/api"
)

// OAuthBearer is the SASL mechanism for tokens.
const OAuthBearer = "OAUTHBEARER"

// Authentication says who checks a listener's clients.
type Authentication string

// The kinds of sign-in.
const (
	AtGateway Authentication = "gateway"
	// AtBroker listeners are transparent: the broker's users and ACLs decide, and no name or id changes.
	AtBroker         Authentication = "broker"
	NoAuthentication Authentication = "none"
)

// ListenerCredential is what a client has on a listener that does not sign it in: the listener's own subscription, as the
// user that the broker accepted, if any. It is nil while that subscription is suspended or gone.
func (p *Policy) ListenerCredential(user string) *Credential {
	if p.own == nil {
		return nil
	}
	return &Credential{Username: user, Subscription: p.own, proof: proof{byListener, string(p.Authentication), user}}
}

func (p *Policy) compileSignIn(spec *api.Policy, root location) {
	p.Authentication, p.Mechanisms = Authentication(cmp.Or(spec.GetSignIn(), string(AtGateway))), Mechanisms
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
		root.at("signIn").report("%q is not a way to sign in; use gateway, broker or none", spec.GetSignIn())
	}
	providers := spec.GetIdentityProviders()
	if len(providers) > 0 {
		p.Mechanisms = append(slices.Clone(Mechanisms), OAuthBearer)
	}
	for _, name := range slices.Sorted(maps.Keys(providers)) {
		provider, at := providers[name], root.at("identityProviders", name)
		if provider.GetIssuer() == "" || provider.GetJwksUrl() == "" { // an issuer that is not fetched can be any text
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

// adoptOwn makes s the subscription of all the listener's clients.
func (p *Policy) adoptOwn(s *Subscription, at location) {
	p.own = s
	if p.Authentication != AtBroker {
		return
	}
	s.idPrefix = ""
	for direction := range Access(directions) {
		for _, entry := range s.byName[direction] {
			if v := entry.value; v.name != v.source {
				at.at(direction.String()).report("%q renames its source, and a listener with signIn: broker changes no name", v.Name())
			}
			if v, other := entry.value, Produce+Consume-direction; v.converts[other] && !s.convertsAll(v.name, other) {
				at.at(other.String()).report("list %q here too: a listener with signIn: broker passes what is not listed, so its clients could %s past that topic's schema and redactions",
					v.Name(), other)
			}
		}
	}
}

// convertsAll reports whether the subscription has rules for every topic of that name or prefix.
func (s *Subscription) convertsAll(name pattern, direction Access) bool {
	held := find(&s.byName, direction, name.stem)
	return held != nil && held.converts[direction] && (held.name.prefix || !name.prefix)
}
