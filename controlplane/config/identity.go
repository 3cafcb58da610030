package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/policy"
)

// Credential is a credential from either the file or a policy.
type Credential interface {
	GetUsername() string
	GetToken() *api.TokenHolder
	GetCertificate() *api.CertificateName
}

// CredentialName describes the identity that a credential authenticates. It is unique within a valid file. Kubernetes resources
// store it in their status, so its format must not change.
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

// CertificateName describes the certificate that a name matches.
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

// IsCertificateAlone reports whether a credential authenticates its client by a certificate, without SASL.
func IsCertificateAlone(c Credential) bool {
	return c.GetCertificate() != nil && c.GetUsername() == "" && c.GetToken() == nil
}

// AuthenticationOf returns where the clients of a policy's listener are authenticated.
func AuthenticationOf(p *api.Policy) policy.Authentication {
	return policy.Authentication(cmp.Or(p.GetSignIn(), string(policy.AtGateway)))
}

// hasFixedSubscription reports whether all of a listener's clients use the one subscription that it names. It is false for a
// misspelt signIn, so that the typo causes no further errors.
func hasFixedSubscription(p *api.Policy) bool {
	return AuthenticationOf(p) == policy.AtBroker || AuthenticationOf(p) == policy.NoAuthentication
}

// checkCredential validates a credential, and reports whether it uses a password. An error in the username or password must not
// turn it into one for which a certificate is enough.
func (l *loader) checkCredential(spec *api.Credential, at *location) (usesPassword bool) {
	switch {
	case spec.GetToken() != nil:
		provider := at.field("token", "provider")
		resolve(l.report, provider, "identity provider", spec.GetToken().GetProvider(), l.spec.GetIdentityProviders(), l.root.field("identityProviders"))
		return false
	case spec.GetCertificate() != nil && !at.field("username").isSet() && !at.field("password").isSet() && !at.field("verifier").isSet():
		return false
	case at.field("token").isSet() || at.field("certificate").isSet() && spec.GetCertificate() == nil:
		at.discarded = true // The decoder has already reported the error.
	}
	if spec.GetProof() == nil && !at.field("password").isSet() && !at.field("verifier").isSet() {
		l.errorf(at, "has no password; add one of password or verifier")
	}
	if username := at.field("username"); !username.isSet() {
		l.discard(username, `is missing; add it, as in username: "acme"`)
	} else if spec.GetUsername() == "" {
		l.discard(username, `cannot be empty; fill it in, as in username: "acme"`)
	}
	return true
}

// admits reports whether a listener can serve a subscription at all.
func (builder *policyBuilder) admits(subscription string) bool {
	return !hasFixedSubscription(builder.policy) || builder.policy.GetSubscription() == subscription
}

// usableCredentials returns the credentials that a listener can verify.
func (builder *policyBuilder) usableCredentials(credentials []*api.PolicyCredential) []*api.PolicyCredential {
	if hasFixedSubscription(builder.policy) {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(credentials), func(c *api.PolicyCredential) bool {
		return c.GetCertificate() != nil && !builder.listener.field("tls", "clientCa").isSet()
	})
}

// checkFixedSubscription validates a listener that does not authenticate its clients. It runs after the grants have been added.
func (l *loader) checkFixedSubscription(builder *policyBuilder, listener *Listener) {
	name := builder.policy.GetSubscription()
	at := builder.listener
	if !hasFixedSubscription(builder.policy) || name == "" {
		return
	}
	_, found := resolve(l.report, at.field("subscription"), "subscription", name, l.spec.GetSubscriptions(), l.root.field("subscriptions"))
	if !found {
		l.missingSubscriptions = append(l.missingSubscriptions, at.field("subscription"))
		return
	}
	if builder.policy.GetSubscriptions()[name] == nil {
		l.warnf(at.field("subscription"), "%q has no grant on this listener, so it admits nobody", name)
	}
	exposed := listener.Bind.IsValid() && !listener.Bind.Addr().IsLoopback() || builder.policy.GetProxyProtocol() != nil
	guarded := at.field("tls", "clientCa").isSet() || l.root.field("subscriptions", name, "allowFrom").isSet()
	if AuthenticationOf(builder.policy) == policy.NoAuthentication && exposed && !guarded {
		l.errorf(at.field("signIn"), `anyone who can reach this listener would be %q; give that subscription an allowFrom, `+
			`which is [0.0.0.0/0, "::/0"] to allow any address, or add tls.clientCa`, name)
	}
}

// warnOfUnusedCredentials warns of the credentials that no listener of their subscription can verify.
func (l *loader) warnOfUnusedCredentials() {
	used := map[*api.PolicyCredential]bool{}
	served := map[string]bool{}
	for _, builder := range l.listeners {
		for name, subscription := range builder.policy.GetSubscriptions() {
			served[name] = true
			for _, credential := range subscription.GetCredentials() {
				used[credential] = true
			}
		}
	}
	for name, credentials := range l.credentials {
		for i, credential := range credentials {
			switch at := l.root.field("subscriptions", name, "credentials").index(i); {
			case used[credential] || !served[name]:
			case credential.GetCertificate() != nil:
				l.warnf(at.field("certificate"), "no listener that authenticates this subscription has tls.clientCa, so no client can use this credential")
			default:
				l.warnf(at, "this subscription's listeners all have signIn: broker or none, so none checks this credential")
			}
		}
	}
}

func (l *loader) warnOfUnusedProviders() {
	used := map[string]bool{}
	for _, credentials := range l.credentials {
		for _, credential := range credentials {
			used[credential.GetToken().GetProvider()] = true
		}
	}
	for name := range l.spec.GetIdentityProviders() {
		if !used[name] {
			l.warnf(l.root.field("identityProviders", name), "no credential names this provider, so its tokens authenticate no client")
		}
	}
}

// attachProviders gives each policy the providers that its credentials name, and no others.
func (l *loader) attachProviders() {
	for _, builder := range l.listeners {
		builder.policy.IdentityProviders = map[string]*api.IdentityProvider{}
		for _, subscription := range builder.policy.GetSubscriptions() {
			for _, credential := range subscription.GetCredentials() {
				name := credential.GetToken().GetProvider()
				if provider := l.spec.GetIdentityProviders()[name]; provider != nil {
					builder.policy.IdentityProviders[name] = provider
				}
			}
		}
	}
}

func (l *loader) readAuthoritiesOf(providers map[string]*api.IdentityProvider) {
	for _, name := range sortedNames(providers) {
		l.readServerAuthorities(providers[name].GetCa(), l.root.field("identityProviders", name, "ca"))
	}
}
