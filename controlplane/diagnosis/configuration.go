package diagnosis

import (
	"fmt"
	"slices"
	"time"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/controlplane/config"
	"github.com/headgate/headgate/internal/expiry"
	"github.com/headgate/headgate/policy"
)

// Listener is a listener as it concerns one subscription.
type Listener struct {
	Name, Bind, Group string
	TLS               bool
	// Refusal says why the listener does not admit the subscription, and is empty if it does.
	Refusal string
	// Limit is its perSubLimit, or negative.
	Limit int64
}

// Listeners returns them all, whether or not they admit the subscription.
func (x *Index) Listeners(name string) []Listener {
	listeners := slices.Clone(x.listenerList)
	for i := range listeners {
		listeners[i].Refusal = x.refusal(name, x.policies[listeners[i].Name])
	}
	return listeners
}

func (x *Index) refusal(name string, listener *api.Policy) string {
	spec, admitted := x.Spec(name), listener.GetSubscriptions()[name]
	atGateway := config.AuthenticationOf(listener) == policy.AtGateway
	switch {
	case admitted != nil && atGateway && len(admitted.GetCredentials()) == 0:
		return "it has no credential that works here"
	case admitted != nil:
		return ""
	case spec.GetSuspended():
		return "it is suspended"
	case len(spec.GetListeners()) > 0 && !slices.Contains(spec.GetListeners(), listener.GetListener()):
		return "the subscription names other listeners"
	case !atGateway && listener.GetSubscription() != name:
		return "the listener serves only " + listener.GetSubscription()
	case x.heldBack(name):
		return "it is held back"
	}
	return "the listener publishes none of its virtual topics"
}

// Credential is one way to authenticate. It contains no secret.
type Credential struct {
	Username, Kind string
	// Expires is zero if it never does.
	Expires time.Time
	// Level is Bad once it has expired, and Warn shortly before.
	Level Level
}

// Credentials returns a subscription's, as they are written.
func (s *Snapshot) Credentials(name string) (credentials []Credential) {
	for _, spec := range s.Spec(name).GetCredentials() {
		c := Credential{Username: usernameOf(spec), Kind: credentialKind(spec), Level: Fine}
		if spec.GetExpires() != nil {
			c.Expires = spec.GetExpires().AsTime()
			c.Level = expiryLevel(c.Expires, s.Now)
		}
		credentials = append(credentials, c)
	}
	return credentials
}

func expiryLevel(expires, now time.Time) Level {
	switch left := expires.Sub(now); {
	case left <= 0:
		return Bad
	case left <= expiry.CredentialWarningPeriod:
		return Warn
	}
	return Fine
}

func credentialKind(spec *api.Credential) string {
	kind := "password"
	if spec.GetToken() != nil {
		kind = "token"
	}
	switch {
	case config.IsCertificateAlone(spec):
		return "certificate"
	case spec.GetCertificate() != nil:
		return kind + " and certificate"
	}
	return kind
}

func (s *Snapshot) hasValidCredential(name, username string) bool {
	return slices.ContainsFunc(s.Credentials(name), func(c Credential) bool { return c.Username == username && c.Level != Bad })
}

func (s *Snapshot) configurationFindings(name string, admitted bool) (findings []Finding) {
	const needs = "It needs a credential, and a virtual topic that is published to the group of a listener that it may use."
	suspended := s.Spec(name).GetSuspended()
	if suspended {
		findings = append(findings, Finding{
			Level: Bad, Kind: Suspended, Title: "Suspended", blocks: true,
			Advice: "No listener admits it, and its clients are told that their password is wrong. To restore its access, remove `suspended` from the subscription.",
		})
	}
	switch {
	case s.heldBack(name):
		f := Finding{
			Level: Warn, Kind: Configuration, Title: "Held back by an error in its configuration", Details: s.configErrors[name],
			Advice: "It keeps at most what it had before, and gains nothing until the error is corrected.",
		}
		if !admitted {
			f.Level = Bad
			f.blocks = true
		}
		findings = append(findings, f)
	case admitted, suspended:
	case len(s.config.Written.GetGroups()) > len(s.config.Groups): // `headgate run` loads only one group of its file
		return []Finding{{
			Level: Idle, Kind: Configuration, Title: "This gateway's group does not admit it",
			Advice: "It may belong to another, which this console cannot see. " + needs,
		}}
	default:
		findings = append(findings, Finding{Level: Bad, Kind: Configuration, Title: "No listener admits it", Advice: needs, blocks: true})
	}
	return append(findings, s.expiryFindings(name)...)
}

func (s *Snapshot) expiryFindings(name string) (findings []Finding) {
	credentials := s.Credentials(name)
	allExpired := !slices.ContainsFunc(credentials, func(c Credential) bool { return c.Level != Bad })
	for _, c := range credentials {
		if c.Level == Fine {
			continue
		}
		f := Finding{Level: Warn, Kind: Expiry, Title: "A credential " + expiryPhrase(c.Expires, s.Now), Username: c.Username, Advice: reasons["credential_expired"].advice}
		if allExpired {
			f.Level, f.Kind = Bad, Configuration
			f.blocks = true
		} else if c.Level == Bad {
			f.Advice += " If no client uses it, remove it."
		}
		findings = append(findings, f)
	}
	return findings
}

func expiryPhrase(expires, now time.Time) string {
	if now.Before(expires) {
		return "expires in " + Span(expires.Sub(now))
	}
	return fmt.Sprintf("expired %s ago", Span(now.Sub(expires)))
}
