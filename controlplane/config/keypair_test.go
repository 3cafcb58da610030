package config_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/headgate/headgate/controlplane/config"
	"github.com/headgate/headgate/controlplane/config/kinds"
	"github.com/headgate/headgate/internal/testbed"
)

// issue saves a certificate and its key as name.pem and name.key. It is valid for localhost unless change alters it.
func (f folder) issue(t *testing.T, name string, change func(*x509.Certificate)) {
	public, private, err := ed25519.GenerateKey(rand.Reader)
	testbed.Must(t, err)
	template := &x509.Certificate{DNSNames: []string{"localhost"}, NotBefore: time.Unix(0, 0), NotAfter: time.Now().AddDate(1, 0, 0)}
	if change != nil {
		change(template)
	}
	cert, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	testbed.Must(t, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	testbed.Must(t, err)
	f.replace(t, name+".key", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	f.replace(t, name+".pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert})))
}

func expired(c *x509.Certificate) { c.NotAfter = time.Unix(1, 0) }

var rejectedCertificates = []struct {
	name, wantText string
	change         func(*x509.Certificate)
}{
	{"expired", "renew it", expired},
	{"not yet valid", "valid only from", func(c *x509.Certificate) { c.NotBefore = time.Now().Add(time.Hour) }},
	{"another name", "clients are told to dial localhost", func(c *x509.Certificate) { c.DNSNames = []string{"other.example"} }},
	{"for clients", "lacks serverAuth", func(c *x509.Certificate) { c.ExtKeyUsage = []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth} }},
	{"not for signing", "lacks digitalSignature", func(c *x509.Certificate) { c.KeyUsage = x509.KeyUsageKeyEncipherment }},
}

// presented returns the first listener's certificate, as it was in its file.
func presented(loaded *config.Config) string {
	return loaded.Secret(loaded.Groups[0].Listeners[0].TLS.GetCert()) + "\n"
}

func TestABadCertificateNeitherReplacesAGoodOneNorBlocksARevocation(t *testing.T) {
	t.Parallel()
	for _, c := range rejectedCertificates {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			text := edited(t, bindLine, bindLine+inListener+gatewayTLS+" #!")
			w := newFolder(t).watch(t, text+omega)
			good := w.read(t, "gateway.pem")
			w.issue(t, "gateway", c.change)
			w.logsProblem(c.wantText)
			w.logsProblem("the previous certificate stays in use")
			w.save(text)()
			w.await("the revocation", func() bool { return w.policy().GetSubscriptions()["omega"] == nil })
			if presented(w.latest.Load()) != good || !w.Status().Refused || w.policy().GetUnusable() != "" {
				t.Errorf("it has replaced the good one, or is not reported: %+v", w.Status())
			}
			expect(t, text, w.loadErrors(t, text), c.wantText)

			w.issue(t, "gateway", nil)
			w.await("the renewal", func() bool { return presented(w.latest.Load()) == w.read(t, "gateway.pem") && !w.Status().Refused })
		})
	}
}

func TestABadCertificateAtStartupIsServedAndItsListenerMarkedUnusable(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	f.issue(t, "gateway", expired)
	w := f.watch(t, edited(t, bindLine, bindLine+inListener+gatewayTLS))
	w.logsProblem("there is no previous certificate that works")
	if presented(w.latest.Load()) != w.read(t, "gateway.pem") || w.policy().GetUnusable() == "" {
		t.Errorf("got %v", w.policy())
	}
}

func TestACertificateIsValidatedAgainWhenItBecomesValidAndWhenItExpires(t *testing.T) {
	t.Parallel()
	w := newFolder(t).watch(t, edited(t, bindLine, bindLine+inListener+gatewayTLS))
	w.issue(t, "gateway", func(c *x509.Certificate) {
		c.NotBefore, c.NotAfter = time.Now().Add(2*time.Second), time.Now().Add(6*time.Second)
	})
	w.await("its start", func() bool { return presented(w.latest.Load()) == w.read(t, "gateway.pem") })
	w.await("its end", func() bool { return w.policy().GetUnusable() != "" && w.Status().Refused })
}

func TestACertificateIsRenewedWhileTheFileIsInvalid(t *testing.T) {
	t.Parallel()
	w := newFolder(t).watch(t, edited(t, bindLine, bindLine+inListener+gatewayTLS))
	w.rejects("not valid YAML", w.save("clusters: ["))
	w.issue(t, "gateway", nil)
	w.await("the renewal", func() bool { return presented(w.latest.Load()) == w.read(t, "gateway.pem") })
}

func TestACertificateForBrokersIsKeptLikeAListeners(t *testing.T) {
	t.Parallel()
	w := newFolder(t).watch(t, edited(t, bootstrapLine, bootstrapLine+"\n    "+gatewayTLS))
	good := w.read(t, "gateway.pem")
	for wantText, corrupt := range map[string]func(){
		"lacks clientAuth": func() {
			w.issue(t, "gateway", func(c *x509.Certificate) { c.ExtKeyUsage = []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth} })
		},
		"there is no file": func() { testbed.Must(t, os.Remove(w.path("gateway.pem"))) },
	} {
		corrupt()
		w.logsProblem(wantText)
		w.loads(func() { w.replace(t, "acme.password", wantText) })
		if w.latest.Load().Secret(w.policy().GetCluster().GetTls().GetCert())+"\n" != good {
			t.Errorf("%s: the good certificate is gone", wantText)
		}
	}
}

func TestACommonNameCoversAHostAsItDoesForJavaAndLibrdkafka(t *testing.T) {
	f := newFolder(t)
	f.issue(t, "gateway", func(c *x509.Certificate) { c.DNSNames, c.Subject.CommonName = nil, "localhost" })
	f.load(t, edited(t, bindLine, bindLine+inListener+gatewayTLS))
}

func TestRenderingOnlyWarnsOfARejectedCertificate(t *testing.T) {
	f, text := newFolder(t), edited(t, bindLine, bindLine+inListener+gatewayTLS)
	f.issue(t, "gateway", expired)
	loaded, err := config.LoadToRender(f.write(t, "headgate.yaml", text), "")
	testbed.Must(t, err)
	if !strings.Contains(fmt.Sprint(loaded.Warnings), "renew it") {
		t.Errorf("got %v", loaded.Warnings)
	}
}

func TestABadCertificateInASecretNeitherReplacesAGoodOneNorPreventsStartup(t *testing.T) {
	s, f := newFakeAPIServer(t), newFolder(t)
	good := f.read(t, "gateway.pem")
	s.secrets["home/cert"], s.secrets["home/key"] = good, f.read(t, "gateway.key")
	s.apply(kinds.GatewayGroup, "home/external",
		fmt.Sprintf("listeners: {public: {%s, tls: {cert: %s, key: %s}}}", validListener, fromSecret("cert"), fromSecret("key")))
	s.admits("acme: acme")

	f.issue(t, "gateway", expired)
	s.secrets["home/cert"], s.secrets["home/key"] = f.read(t, "gateway.pem"), f.read(t, "gateway.key")
	s.admits("acme: acme")
	s.reports("home/external", "renew it")
	if presented(s.loaded) != good || !s.loaded.Partial {
		t.Error("it has replaced the good one, or is not reported")
	}
	s.restart()
	s.admits("acme: acme")
	if s.policy().GetUnusable() == "" {
		t.Error("the listener is not marked as unusable")
	}
}
