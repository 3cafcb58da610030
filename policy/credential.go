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

// Credential is one way to sign in as a subscription.
type Credential struct {
	// Username is the SASL username or, for other kinds, what stands for it in logs and commands.
	Username     string
	Verifier     Verifier
	Subscription *Subscription

	proof proof
	// certificate is a name that the client's certificate must hold as well, unless it is zero.
	certificate proof
	// trust is what a token's provider was, since its name could later mean another.
	trust   Provider
	expires time.Time
	// accepted is a digest of the password that Verifier last accepted.
	accepted atomic.Pointer[[sha256.Size]byte]
}

// Accepts reports whether password is the right one. Only wrong passwords are limited in rate, so the right one is hashed
// in full just once: a client that keeps connecting would otherwise take a millisecond each time.
func (c *Credential) Accepts(password string) bool {
	digest := sha256.Sum256(slices.Concat(c.Verifier[:], []byte(password)))
	if known := c.accepted.Load(); known != nil && subtle.ConstantTimeCompare(known[:], digest[:]) == 1 {
		return true
	}
	if !c.Verifier.Accepts(password) {
		return false
	}
	c.accepted.Store(&digest)
	return true
}

// Provider is an identity provider as a policy names it.
type Provider struct{ Name, Issuer, Audience, AudienceClaim, SubjectClaim string }

// ProviderOf fills in the defaults.
func ProviderOf(name string, spec *api.IdentityProvider) Provider {
	return Provider{name, spec.GetIssuer(), spec.GetAudience(), cmp.Or(spec.GetAudienceClaim(), "aud"), cmp.Or(spec.GetSubjectClaim(), "sub")}
}

// TokenHolder is whom a verified token stands for, by one provider's claims.
type TokenHolder struct {
	Provider Provider
	Subject  string
}

// proof is what a client shows. It finds the credential.
type proof struct {
	kind           proofKind
	provider, name string
}

type proofKind uint8

const (
	byPassword proofKind = iota + 1
	byToken
	bySubject
	byURI
	byDNS
	byListener
)

// Certificate is the names in a client's certificate, which the proxy has verified.
type Certificate struct {
	// Subject is as RFC 2253 has it, in any of its spellings.
	Subject        string
	URIs, DNSNames []string
}

// Shown reports whether there is a certificate at all.
func (c Certificate) Shown() bool { return len(c.proofs()) > 0 }

// CanonicalSubject is what credentials are compared with. A subject that does not parse comes as it is, and matches none.
func (c Certificate) CanonicalSubject() string {
	canonical, _ := CanonicalSubject(c.Subject)
	return cmp.Or(canonical, c.Subject)
}

func (c Certificate) proofs() (proofs []proof) {
	if c.Subject != "" {
		proofs = append(proofs, proof{kind: bySubject, name: c.CanonicalSubject()})
	}
	for _, uri := range c.URIs {
		proofs = append(proofs, proof{kind: byURI, name: uri})
	}
	for _, name := range c.DNSNames {
		proofs = append(proofs, proof{kind: byDNS, name: strings.ToLower(name)})
	}
	return proofs
}

// Provider is zero unless the credential is for tokens.
func (c *Credential) Provider() Provider { return c.trust }

// Expires is zero for a credential that never does.
func (c *Credential) Expires() time.Time { return c.expires }

// Expired reports whether the credential has stopped working by now.
func (c *Credential) Expired(now time.Time) bool {
	return !c.expires.IsZero() && !now.Before(c.expires)
}

// AllowsCertificate reports whether a client with that certificate, which may be zero, can use the credential.
func (c *Credential) AllowsCertificate(certificate Certificate) bool {
	return c.certificate == proof{} || slices.Contains(certificate.proofs(), c.certificate)
}

// Credential returns the credential with that SASL username, or nil.
func (p *Policy) Credential(username string) *Credential {
	return p.credentials[proof{kind: byPassword, name: username}]
}

