package xds

import (
	"maps"
	"strconv"
	"strings"
	"time"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/controlplane/config"
)

// faultyCertificate is a listener's certificate that clients would refuse.
type faultyCertificate struct {
	secret, policy string // the resources' names
	// policyIfKept is for a gateway that keeps a working certificate, and so stays ready.
	policyIfKept *Resource
}

// noteCertificate adds to the version of a listener's certificate the time until which it works. A gateway reports its
// versions to every control plane that it joins, and that is all that a restarted one can know of what it holds.
func (t *translator) noteCertificate(s *Snapshot, name string, from *config.Listener, live *api.Policy) {
	secret := s.Secrets[certificateName(name)]
	if secret == nil || from.Certificate == nil {
		return
	}
	if !from.CertificateFaulty {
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
	s.faulty = append(s.faulty, faultyCertificate{secret: certificateName(name), policy: name, policyIfKept: ifKept})
}

// KeepingCertificates returns the snapshot for one gateway, in which no faulty certificate replaces one that works.
// A kept one has the gateway's version and no body. Until is when the first of them expires, or zero.
func (s *Snapshot) KeepingCertificates(heldVersion func(secret string) string, now time.Time) (own *Snapshot, until time.Time) {
	if len(s.faulty) == 0 {
		return s, time.Time{}
	}
	with := *s
	with.Secrets, with.Policies = maps.Clone(s.Secrets), maps.Clone(s.Policies)
	for _, faulty := range s.faulty {
		held := heldVersion(faulty.secret)
		end, works := worksUntil(held, s.Secrets[faulty.secret].Version, now)
		if !works {
			continue
		}
		with.Secrets[faulty.secret], with.Policies[faulty.policy] = &Resource{Version: held}, faulty.policyIfKept
		if !end.IsZero() && (until.IsZero() || end.Before(until)) {
			until = end
		}
	}
	return &with, until
}

// worksUntil judges a held certificate by its version. One whose version gives no time is taken to work.
func worksUntil(held, faulty string, now time.Time) (end time.Time, works bool) {
	content, seconds, _ := strings.Cut(held, "-")
	faultyContent, _, _ := strings.Cut(faulty, "-")
	if held == "" || content == faultyContent {
		return time.Time{}, false
	}
	unix, err := strconv.ParseInt(seconds, 10, 64)
	if err != nil {
		return time.Time{}, true
	}
	end = time.Unix(unix, 0)
	return end, now.Before(end)
}
