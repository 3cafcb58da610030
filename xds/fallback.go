package xds

import (
	"maps"
	"strconv"
	"strings"
	"time"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/controlplane/config"
)

// invalidCertificate is a listener's certificate that clients would reject.
type invalidCertificate struct {
	secret, policy string // the resources' names
	// policyIfKept is for a gateway that keeps a working certificate, and so stays ready.
	policyIfKept *Resource
}

// addCertificateExpiry appends a listener certificate's expiry time to its version, or 0 if it is invalid. A gateway reports its
// versions to every control plane that it connects to, and a restarted control plane has no other way to know what it has.
func (t *translator) addCertificateExpiry(s *Snapshot, name string, from *config.Listener, live *api.Policy) {
	secret := s.Secrets[certificateName(name)]
	if secret == nil || from.Certificate == nil {
		return
	}
	if !from.HasBadCertificate {
		secret.Version += "-" + strconv.FormatInt(from.Certificate.NotAfter.Unix(), 10)
		return
	}
	secret.Version += "-0"
	policy := livePolicy(live, live.GetSocket())
	if policy.GetUnusable() == config.CertificateRefused {
		policy.Unusable = ""
	}
	ifKept := t.policy(name, policy)
	ifKept.Listener = s.Policies[name].Listener
	s.invalid = append(s.invalid, invalidCertificate{secret: certificateName(name), policy: name, policyIfKept: ifKept})
}

// KeepingCertificates returns the snapshot for one gateway, in which no invalid certificate replaces one that works. A certificate
// that the gateway keeps has the gateway's version and no body. The time is when the first of those expires, or zero.
func (s *Snapshot) KeepingCertificates(currentVersion func(secret string) string, now time.Time) (own *Snapshot, until time.Time) {
	if len(s.invalid) == 0 {
		return s, time.Time{}
	}
	with := *s
	with.Secrets, with.Policies = maps.Clone(s.Secrets), maps.Clone(s.Policies)
	for _, invalid := range s.invalid {
		current := currentVersion(invalid.secret)
		end, works := worksUntil(current, s.Secrets[invalid.secret].Version, now)
		if !works {
			continue
		}
		with.Secrets[invalid.secret] = &Resource{Version: current}
		with.Policies[invalid.policy] = invalid.policyIfKept
		if !end.IsZero() && (until.IsZero() || end.Before(until)) {
			until = end
		}
	}
	return &with, until
}

// worksUntil decides from its version whether a gateway's current certificate works. One whose version has no time is assumed to.
func worksUntil(current, invalid string, now time.Time) (end time.Time, works bool) {
	content, seconds, _ := strings.Cut(current, "-")
	invalidContent, _, _ := strings.Cut(invalid, "-")
	if current == "" || content == invalidContent {
		return time.Time{}, false
	}
	unix, err := strconv.ParseInt(seconds, 10, 64)
	if err != nil {
		return time.Time{}, true
	}
	end = time.Unix(unix, 0)
	return end, now.Before(end)
}
