package directory

import (
	"crypto/x509"
	"crypto/x509/pkix"
	"fmt"
	"time"

	"github.com/headgate/headgate/internal/certs"
)

// revocationList is the older of Go's two types. The newer refuses version 1, which OpenSSL writes by default.
type revocationList = pkix.CertificateList

// revocationLists are the CRLs in a bundle of certificate authorities.
type revocationLists []*revocationList

func parseRevocationLists(bundle string) (lists revocationLists, _ error) {
	for _, block := range certs.Blocks(certs.NormalizePEM(bundle)) {
		if block.Type != "X509 CRL" {
			continue
		}
		list, err := x509.ParseDERCRL(block.Bytes) //nolint:staticcheck // see revocationList
		if err != nil {
			return nil, fmt.Errorf("a revocation list in it does not parse: %w", err)
		}
		lists = append(lists, list)
	}
	return lists, nil
}

// check follows Envoy: once a bundle has any list, it needs a current one from every authority on the path.
func (l revocationLists) check(path []*x509.Certificate) error {
	if len(l) == 0 {
		return nil
	}
	for i, certificate := range path {
		list := l.newestFrom(path[min(i+1, len(path)-1)], time.Now())
		if list == nil {
			return fmt.Errorf("the bundle has revocation lists, so Envoy needs a current one from the issuer of certificate %q", certificate.Subject)
		}
		for _, entry := range list.TBSCertList.RevokedCertificates {
			if entry.SerialNumber.Cmp(certificate.SerialNumber) == 0 {
				return fmt.Errorf("certificate %q is revoked", certificate.Subject)
			}
		}
	}
	return nil
}

// newestFrom returns nil if the issuer has no current list.
func (l revocationLists) newestFrom(issuer *x509.Certificate, now time.Time) (newest *revocationList) {
	for _, list := range l {
		from, until := list.TBSCertList.ThisUpdate, list.TBSCertList.NextUpdate
		current := !now.Before(from) && (until.IsZero() || now.Before(until))
		signed := issuer.CheckCRLSignature(list) == nil //nolint:staticcheck // see revocationList
		if current && signed && (newest == nil || from.After(newest.TBSCertList.ThisUpdate)) {
			newest = list
		}
	}
	return newest
}
