package policy

import (
	"cmp"
	"crypto/sha256"
	"crypto/subtle"
	"slices"
	"strings"
	"sync/atomic"
	"time"
	"unicode"

	"github.com/headgate/headgate/api"
)

// MaxUsername is the longest username that a credential may have.
const MaxUsername = 255

// Credential is one way to authenticate as a subscription.
type Credential struct {
	// Username is the SASL username. For other kinds of credential, it is the name that logs and commands use.
	Username     string
	Verifier     Verifier
	Subscription *Subscription

	key credentialKey
	// certificate, unless it is zero, is a name that the client's certificate must also have.
	certificate credentialKey
	// provider holds the settings of a token's identity provider, because a later policy could reuse its name for another.
	provider Provider
	expires  time.Time
	// acceptedDigest is a digest of the password that Verifier last accepted.
	acceptedDigest atomic.Pointer[[sha256.Size]byte]
}

// Accepts reports whether password is correct. Only wrong passwords are rate limited, so the correct one is hashed in full just
// once and then cached. Otherwise a client that keeps reconnecting would cost a millisecond each time.
func (c *Credential) Accepts(password string) bool {
	digest := sha256.Sum256(slices.Concat(c.Verifier[:], []byte(password)))
	if known := c.acceptedDigest.Load(); known != nil && subtle.ConstantTimeCompare(known[:], digest[:]) == 1 {
		return true
	}
	if !c.Verifier.Accepts(password) {
		return false
	}
	c.acceptedDigest.Store(&digest)
	return true
}

// Provider holds the settings that identify an identity provider.
type Provider struct{ Name, Issuer, Audience, AudienceClaim, SubjectClaim string }

// ProviderOf builds a Provider from its settings, with defaults for the claims.
func ProviderOf(name string, spec *api.IdentityProvider) Provider {
	return Provider{name, spec.GetIssuer(), spec.GetAudience(), cmp.Or(spec.GetAudienceClaim(), "aud"), cmp.Or(spec.GetSubjectClaim(), "sub")}
}

// TokenHolder is the subject of a verified token, according to one provider's claims.
type TokenHolder struct {
	Provider Provider
	Subject  string
}

// credentialKey is the identity that a client presents, by which its credential is looked up.
type credentialKey struct {
	kind           keyKind
	provider, name string
}

type keyKind uint8

const (
	byPassword keyKind = iota + 1
	byToken
	bySubject
	byURI
	byDNS
	byListener
)

// Certificate holds the names in a client's certificate, which the proxy has verified.
type Certificate struct {
	// Subject is a distinguished name in any form that RFC 2253 allows.
	Subject        string
	URIs, DNSNames []string
}

// Present reports whether the client presented a certificate.
func (c Certificate) Present() bool { return len(c.keys()) > 0 }

// CanonicalSubject returns the subject in the form that credentials use. A subject that does not parse is returned unchanged,
// and matches no credential.
func (c Certificate) CanonicalSubject() string {
	canonical, _ := CanonicalSubject(c.Subject)
	return cmp.Or(canonical, c.Subject)
}

func (c Certificate) keys() (keys []credentialKey) {
	if c.Subject != "" {
		keys = append(keys, credentialKey{kind: bySubject, name: c.CanonicalSubject()})
	}
	for _, uri := range c.URIs {
		keys = append(keys, credentialKey{kind: byURI, name: uri})
	}
	for _, name := range c.DNSNames {
		keys = append(keys, credentialKey{kind: byDNS, name: strings.ToLower(name)})
	}
	return keys
}

// Provider is zero unless the credential is for tokens.
func (c *Credential) Provider() Provider { return c.provider }

// Expires returns the zero time for a credential that never expires.
func (c *Credential) Expires() time.Time { return c.expires }

// Expired reports whether the credential has stopped working by now.
func (c *Credential) Expired(now time.Time) bool {
	return !c.expires.IsZero() && !now.Before(c.expires)
}

// AllowsCertificate reports whether a client with that certificate, which may be zero, can use the credential.
func (c *Credential) AllowsCertificate(certificate Certificate) bool {
	return c.certificate == credentialKey{} || slices.Contains(certificate.keys(), c.certificate)
}

// Credential returns the credential with that SASL username, or nil.
func (p *Policy) Credential(username string) *Credential {
	return p.credentials[credentialKey{kind: byPassword, name: username}]
}

