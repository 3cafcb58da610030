//go:build e2e

package tls

import (
	"crypto"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"math/big"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/headgate/headgate/internal/testbed"
)

// Keys, as openssl req makes them.
const (
	rsa2048   = "rsa:2048"
	rsaPSS    = "rsa-pss"
	p256      = "ec -pkeyopt ec_paramgen_curve:P-256"
	p384      = "ec -pkeyopt ec_paramgen_curve:P-384"
	p521      = "ec -pkeyopt ec_paramgen_curve:P-521"
	brainpool = "ec -pkeyopt ec_paramgen_curve:brainpoolP256r1"
	ed25519   = "ed25519"
	ed448     = "ed448"
)

// request describes a certificate. Each field is as openssl req takes it.
type request struct {
	key, subject, flags string
	extensions          []string
}

// pair is the PEM of a certificate, with any intermediates, and of its key.
type pair struct{ cert, key string }

func openssl(t *testing.T, args ...string) string {
	return testbed.Output(t, append([]string{testbed.Built(t, ".tools/conda/openssl/bin/openssl", "e2e-tls")}, args...)...)
}

func save(t *testing.T, text string) string {
	return testbed.Dig[string](t, testbed.Secret(t, text), "file")
}

// issue has OpenSSL make the certificate, since Go will not make many that people have. With a zero p it is self-signed.
func (p pair) issue(t *testing.T, r request) pair {
	keyFile := filepath.Join(t.TempDir(), "key")
	args := append(strings.Fields("req -x509 -config /dev/null -noenc -utf8 -multivalue-rdn -newkey "+r.key+" "+r.flags), "-keyout", keyFile, "-subj", r.subject)
	for _, extension := range r.extensions {
		args = append(args, "-addext", extension)
	}
	if p != (pair{}) {
		args = append(args, "-CA", save(t, p.cert), "-CAkey", save(t, p.key))
	}
	cert := openssl(t, args...)
	key, err := os.ReadFile(keyFile)
	testbed.Must(t, err)
	return pair{cert, string(key)}
}

func authorityRequest(name, key, flags string) request {
	return request{key, "/CN=" + name, flags, []string{"basicConstraints=critical,CA:TRUE", "keyUsage=keyCertSign,cRLSign"}}
}

func newAuthority(t *testing.T, name string) pair {
	return pair{}.issue(t, authorityRequest(name, p256, ""))
}

// named asks for a certificate with those alternative names, and any further extensions.
func named(key, names string, extensions ...string) request {
	return request{key: key, subject: "/CN=a server", extensions: append(extensions, "subjectAltName="+names)}
}

func (p pair) parsed(t *testing.T) tls.Certificate {
	certificate, err := tls.X509KeyPair([]byte(p.cert), []byte(p.key))
	testbed.Must(t, err)
	return certificate
}

func (p pair) settings(t *testing.T) object {
	return object{"cert": testbed.Secret(t, p.cert), "key": testbed.Secret(t, p.key)}
}

func (p pair) pool() *x509.CertPool {
	pool := x509.NewCertPool()
	pool.AppendCertsFromPEM([]byte(p.cert))
	return pool
}

// revoke returns the authority's revocation list, which lasts until then.
func (p pair) revoke(t *testing.T, until time.Time, revoked ...pair) string {
	list := &x509.RevocationList{Number: big.NewInt(1), ThisUpdate: time.Now().Add(-2 * time.Hour), NextUpdate: until}
	for _, each := range revoked {
		entry := x509.RevocationListEntry{SerialNumber: each.parsed(t).Leaf.SerialNumber, RevocationTime: list.ThisUpdate}
		list.RevokedCertificateEntries = append(list.RevokedCertificateEntries, entry)
	}
	signer := p.parsed(t)
	der, err := x509.CreateRevocationList(rand.Reader, list, signer.Leaf, signer.PrivateKey.(crypto.Signer))
	testbed.Must(t, err)
	return string(pem.EncodeToMemory(&pem.Block{Type: "X509 CRL", Bytes: der}))
}

// emptyList returns a revocation list of version 1, as OpenSSL makes it unless it is told to number its lists.
func (p pair) emptyList(t *testing.T) string {
	config := save(t, "[ca]\ndefault_ca = own\n[own]\ndefault_md = sha256\ndatabase = "+save(t, ""))
	return openssl(t, "ca", "-gencrl", "-crldays", "1", "-config", config, "-cert", save(t, p.cert), "-keyfile", save(t, p.key))
}

// forms are what editors and configuration tools make of PEM.
var forms = map[string]func(string) string{
	"with a byte-order mark": func(text string) string { return "\ufeff" + text },
	"indented":               func(text string) string { return "    " + strings.ReplaceAll(text, "\n", "\n    ") },
	"with escaped line ends": func(text string) string { return strings.ReplaceAll(text, "\n", `\n`) },
	"on one line":            func(text string) string { return strings.ReplaceAll(text, "\n", " ") },
}
