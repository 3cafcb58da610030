package ads

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"log/slog"
	"net"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	discoveryv3 "github.com/envoyproxy/go-control-plane/envoy/service/discovery/v3"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/headgate/headgate/internal/certs"
	"github.com/headgate/headgate/internal/testbed"
	"github.com/headgate/headgate/xds/adstest"
)

func read(t *testing.T, path string) []byte {
	text, err := os.ReadFile(path)
	testbed.Must(t, err)
	return text
}

func (f *fleet) wantRefused(envoy *adstest.Envoy, files certs.Files, want codes.Code) {
	f.t.Helper()
	err := envoy.Connect(testbed.Context(f.t), f.address, files)
	if err == nil {
		_, err = envoy.Receive()
	}
	if status.Code(err) != want || len(f.Envoys()) > 0 {
		f.t.Errorf("with %s: got %v, want %v; the server has %v", files.Cert, err, want, f.Envoys())
	}
}

func TestTheCertificateDecidesTheGroupWhateverIsClaimedOrAskedFor(t *testing.T) {
	f := startFleet(t)
	g := f.connect(adstest.New("internal"), external)
	g.warm()
	g.Send(&discoveryv3.DeltaDiscoveryRequest{Node: &corev3.Node{Id: "internal", Cluster: "internal"}, TypeUrl: adstest.Listeners})
	g.Want(adstest.Secrets, "*")
	g.accept(g.expect("Secret -*"))
	g.Want(adstest.Secrets, "headgate/internal/inside:certificate")
	g.accept(g.expect("Secret -internal/inside:certificate"))
	g.Want(adstest.Policies, "headgate/internal/inside")
	g.accept(g.expect("Policy +internal/inside"))
	g.wantInPolicy("internal/inside", `{"listener":"internal/inside","live":true,"retired":true}`)
	g.expectNothing()

	var received []byte
	for _, resources := range g.Held {
		for _, resource := range resources {
			received = append(received, resource.GetResource().GetValue()...)
		}
	}
	key := func(name string) string { return strings.TrimSpace(string(read(t, f.dir+"/tls/"+name+".key"))) }
	for text, want := range map[string]bool{"acme": true, key("public"): true, "payroll": false, "staff": false, key("inside"): false, "open-sesame": false} {
		if got := bytes.Contains(received, []byte(text)); got != want {
			t.Errorf("received %q: %v, want %v", text, got, want)
		}
	}
}

func TestOnlyAGatewayOfThisFleetWithItsOwnGroupsCertificateGetsAnything(t *testing.T) {
	f := startFleet(t)
	misplaced := adstest.New("one")
	misplaced.Node.Cluster = "internal"
	f.wantRefused(misplaced, f.issueCertificate(external), codes.PermissionDenied)
	f.wantRefused(adstest.New("one"), f.issueCertificate(certs.Identity{Role: certs.Operator, Name: "external"}), codes.PermissionDenied)
	f.wantRefused(adstest.New("one"), f.issueCertificate(controlPlane), codes.Unavailable)
	outsider := issueCertificate(t, certs.Folder(t.TempDir()), external)
	outsider.CA = f.authority.CertPath(certs.AuthorityFile)
	f.wantRefused(adstest.New("one"), outsider, codes.Unavailable)
}

func TestAPeerWithNoIdentityFailsTheHandshake(t *testing.T) {
	f := startFleet(t)
	_, err := f.authority.Issue("trial", []string{"external"}, false)
	testbed.Must(t, err)
	trial, err := tls.LoadX509KeyPair(f.authority.CertPath("trial"), f.authority.KeyPath("trial"))
	testbed.Must(t, err)
	for _, offered := range [][]tls.Certificate{nil, {trial}} {
		conn, err := tls.Dial("tcp", f.address, &tls.Config{InsecureSkipVerify: true, NextProtos: []string{"h2"}, Certificates: offered})
		testbed.Must(t, err) // In TLS 1.3 the refusal comes with the first read.
		if _, err := conn.Read(make([]byte, 1)); err == nil || !strings.Contains(err.Error(), "certificate") {
			t.Errorf("with %d certificates, got %v", len(offered), err)
		}
		_ = conn.Close()
	}
}

