package controlstream

import (
	"crypto/tls"
	"errors"
	"io"
	"log/slog"
	"net"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/internal/certs"
	"github.com/headgate/headgate/internal/testbed"
)

// newAuthority returns a folder with a control plane's and a gateway's certificate, and the text of its ca.pem.
func newAuthority(t *testing.T) (certs.Folder, []byte) {
	folder := certs.Folder(t.TempDir())
	for name, identity := range map[string]certs.Identity{"server": {Role: certs.ControlPlane}, "gateway": {Role: certs.Gateway, Name: "external"}} {
		_, err := folder.Enrol(name, identity, false)
		testbed.Must(t, err)
	}
	text, err := os.ReadFile(folder.CertPath(certs.AuthorityFile))
	testbed.Must(t, err)
	return folder, text
}

// echoAsControlPlane returns its address. It takes one connection.
func echoAsControlPlane(t *testing.T, folder certs.Folder) string {
	pair, err := tls.LoadX509KeyPair(folder.CertPath("server"), folder.KeyPath("server"))
	testbed.Must(t, err)
	listener, err := tls.Listen("tcp", "127.0.0.1:0", &tls.Config{Certificates: []tls.Certificate{pair}})
	testbed.Must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		conn, err := listener.Accept()
		if err == nil {
			defer conn.Close()
			_, _ = io.Copy(conn, conn)
		}
	}()
	return listener.Addr().String()
}

func TestAConnectionToAControlPlaneEndsWhenItsAuthorityIsNoLongerTrusted(t *testing.T) {
	former, formerCA := newAuthority(t)
	successor, successorCA := newAuthority(t)
	_, addedCA := newAuthority(t)
	address, ca := echoAsControlPlane(t, former), successor.CertPath(certs.AuthorityFile)
	testbed.Replace(t, ca, slices.Concat(formerCA, successorCA))
	streams, err := New(&api.Join{Cert: successor.CertPath("gateway"), Key: successor.KeyPath("gateway"), Ca: ca}, Gateway{Log: slog.New(slog.DiscardHandler)})
	testbed.Must(t, err)
	streams.addAddresses(address, []string{address})
	envoy, module := net.Pipe()
	testbed.Must(t, envoy.SetDeadline(time.Now().Add(10*time.Second)))
	go (&Relay{streams: streams}).forward(t.Context(), module)
	echo := func() error {
		_, err := envoy.Write([]byte{0})
		if err == nil {
			_, err = envoy.Read([]byte{0})
		}
		return err
	}
	testbed.Must(t, echo())

	testbed.Replace(t, ca, slices.Concat(formerCA, successorCA, addedCA))
	testbed.Must(t, streams.renew(t.Context()))
	testbed.Must(t, echo())

	testbed.Replace(t, ca, successorCA)
	testbed.Must(t, streams.renew(t.Context()))
	_, err = envoy.Read([]byte{0})
	if !errors.Is(err, io.EOF) {
		t.Errorf("the connection is still open: %v", err)
	}
}