// TokenCredentials returns those of a verified token. A provider whose name has come to mean another counts for nothing.
func (p *Policy) TokenCredentials(holders []TokenHolder) (credentials []*Credential) {
	for _, holder := range holders {
		if c := p.credentials[proof{byToken, holder.Provider.Name, holder.Subject}]; c != nil && c.trust == holder.Provider {
			credentials = append(credentials, c)
		}
	}
	return credentials
}

// CertificateCredentials returns those for which the certificate is enough by itself.
func (p *Policy) CertificateCredentials(certificate Certificate) (credentials []*Credential) {
	for _, proof := range certificate.proofs() {
		if c := p.credentials[proof]; c != nil {
			credentials = append(credentials, c)
		}
	}
	return credentials
}

// Successor returns what this policy has for a credential that a client proved under another, or nil.
func (p *Policy) Successor(proved *Credential) *Credential {
	current := p.credentials[proved.proof]
	if p.Authentication != AtGateway {
		current = p.ListenerCredential(proved.proof.name)
	}
	if current == nil || current.proof != proved.proof || current.Verifier != proved.Verifier || current.trust != proved.trust || current.Subscription.Name != proved.Subscription.Name {
		return nil
	}
	return current
}

func (p *Policy) addCredential(s *Subscription, spec *api.PolicyCredential, providers map[string]*api.IdentityProvider, at location) {
	c := &Credential{Subscription: s, certificate: compileCertificate(spec.GetCertificate(), at.at("certificate"))}
	if spec.GetExpires() != nil {
		c.expires = spec.GetExpires().AsTime()
	}
	hasPassword := spec.GetUsername() != "" || spec.GetVerifier() != ""
	switch token := spec.GetToken(); {
	case token != nil:
		at = at.at("token")
		provider := providers[token.GetProvider()]
		if provider == nil {
			at.at("provider").report("there is no identity provider %q", token.GetProvider())
		}
		if token.GetSubject() == "" || hasPassword {
			at.report("a token needs its subject, and stands without a username and password")
		}
		c.Username, c.proof = token.GetProvider()+":"+token.GetSubject(), proof{byToken, token.GetProvider(), token.GetSubject()}
		c.trust = ProviderOf(token.GetProvider(), provider)
	case spec.GetCertificate() != nil && !hasPassword:
		at = at.at("certificate")
		c.Username, c.proof = cmp.Or(spec.GetCertificate().GetSubject(), c.certificate.name), c.certificate
	default:
		c.Username, c.proof = spec.GetUsername(), proof{kind: byPassword, name: spec.GetUsername()}
		var err error
		c.Verifier, err = ParseVerifier(c.Username, spec.GetVerifier())
		if err != nil {
			at.at("verifier").report("%v", err)
		}
		at = at.at("username")
		if c.Username == "" || len(c.Username) > MaxUsername || strings.ContainsFunc(c.Username, unicode.IsControl) {
			at.report("a username has 1 to %d bytes and no control characters", MaxUsername)
			return
		}
	}
	if other := p.credentials[c.proof]; other != nil {
		kind := map[proofKind]string{byPassword: "username ", byToken: "token holder "}[c.proof.kind]
		at.report("%s%q is already used by subscription %q; give each credential its own", kind, c.Username, other.Subscription.Name)
		return
	}
	p.credentials[c.proof] = c
}

func compileCertificate(spec *api.CertificateName, at location) proof {
	switch subject := spec.GetSubject(); {
	case spec == nil:
	case spec.GetUri() != "":
		return proof{kind: byURI, name: spec.GetUri()}
	case spec.GetDns() != "":
		return proof{kind: byDNS, name: strings.ToLower(spec.GetDns())}
	case subject == "":
		at.report("name the certificate by its subject, uri or dns")
	default:
		canonical, err := CanonicalSubject(subject)
		if err == nil {
			return proof{kind: bySubject, name: canonical}
		}
		at.at("subject").report("%q would match no certificate, as %v; write the whole subject as RFC 2253 has it, such as CN=orders,O=Acme", subject, err)
	}
	return proof{}
}
