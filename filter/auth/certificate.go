package auth

import (
	"cmp"

	"github.com/headgate/headgate/filter/reason"
	"github.com/headgate/headgate/policy"
)

var errAmbiguousCertificate = reason.Errorf("ambiguous_certificate", "the certificate matches credentials of more than one subscription")

// WithoutSASL gives the verdict on a client whose certificate is enough, or whose listener asks for nothing.
// It reports false for any other.
func (m *Machine) WithoutSASL(c Conditions) (Result, bool) {
	var credentials []*policy.Credential
	switch c.Policy.Authentication {
	case policy.NoAuthentication:
		credentials = append(credentials, c.Policy.ListenerCredential(""))
	case policy.AtGateway:
		credentials = c.Policy.CertificateCredentials(c.Certificate)
	}
	if len(credentials) == 0 {
		return Result{}, false
	}
	m.proof = proof{began: c.Now}
	return m.judge(choose(credentials, errAmbiguousCertificate), c), true
}

// SuspendedCertificate returns the credential that would be enough for the client if its subscription were not suspended, or nil.
func SuspendedCertificate(c Conditions) *policy.Credential {
	return cmp.Or(c.Policy.Suspended().CertificateCredentials(c.Certificate)...)
}
