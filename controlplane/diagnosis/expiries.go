package diagnosis

import (
	"slices"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/internal/expiry"
)

// Expiries has a finding for each certificate, authority and credential that has expired or soon will, most urgent first.
func (s *Snapshot) Expiries() []Finding {
	findings := s.certificateExpiries()
	for _, name := range s.Names {
		if s.Spec(name).GetSuspended() {
			continue
		}
		for _, f := range s.expiryFindings(name) {
			f.Subscription, f.Kind = name, Expiry
			findings = append(findings, f)
		}
	}
	slices.SortStableFunc(findings, compareFindings)
	return findings
}

// certificateExpiries skips the credentials in the status, because the status lists only some of them.
func (s *Snapshot) certificateExpiries() (findings []Finding) {
	all := slices.Clone(s.Status.GetControlPlane().GetExpiries())
	for _, gateway := range s.Status.GetGateways() {
		all = append(all, gateway.GetExpiries()...)
	}
	all = filter(all, func(e *api.Expiry) bool { return e.GetKind() != expiry.Credential })
	slices.SortStableFunc(all, func(a, b *api.Expiry) int { return a.GetExpires().AsTime().Compare(b.GetExpires().AsTime()) })
	for _, e := range all {
		f := Finding{Level: Warn, Kind: Expiry, Title: upperFirst(e.GetName()) + " " + expiryPhrase(e.GetExpires().AsTime(), s.Now)}
		if !s.Now.Before(e.GetExpires().AsTime()) {
			f.Level = Bad
		}
		findings = append(findings, f)
	}
	return findings
}
