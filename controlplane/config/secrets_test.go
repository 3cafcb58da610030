package config_test

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"math/big"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/headgate/headgate/controlplane/config"
	"github.com/headgate/headgate/internal/testbed"
	"github.com/headgate/headgate/policy"
)

func TestAnUnreadableOrMalformedSecretIsRejected(t *testing.T) {
	f := newFolder(t)
	f.write(t, "empty", "\n")
	f.write(t, "lines", password+"\n"+password)
	f.write(t, "spaced", password+" \n")
	f.write(t, "binary", password+"\x00")
	as := func(name, ref, wantText string) change {
		return change{name, passwordRef + "}", ref + "} #!", wantText}
	}
	f.rejects(t, []change{
		as("in the file", password, "must not be written in this file; write {file: PATH} or {env: NAME}"),
		as("under value", "{value: "+password+"}", "write {file: PATH} or {env: NAME}"),
		as("nowhere", "{}", "is empty; write {file: PATH} or {env: NAME}"),
		as("in two places", "{file: acme.password, env: HOME}", "cannot be combined with file"),
		as("absent file", "{file: absent}", "create it, or correct the path"),
		as("folder", "{file: .}", "name a readable file"),
		as("empty file", "{file: empty}", "is empty"),
		as("unset variable", "{env: NEVER_SET}", "NEVER_SET is not set; export it"),
		as("shell syntax", "{env: $HOME}", "bare name of an environment variable"),
		as("several lines", "{file: lines}", "has several lines"),
		as("trailing space", "{file: spaced}", "starts or ends with a space"),
		as("not text", "{file: binary}", "control characters"),
		{"the cluster's", bootstrapLine, bootstrapLine + "\n    sasl: {mechanism: PLAIN, username: a, password: {env: NEVER_SET}} #!", "NEVER_SET is not set"},
	})
}

func (f folder) selfSign(t *testing.T, name string, key crypto.Signer, until time.Time) {
	template := &x509.Certificate{SerialNumber: big.NewInt(1), DNSNames: []string{"localhost"}, NotBefore: time.Unix(0, 0), NotAfter: until}
	cert, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	testbed.Must(t, err)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	testbed.Must(t, err)
	f.write(t, name+".pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert})))
	f.write(t, name+".key", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})))
}

func TestACertificateThatEnvoyCouldNotUseIsRejected(t *testing.T) {
	f := newFolder(t)
	cert, key := f.read(t, "gateway.pem"), f.read(t, "gateway.key")
	f.write(t, "short.pem", cert+cert[:len(cert)/2])
	f.write(t, "damaged.key", key[:40]+key[44:])
	f.write(t, "encrypted.key", strings.ReplaceAll(key, "PRIVATE", "ENCRYPTED PRIVATE"))
	shortRSA, err := rsa.GenerateKey(rand.Reader, 1024)
	testbed.Must(t, err)
	f.selfSign(t, "rsa", shortRSA, time.Now().Add(time.Hour))
	shortCurve, err := ecdsa.GenerateKey(elliptic.P224(), rand.Reader)
	testbed.Must(t, err)
	f.selfSign(t, "curve", shortCurve, time.Now().Add(time.Hour))
	with := func(name, cert, key, wantText string) change {
		return change{name, bindLine, bindLine + inListener + "tls: {cert: {file: " + cert + "}, key: {file: " + key + "}} #!", wantText}
	}
	f.rejects(t, []change{
		with("key for the certificate", "gateway.key", "gateway.key", "tls.cert: holds no certificate in PEM"),
		with("certificate for the key", "gateway.pem", "gateway.pem", "tls.key: holds no private key in PEM"),
		with("another's key", "gateway.pem", "other.key", "is not the key of the first certificate"),
		with("encrypted key", "gateway.pem", "encrypted.key", "decrypt it with `openssl pkey`"),
		with("RSA 1024", "rsa.pem", "rsa.key", "too short for Envoy"),
		with("P-224", "curve.pem", "curve.key", "too short for Envoy"),
		with("chain cut short", "short.pem", "gateway.key", "cut short or damaged"),
		with("damaged key", "gateway.pem", "damaged.key", "tls.key: the key is damaged"),
		with("PEM for the path", "gateway.pem", `"-----BEGIN `+password+`"`, "the path of a file, not its contents"),
		{"no key", bindLine, bindLine + inListener + "tls: {cert: {file: gateway.pem}} #!", "tls.key: is missing"},
		{"clients' authority", bindLine, bindLine + inListener + strings.TrimSuffix(gatewayTLS, "}") + ", clientCa: {file: ca.key}} #!", "clientCa: holds no certificate"},
		{"brokers' authority", bootstrapLine, bootstrapLine + "\n    tls: {ca: {file: acme.password}} #!", "tls.ca: holds no certificate"},
	})
}

