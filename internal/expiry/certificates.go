package expiry

import (
	"crypto/x509"
	"fmt"
	"slices"
	"time"
)

const (
	// The warning period is the last sixth of a certificate's lifetime. Automatic renewal comes sooner: cert-manager and Let's
	// Encrypt renew with a third left, and SPIRE with half.
	lifetimeDivisor = 6

	maxCertificateWarningPeriod = 30 * day
	// An authority takes longer to replace, since everything under it must be issued again.
	maxAuthorityWarningPeriod = 90 * day

	// maxOwnAuthorities is the size above which a bundle is assumed to be a copy of the public roots.
	maxOwnAuthorities = 50
)

// OfChain returns one item for a certificate and its intermediates, which work until the first of them expires.
func OfChain(kind, name string, chain []*x509.Certificate) []Item {
	if len(chain) == 0 {
		return nil
	}
	first := slices.MinFunc(chain, byExpiry)
	if first != chain[0] {
		name = fmt.Sprintf("the intermediate %s of %s", subject(first), name)
	}
	return []Item{ofCertificate(kind, name, first, maxCertificateWarningPeriod)}
}

// OfBundle returns an item for each authority that has no renewal in the bundle. A bundle of public roots always has some unused
// ones that are about to expire, so for that it returns only the last to expire.
func OfBundle(kind, owner string, bundle []*x509.Certificate) (items []Item) {
	if len(bundle) > maxOwnAuthorities {
		return []Item{ofCertificate(kind, "the last authority of "+owner, slices.MaxFunc(bundle, byExpiry), maxAuthorityWarningPeriod)}
	}
	latest := map[string]*x509.Certificate{}
	for _, authority := range bundle {
		if other := latest[string(authority.RawSubject)]; other == nil || authority.NotAfter.After(other.NotAfter) {
			latest[string(authority.RawSubject)] = authority
		}
	}
	for _, authority := range bundle {
		if latest[string(authority.RawSubject)] == authority {
			items = append(items, ofCertificate(kind, fmt.Sprintf("the authority %s of %s", subject(authority), owner), authority, maxAuthorityWarningPeriod))
		}
	}
	return items
}

func ofCertificate(kind, name string, certificate *x509.Certificate, maxPeriod time.Duration) Item {
	lifetime := certificate.NotAfter.Sub(certificate.NotBefore)
	return Item{Kind: kind, Name: name, Expires: certificate.NotAfter, WarningPeriod: min(maxPeriod, lifetime/lifetimeDivisor)}
}

func byExpiry(a, b *x509.Certificate) int { return a.NotAfter.Compare(b.NotAfter) }

func subject(certificate *x509.Certificate) string {
	name := certificate.Subject.CommonName
	if name == "" {
		name = certificate.Subject.String()
	}
	return fmt.Sprintf("%.64q", name)
}
