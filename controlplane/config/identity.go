package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/policy"
)

// Credential is a credential as the file or a policy has it.
type Credential interface {
	GetUsername() string
	GetToken() *api.TokenHolder
	GetCertificate() *api.CertificateName
}

// CredentialName says in words who signs in with a credential. No two of one file have the same.
func CredentialName(c Credential) string {
	switch {
	case c.GetToken() != nil:
		return fmt.Sprintf("token subject %q of %s", c.GetToken().GetSubject(), c.GetToken().GetProvider())
	case IsCertificateAlone(c):
		return CertificateName(c.GetCertificate())
	default:
		return fmt.Sprintf("%q", c.GetUsername())
	}
}

// CertificateName says in words which certificate is meant.
func CertificateName(name *api.CertificateName) string {
	switch {
	case name.GetUri() != "":
		return fmt.Sprintf("certificate uri %q", name.GetUri())
	case name.GetDns() != "":
		return fmt.Sprintf("certificate dns %q", strings.ToLower(name.GetDns()))
	default:
		return fmt.Sprintf("certificate subject %q", policy.Certificate{Subject: name.GetSubject()}.CanonicalSubject())
	}
}

// IsCertificateAlone reports whether a credential signs its client in with no SASL.
func IsCertificateAlone(c Credential) bool {
	return c.GetCertificate() != nil && c.GetUsername() == "" && c.GetToken() == nil
}

// AuthenticationOf says who checks the clients of a policy's listener.
func AuthenticationOf(p *api.Policy) policy.Authentication {
	return policy.Authentication(cmp.Or(p.GetSignIn(), string(policy.AtGateway)))
}

// hasOwnSubscription is false too for a signIn that is misspelt, so that no further complaint follows from that.
func hasOwnSubscription(p *api.Policy) bool {
	return AuthenticationOf(p) == policy.AtBroker || AuthenticationOf(p) == policy.NoAuthentication
}

// checkProof reports whether a credential is one with a password. Any slip there must not leave a certificate enough.
func (l *loader) checkProof(spec *api.Credential, at *location) (byPassword bool) {
	switch {
	case spec.GetToken() != nil:
		provider := at.at("token", "provider")
		resolve(l.report, provider, "identity provider", spec.GetToken().GetProvider(), l.spec.GetIdentityProviders(), l.root.at("identityProviders"))
		return false
	case spec.GetCertificate() != nil && !at.at("username").written() && !at.at("password").written() && !at.at("verifier").written():
		return false
	case at.at("token").written() || at.at("certificate").written() && spec.GetCertificate() == nil:
		at.discarded = true // it could not be read, which has been said
	}
	if spec.GetProof() == nil && !at.at("password").written() && !at.at("verifier").written() {
		l.refuse(at, "has no proof; add one of password or verifier")
	}
	if username := at.at("username"); !username.written() {
		l.discard(username, `is missing; add it, as in username: "acme"`)
	} else if spec.GetUsername() == "" {
		l.discard(username, `cannot be empty; fill it in, as in username: "acme"`)
	}
	return true
}

// admits reports whether a listener lets a subscription in at all.
func (d *draft) admits(subscription string) bool {
	return !hasOwnSubscription(d.policy) || d.policy.GetSubscription() == subscription
}

// usableOn returns the credentials that a listener can check.
func (d *draft) usableOn(credentials []*api.PolicyCredential) []*api.PolicyCredential {
	if hasOwnSubscription(d.policy) {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(credentials), func(c *api.PolicyCredential) bool {
		return c.GetCertificate() != nil && !d.listener.at("tls", "clientCa").written()
	})
}

// checkOwnSubscription looks at a listener that does not sign its clients in, once it has its grants.
func (l *loader) checkOwnSubscription(d *draft, listener *Listener) {
	name, at := d.policy.GetSubscription(), d.listener
	if !hasOwnSubscription(d.policy) || name == "" {
		return
	}
	if _, found := resolve(l.report, at.at("subscription"), "subscription", name, l.spec.GetSubscriptions(), l.root.at("subscriptions")); !found {
		l.orphans = append(l.orphans, at.at("subscription"))
		return
	}
	if d.policy.GetSubscriptions()[name] == nil {
		l.warn(at.at("subscription"), "%q has no grant on this listener, so it admits nobody", name)
	}
	exposed := listener.Bind.IsValid() && !listener.Bind.Addr().IsLoopback() || d.policy.GetProxyProtocol() != nil
	guarded := at.at("tls", "clientCa").written() || l.root.at("subscriptions", name, "allowFrom").written()
	if AuthenticationOf(d.policy) == policy.NoAuthentication && exposed && !guarded {
		l.refuse(at.at("signIn"), `anyone who can reach this listener would be %q; give that subscription an allowFrom, `+
			`which is [0.0.0.0/0, "::/0"] if anyone is meant, or add tls.clientCa`, name)
	}
}

// checkIdentities warns of credentials and providers that nothing can use.
func (l *loader) checkIdentities() {
	checked, admitted := map[*api.PolicyCredential]bool{}, map[string]bool{}
	for _, d := range l.listeners {
		for name, subscription := range d.policy.GetSubscriptions() {
			admitted[name] = true
			for _, credential := range subscription.GetCredentials() {
				checked[credential] = true
			}
		}
	}
	named := map[string]bool{}
	for name, credentials := range l.credentials {
		for i, credential := range credentials {
			named[credential.GetToken().GetProvider()] = true
			switch at := l.root.at("subscriptions", name, "credentials").index(i); {
			case checked[credential] || !admitted[name]:
			case credential.GetCertificate() != nil:
				l.warn(at.at("certificate"), "no listener that signs this subscription in has tls.clientCa, so nobody can use this credential")
			default:
				l.warn(at, "this subscription's listeners all have signIn: broker or none, so none checks this credential")
			}
		}
	}
	for name := range l.spec.GetIdentityProviders() {
		if !named[name] {
			l.warn(l.root.at("identityProviders", name), "no credential names this provider, so its tokens sign nobody in")
		}
	}
}

// attachProviders gives each policy the providers that its credentials name, and no others.
func (l *loader) attachProviders() {
	for _, d := range l.listeners {
		d.policy.IdentityProviders = map[string]*api.IdentityProvider{}
		for _, subscription := range d.policy.GetSubscriptions() {
			for _, credential := range subscription.GetCredentials() {
				name := credential.GetToken().GetProvider()
				if provider := l.spec.GetIdentityProviders()[name]; provider != nil {
					d.policy.IdentityProviders[name] = provider
				}
			}
		}
	}
}

func (l *loader) readAuthoritiesOf(providers map[string]*api.IdentityProvider) {
	for _, name := range sortedNames(providers) {
		l.readServerAuthorities(providers[name].GetCa(), l.root.at("identityProviders", name, "ca"))
	}
}