func verifierOf(t *testing.T, loaded *config.Config) policy.Verifier {
	compiled, err := policy.Compile(loaded.Groups[0].Listeners[0].Policy)
	testbed.Must(t, err)
	return compiled.Credential("acme").Verifier
}

func TestAPasswordReachesThePolicyOnlyAsAVerifier(t *testing.T) {
	f := newFolder(t)
	t.Setenv("ACME_PASSWORD", password)
	for _, proof := range []string{
		"password: " + passwordRef, "password: {env: ACME_PASSWORD}", "verifier: " + policy.NewVerifier("acme", password).String(),
	} {
		loaded := f.load(t, edited(t, "password: "+passwordRef, proof))
		if v := verifierOf(t, loaded); !v.Accepts(password) || v.Accepts("guess") {
			t.Errorf("%s: the verifier is not that of the password", proof)
		}
		if text := loaded.Groups[0].Listeners[0].Policy.String(); strings.Contains(text, password) {
			t.Errorf("the password is in %s", text)
		}
	}
}

func TestRelativePathsStartAtTheFilesFolder(t *testing.T) {
	f := newFolder(t)
	f.write(t, "headgate.yaml", edited(t, bindLine, bindLine+inListener+gatewayTLS))
	t.Chdir(filepath.Dir(string(f)))
	loaded, err := config.Load(filepath.Join(filepath.Base(string(f)), "headgate.yaml"))
	testbed.Must(t, err)
	if got, want := loaded.Groups[0].Listeners[0].TLS.GetKey().GetFile(), filepath.Join(string(f), "gateway.key"); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestALoadWithoutSecretsAcceptsNoPassword(t *testing.T) {
	loaded, err := config.LoadWithoutSecrets(folder(t.TempDir()).write(t, "headgate.yaml", edited(t, bindLine, bindLine+inListener+gatewayTLS)))
	testbed.Must(t, err)
	if v := verifierOf(t, loaded); v.Accepts(password) || v.Accepts("") {
		t.Error("the outline accepts a password")
	}
}

func TestAGroupLoadsWithItsOwnSecretsOnly(t *testing.T) {
	text := edited(t, portsLine, portsLine+inGroups+"other:\n    listeners:\n      public:"+
		inListener+"cluster: main"+inListener+bindLine+inListener+portsLine+inListener+"tls: {cert: {file: gateway.pem}, key: {file: absent}}")
	path := newFolder(t).write(t, "headgate.yaml", text)
	loaded, err := config.LoadGroup(path, "external")
	testbed.Must(t, err)
	if !verifierOf(t, loaded).Accepts(password) {
		t.Error("the group's own password was not read")
	}
	for name, wantText := range map[string]string{
		"other":  "there is no file",
		"":       "choose one with --group: external, other",
		"absent": `there is no group "absent"; choose one of: external, other`,
	} {
		if loaded, err := config.LoadGroup(path, name); loaded != nil || err == nil || !strings.Contains(err.Error(), wantText) {
			t.Errorf("group %q: got %v, want %q", name, err, wantText)
		}
	}
}
