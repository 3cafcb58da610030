package console

import (
	"fmt"
	"slices"
	"time"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/config"
	"github.com/headgate/headgate/filter/policy"
)

// expiryNotice is how long before its end a credential is pointed out.
const expiryNotice = 7 * 24 * time.Hour

// door is a listener as one subscription meets it.
type door struct {
	Listener, Bind, Group string
	TLS                   bool
	// Shut says why the listener does not admit it, and is empty if it does.
	Shut string
	// Limit is its perSubLimit, or negative.
	Limit int64
}

func (x *index) doors(name string) (doors []door) {
	for _, group := range x.Groups {
		for _, listener := range group.Listeners {
			doors = append(doors, door{
				Listener: listener.Policy.GetListener(), Bind: listener.Bind.String(), Group: group.Name, TLS: listener.TLS != nil,
				Shut: x.whyShut(name, listener.Policy), Limit: listener.Policy.GetSecurity().GetConnection().GetPerSubLimit(),
			})
		}
	}
	return doors
}

func (x *index) whyShut(name string, listener *api.Policy) string {
	spec, admitted := x.subscription(name), listener.GetSubscriptions()[name]
	ownSignIn := config.SignInOf(listener) == policy.AtGateway
	switch {
	case admitted != nil && ownSignIn && len(admitted.GetCredentials()) == 0:
		return "it has no credential that works here"
	case admitted != nil:
		return ""
	case spec.GetSuspended():
		return "it is suspended"
	case len(spec.GetListeners()) > 0 && !slices.Contains(spec.GetListeners(), listener.GetListener()):
		return "the subscription names other listeners"
	case !ownSignIn && listener.GetSubscription() != name:
		return "the listener serves only " + listener.GetSubscription()
	case x.heldBack(name):
		return "it is held back"
	}
	return "the listener publishes none of its virtual topics"
}

// credential is one way to sign in, with nothing secret of it.
type credential struct {
	Username, Kind string
	Expires        time.Time
	Level          level
}

func (v *visit) credentials(name string) (credentials []credential) {
	for _, spec := range v.subscription(name).GetCredentials() {
		c := credential{Username: printable(usernameOf(spec)), Kind: "password", Level: fine}
		if spec.GetToken() != nil {
			c.Kind = "token"
		}
		if config.IsCertificateAlone(spec) {
			c.Kind = "certificate"
		} else if spec.GetCertificate() != nil {
			c.Kind += " and certificate"
		}
		if spec.GetExpires() != nil {
			if c.Expires = spec.GetExpires().AsTime(); !v.now.Before(c.Expires) {
				c.Level = bad
			} else if c.Expires.Sub(v.now) < expiryNotice {
				c.Level = warn
			}
		}
		credentials = append(credentials, c)
	}
	return credentials
}

// obstacles is what the configuration itself puts in a subscription's way. A bad one keeps all its clients out.
func (v *visit) obstacles(name string) (findings []finding) {
	admitted := slices.ContainsFunc(v.doors(name), func(d door) bool { return d.Shut == "" })
	suspended := v.subscription(name).GetSuspended()
	if suspended {
		findings = append(findings, finding{
			Level: bad, Title: "Suspended",
			Advice: "No listener admits it, and its clients are told that their password is wrong. To let it back, remove `suspended` from the subscription.",
		})
	}
	if v.heldBack(name) {
		f := finding{
			Level: warn, Title: "Held back by a fault in its configuration", Quotes: firstOf(v.faults[name], maxMatches).Shown,
			Advice: "It keeps at most what it had before, and gains nothing until the fault is put right.",
		}
		if !admitted {
			f.Level = bad
		}
		findings = append(findings, f)
	} else if !admitted && !suspended {
		findings = append(findings, v.unadmitted())
	}
	return append(findings, v.expiries(name)...)
}

// unadmitted allows for `headgate run`, which loads only one group of its file.
func (x *index) unadmitted() finding {
	const needs = "It needs a credential, and a virtual topic that is published to the group of a listener that it may use."
	if len(x.Written.GetGroups()) > len(x.Groups) {
		return finding{Level: warn, Title: "This gateway's group does not admit it", Advice: "It may belong to another, which this console cannot see. " + needs}
	}
	return finding{Level: bad, Title: "No listener admits it", Advice: needs}
}

func (v *visit) expiries(name string) (findings []finding) {
	credentials := v.credentials(name)
	severity := bad
	if slices.ContainsFunc(credentials, func(c credential) bool { return c.Level != bad }) {
		severity = warn
	}
	for _, c := range credentials {
		if c.Level == bad {
			findings = append(findings, finding{
				Level: severity, Title: fmt.Sprintf("A credential expired %s ago", span(v.now.Sub(c.Expires))), Username: c.Username,
				Advice: reasons["credential_expired"].advice,
			})
		}
	}
	return findings
}