// TokenCredentials returns the credentials that match a verified token. It ignores a provider whose settings have changed since
// the token was verified.
func (p *Policy) TokenCredentials(holders []TokenHolder) (credentials []*Credential) {
	for _, holder := range holders {
		if c := p.credentials[credentialKey{byToken, holder.Provider.Name, holder.Subject}]; c != nil && c.provider == holder.Provider {
			credentials = append(credentials, c)
		}
	}
	return credentials
}

// CertificateCredentials returns the credentials that the certificate authenticates by itself.
func (p *Policy) CertificateCredentials(certificate Certificate) (credentials []*Credential) {
	for _, key := range certificate.keys() {
		if c := p.credentials[key]; c != nil {
			credentials = append(credentials, c)
		}
	}
	return credentials
}

// Successor returns this policy's version of a credential with which a client authenticated under an earlier policy. It returns
// nil if the credential has been removed or changed, or now belongs to another subscription.
func (p *Policy) Successor(authenticated *Credential) *Credential {
	current := p.credentials[authenticated.key]
	if p.Authentication != AtGateway {
		current = p.ListenerCredential(authenticated.key.name)
	}
	if current == nil || !current.sameIdentity(authenticated) {
		return nil
	}
	return current
}

func (c *Credential) sameIdentity(other *Credential) bool {
	return c.key == other.key && c.Verifier == other.Verifier && c.provider == other.provider &&
		c.Subscription.Name == other.Subscription.Name
}

func (p *Policy) addCredential(s *Subscription, spec *api.PolicyCredential, providers map[string]*api.IdentityProvider, at location) {
	c := &Credential{Subscription: s, certificate: compileCertificate(spec.GetCertificate(), at.at("certificate"))}
	if spec.GetExpires() != nil {
		c.expires = spec.GetExpires().AsTime()
	}
	switch {
	case spec.GetToken() != nil:
		at = at.at("token")
		c.setToken(spec, providers, at)
	case spec.GetCertificate() != nil && !hasPassword(spec):
		at = at.at("certificate")
		c.Username = cmp.Or(spec.GetCertificate().GetSubject(), c.certificate.name)
		c.key = c.certificate
	default:
		c.setPassword(spec, at)
		at = at.at("username")
		if c.Username == "" || len(c.Username) > MaxUsername || strings.ContainsFunc(c.Username, unicode.IsControl) {
			at.report("a username has 1 to %d bytes and no control characters", MaxUsername)
			return
		}
	}
	if other := p.credentials[c.key]; other != nil {
		kind := map[keyKind]string{byPassword: "username ", byToken: "token holder "}[c.key.kind]
		at.report("%s%q is already used by subscription %q; give each credential its own", kind, c.Username, other.Subscription.Name)
		return
	}
	p.credentials[c.key] = c
}

func hasPassword(spec *api.PolicyCredential) bool {
	return spec.GetUsername() != "" || spec.GetVerifier() != ""
}

func (c *Credential) setToken(spec *api.PolicyCredential, providers map[string]*api.IdentityProvider, at location) {
	token := spec.GetToken()
	provider := providers[token.GetProvider()]
	if provider == nil {
		at.at("provider").report("there is no identity provider %q", token.GetProvider())
	}
	if token.GetSubject() == "" || hasPassword(spec) {
		at.report("a token needs its subject, and cannot be combined with a username and password")
	}
	c.Username = token.GetProvider() + ":" + token.GetSubject()
	c.key = credentialKey{byToken, token.GetProvider(), token.GetSubject()}
	c.provider = ProviderOf(token.GetProvider(), provider)
}

func (c *Credential) setPassword(spec *api.PolicyCredential, at location) {
	c.Username = spec.GetUsername()
	c.key = credentialKey{kind: byPassword, name: c.Username}
	verifier, err := ParseVerifier(c.Username, spec.GetVerifier())
	if err != nil {
		at.at("verifier").report("%v", err)
	}
	c.Verifier = verifier
}

func compileCertificate(spec *api.CertificateName, at location) credentialKey {
	switch subject := spec.GetSubject(); {
	case spec == nil:
	case spec.GetUri() != "":
		return credentialKey{kind: byURI, name: spec.GetUri()}
	case spec.GetDns() != "":
		return credentialKey{kind: byDNS, name: strings.ToLower(spec.GetDns())}
	case subject == "":
		at.report("name the certificate by its subject, uri or dns")
	default:
		canonical, err := CanonicalSubject(subject)
		if err == nil {
			return credentialKey{kind: bySubject, name: canonical}
		}
		at.at("subject").report("%q would match no certificate, as %v; write the whole subject in the format of RFC 2253, such as CN=orders,O=Acme", subject, err)
	}
	return credentialKey{}
}