func TestTheServersCertificateIsRereadAndABrokenOneIsNotUsed(t *testing.T) {
	f := startFleet(t)
	g := f.join()
	config, err := f.issueCertificate(external).ClientTLS()
	testbed.Must(t, err)
	config.NextProtos = []string{"h2"}
	serial := func() string {
		conn, err := tls.Dial("tcp", f.address, config)
		testbed.Must(t, err)
		defer conn.Close()
		return conn.ConnectionState().PeerCertificates[0].SerialNumber.String()
	}
	first := serial()
	files := f.issueCertificate(controlPlane)
	second := serial()
	testbed.Must(t, os.WriteFile(files.Key, nil, 0o600))
	if third := serial(); second == first || third != second {
		t.Errorf("it presented %s, then %s once renewed, then %s once broken", first, second, third)
	}
	if errs := f.FileErrors(); len(errs) != 1 {
		t.Errorf("got the errors %v, want the broken key", errs)
	}
	g.expectNothing()
}

func TestAConnectionEndsWhenItsAuthorityIsNoLongerTrusted(t *testing.T) {
	f := startFleet(t)
	old := f.join()
	successor, trusted := certs.Folder(t.TempDir()), f.authority.CertPath(certs.AuthorityFile)
	files, oldCA := issueCertificate(t, successor, external), read(t, trusted)
	newCA := read(t, files.CA)
	testbed.Must(t, os.WriteFile(files.CA, oldCA, 0o600))
	testbed.Must(t, os.WriteFile(trusted, append(oldCA, newCA...), 0o600))
	renewed := &gateway{Envoy: adstest.New("two"), t: t}
	testbed.Must(t, renewed.Connect(testbed.Context(t), f.address, files))
	renewed.warm()
	old.expectNothing()

	testbed.Must(t, os.WriteFile(trusted, newCA, 0o600))
	if _, err := old.Receive(); status.Code(err) != codes.Unavailable {
		t.Errorf("got %v, want the connection to end", err)
	}
	renewed.expectNothing()
}

func TestAConnectionEndsWhenItsAuthorityExpiresBeforeItsOwnCertificate(t *testing.T) {
	const year = 365 * 24 * time.Hour
	synctest.Test(t, func(t *testing.T) {
		folder := certs.Folder(t.TempDir())
		issueCertificate(t, folder, certs.Identity{Role: certs.Gateway, Name: "first"})
		time.Sleep(10*year - year/2)
		member, err := issueCertificate(t, folder, external).Load()
		testbed.Must(t, err)
		near, far := net.Pipe()
		defer far.Close()
		open := &peerConn{Conn: near, auth: &authenticator{log: slog.New(slog.DiscardHandler), revoked: &certs.RevocationList{}}, chain: []*x509.Certificate{member.Certificate.Leaf}}
		staysAfter := func(wait time.Duration) bool {
			time.Sleep(wait)
			open.recheck(member)
			synctest.Wait()
			return near.SetDeadline(time.Time{}) == nil
		}
		if !staysAfter(year/4) || staysAfter(year/2) {
			t.Error("it should stay until its authority expires, and no longer")
		}
	})
}

func TestAGatewayThatAsksForTooManyNamesIsDisconnected(t *testing.T) {
	g := startFleet(t).join()
	names := make([]string, maxNames+1)
	for i := range names {
		names[i] = fmt.Sprint(i)
	}
	g.Want(adstest.Secrets, names...)
	if _, err := g.Receive(); status.Code(err) != codes.ResourceExhausted {
		t.Errorf("got %v", err)
	}
}

func TestAServerNeedsAControlPlanesCertificate(t *testing.T) {
	_, err := New(slog.New(slog.DiscardHandler), issueCertificate(t, certs.Folder(t.TempDir()), external))
	if err == nil || !strings.Contains(err.Error(), "--control-plane") {
		t.Errorf("got %v", err)
	}
}
