package ads

import (
	"crypto/tls"
	"io"
	"log/slog"
	"net"
	"os"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/headgate/headgate/internal/certs"
	"github.com/headgate/headgate/internal/testbed"
	"github.com/headgate/headgate/xds/adstest"
)

func TestRevocationEndsOneGatewaysStreamAndRefusesItsNext(t *testing.T) {
	f := startFleet(t)
	files := f.issueCertificate(external)
	stolen := &gateway{Envoy: adstest.New("stolen"), t: t}
	testbed.Must(t, stolen.Connect(testbed.Context(t), f.address, files))
	stolen.warm()
	_, err := f.authority.Enrol("other", external, false)
	testbed.Must(t, err)
	other := &gateway{Envoy: adstest.New("other"), t: t}
	testbed.Must(t, other.Connect(testbed.Context(t), f.address, f.authority.Files("other")))
	other.warm()

	_, err = f.authority.Revoke(certs.Parse(string(read(t, files.Cert)))[0].SerialNumber, "")
	testbed.Must(t, err)
	if _, err := stolen.Receive(); status.Code(err) != codes.Unavailable {
		t.Errorf("got %v, want the connection to end", err)
	}
	testbed.Must(t, os.Remove(f.authority.RevokedPath()))
	again := adstest.New("stolen")
	err = again.Connect(testbed.Context(t), f.address, files)
	if err == nil {
		_, err = again.Receive()
	}
	if err == nil || !strings.Contains(err.Error(), "has been revoked") {
		t.Errorf("got %v, want a refusal that says why", err)
	}
	other.expectNothing()
}

func TestARevokedOperatorIsNotLoggedAsConnected(t *testing.T) {
	authority := certs.Folder(t.TempDir())
	var log strings.Builder
	g, err := newAuthenticator(slog.New(slog.NewTextHandler(&log, nil)), issueCertificate(t, authority, controlPlane))
	testbed.Must(t, err)
	files := issueCertificate(t, authority, certs.Identity{Role: certs.Operator, Name: "alice"})
	settings, err := files.ClientTLS()
	testbed.Must(t, err)
	settings.NextProtos = []string{"h2"}
	connect := func() {
		near, far := net.Pipe()
		defer near.Close()
		go func() { _, _ = io.Copy(io.Discard, tls.Client(far, settings)) }()
		_, _, err := g.ServerHandshake(near)
		testbed.Must(t, err)
	}
	connect()
	_, err = authority.Revoke(certs.Parse(string(read(t, files.Cert)))[0].SerialNumber, "")
	testbed.Must(t, err)
	testbed.Must(t, g.revoked.Refresh())
	connect()
	if strings.Count(log.String(), "an operator has connected") != 1 {
		t.Errorf("want only the first connection, got:\n%s", &log)
	}
}
