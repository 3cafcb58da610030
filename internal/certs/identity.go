package certs

import (
	"crypto/x509"
	"crypto/x509/pkix"
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"time"
)

// Role is what a member of a fleet does.
type Role string

// The roles, as certificates spell them.
const (
	ControlPlane Role = "control-plane"
	Gateway      Role = "gateway"
	Operator     Role = "operator"
)

const scheme = "headgate"

var identityURI = regexp.MustCompile(`^` + scheme + `://(?:control-plane|(?:gateway/[A-Za-z0-9][\w-]{0,62})|(?:operator/[A-Za-z0-9][\w.@-]{0,62}))$`)

// Identity is who a certificate says its holder is. It is stored as a URI among the subject alternative names.
type Identity struct {
	Role Role
	Name string // A gateway's group, or an operator's name. A control plane has none.
}

// String returns the URI, such as headgate://gateway/external.
func (i Identity) String() string {
	if i.Name == "" {
		return scheme + "://" + string(i.Role)
	}
	return scheme + "://" + string(i.Role) + "/" + i.Name
}

// Identify returns the one identity in a certificate. It does not check who signed it.
func Identify(certificate *x509.Certificate) (Identity, error) {
	var found []*url.URL
	for _, uri := range certificate.URIs {
		if uri.Scheme == scheme {
			found = append(found, uri)
		}
	}
	if len(found) != 1 || !identityURI.MatchString(found[0].String()) {
		return Identity{}, fmt.Errorf("the certificate of %q needs exactly one of the URIs %s, %s and %s; `headgate certs` makes such certificates",
			certificate.Subject.CommonName, Identity{Role: ControlPlane}, Identity{Gateway, "GROUP"}, Identity{Operator, "NAME"})
	}
	return Identity{Role: Role(found[0].Host), Name: strings.TrimPrefix(found[0].Path, "/")}, nil
}

// Enrol issues the certificate of a fleet member. A control plane's is valid only for a server, and the others only for a
// client.
func (a *Authority) Enrol(identity Identity) (Pair, error) {
	uri, err := url.Parse(identity.String())
	if err != nil || !identityURI.MatchString(identity.String()) {
		return Pair{}, fmt.Errorf("%q cannot be the name in a certificate: use up to 63 letters, digits, - and _", identity.Name)
	}
	usage := x509.ExtKeyUsageClientAuth
	if identity.Role == ControlPlane {
		usage = x509.ExtKeyUsageServerAuth
	}
	return sign(&x509.Certificate{
		Subject:               pkix.Name{CommonName: commonName(identity.FileName())},
		URIs:                  []*url.URL{uri},
		NotAfter:              time.Now().Add(certificateLifetime),
		KeyUsage:              x509.KeyUsageDigitalSignature,
		ExtKeyUsage:           []x509.ExtKeyUsage{usage},
		BasicConstraintsValid: true,
	}, a)
}

// FileName is the usual name of the identity's files, such as gateway-external.
func (i Identity) FileName() string {
	if i.Name == "" {
		return string(i.Role)
	}
	return string(i.Role) + "-" + i.Name
}
