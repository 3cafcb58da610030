//go:build e2e

package fleet

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/headgate/headgate/internal/certs"
	"github.com/headgate/headgate/internal/testbed"
)

// saver puts files, given by name, into a folder.
type saver func(t *testing.T, dir string, files map[string][]byte)

func saveInPlace(t *testing.T, dir string, files map[string][]byte) {
	for name, content := range files {
		testbed.Must(t, os.WriteFile(filepath.Join(dir, name), content, 0o600))
	}
}

func saveByRename(t *testing.T, dir string, files map[string][]byte) {
	for name, content := range files {
		testbed.Replace(t, filepath.Join(dir, name), content)
	}
}

func saveAsKubelet(t *testing.T, dir string, files map[string][]byte) {
	version := ".." + rand.Text()
	testbed.Must(t, os.Mkdir(filepath.Join(dir, version), 0o700))
	saveInPlace(t, filepath.Join(dir, version), files)
	testbed.Must(t, os.Symlink(version, filepath.Join(dir, "..data_tmp")))
	testbed.Must(t, os.Rename(filepath.Join(dir, "..data_tmp"), filepath.Join(dir, "..data")))
	for name := range files {
		err := os.Symlink(filepath.Join("..data", name), filepath.Join(dir, name))
		if !errors.Is(err, os.ErrExist) {
			testbed.Must(t, err)
		}
	}
}

// certifiedFleet has gateways with a certificate each.
type certifiedFleet struct {
	*scenario
	folder  certs.Folder
	source  string
	granted []string
}

// certifiedGateway is a bare Envoy with a folder of its own.
type certifiedGateway struct {
	*gateway
	t        *testing.T
	dir      string
	save     saver
	pair     certs.Pair
	observer client
}

func newCertifiedFleet(t *testing.T) *certifiedFleet {
	f := &certifiedFleet{scenario: newScenario(t), granted: []string{"topic-0"}}
	f.source = f.newSource(1)
	f.publish("topic-0", f.source, internal)
	f.subscribe("team", f.granted...)
	f.start(1)
	f.folder = certs.Folder(filepath.Dir(f.Files("control-plane").CA))
	return f
}

func (f *certifiedFleet) issue(authority certs.Folder, left time.Duration) certs.Pair {
	return testbed.GatewayCertificate(f.t, authority, internal, time.Now().Add(-time.Hour), time.Now().Add(left))
}

func (f *certifiedFleet) authorities(folders ...certs.Folder) (bundle []byte) {
	for _, folder := range folders {
		text, err := os.ReadFile(folder.CertPath(certs.AuthorityFile))
		testbed.Must(f.t, err)
		bundle = append(bundle, text...)
	}
	return bundle
}

func (f *certifiedFleet) launch(id string, save saver, pair certs.Pair) *certifiedGateway {
	g := &certifiedGateway{t: f.t, dir: f.t.TempDir(), save: save}
	g.install(pair, f.authorities(f.folder))
	g.gateway = f.reach(internal, f.JoinBare(internal, id, string(f.folder)+"/", g.dir+"/"))
	return g
}

func (g *certifiedGateway) install(pair certs.Pair, authorities []byte) {
	g.pair = pair
	g.save(g.t, g.dir, map[string][]byte{"gateway-internal.pem": pair.CertPEM, "gateway-internal.key": pair.KeyPEM, "ca.pem": authorities})
}

func (g *certifiedGateway) connect() {
	g.AwaitServing()
	g.observer = g.authenticate(g.t, "team")
}

func (g *certifiedGateway) serial() string {
	return certs.FormatSerial(certs.Parse(string(g.pair.CertPEM))[0].SerialNumber)
}

// awaitChange grants another topic, which only ADS can tell a gateway, and waits until connections that were open all along see it.
func (f *certifiedFleet) awaitChange(gateways ...*certifiedGateway) {
	f.t.Helper()
	name := fmt.Sprint("topic-", len(f.granted))
	f.granted = append(f.granted, name)
	f.publish(name, f.newSource(1), internal)
	f.grant("team", f.granted...)
	f.save()
	for _, g := range gateways {
		g.observer.awaitTopics(f.granted...)
	}
}

func (f *certifiedFleet) awaitStatus(want ...string) {
	f.t.Helper()
	testbed.Eventually(f.t, func() error {
		text, err := f.RunCommand(f.ControlPlanes[0], "status")
		for _, part := range want {
			if !strings.Contains(text, part) {
				return errors.Join(fmt.Errorf("the status lacks %q:\n%s", part, text), err)
			}
		}
		return nil
	})
}

func awaitMetric(t *testing.T, address, line string) {
	t.Helper()
	testbed.Eventually(t, func() error {
		text, err := testbed.Scrape(address)
		if err == nil && !strings.Contains(text, line+"\n") {
			return fmt.Errorf("%s has no %s", address, line)
		}
		return err
	})
}

func TestAGatewaysCertificateAndAuthorityAreReplacedWithNoRestart(t *testing.T) {
	t.Parallel()
	const lifetime, year = 20 * time.Second, 365 * 24 * time.Hour
	f := newCertifiedFleet(t)
	inPlace := f.launch("in-place", saveInPlace, f.issue(f.folder, lifetime))
	renamed := f.launch("renamed", saveByRename, f.issue(f.folder, lifetime))
	late := f.launch("late", saveAsKubelet, f.issue(f.folder, lifetime))
	all := []*certifiedGateway{inPlace, renamed, late}
	for _, g := range all {
		g.connect()
	}
	f.awaitStatus("warning: the certificate of gateway late expires in under 2 minutes")
	awaitMetric(t, f.ControlPlanes[0].Admin, `headgate_expiries{kind="gateway_certificate",state="expiring"} 3`)

	trusted := f.authorities(f.folder)
	inPlace.install(f.issue(f.folder, year), trusted)
	renamed.install(f.issue(f.folder, year), trusted)
	late.AwaitLog("the control stream is down")
	awaitMetric(t, late.Admin(), `headgate_expiries{kind="gateway_certificate",state="expired"} 1`)
	f.awaitChange(inPlace, renamed)
	late.install(f.issue(f.folder, year), trusted)
	f.awaitChange(all...)
	f.awaitStatus(inPlace.serial(), renamed.serial(), late.serial())
	awaitMetric(t, late.Admin(), `headgate_expiries{kind="gateway_certificate",state="expired"} 0`)

	successor := certs.Folder(t.TempDir())
	for _, identity := range []certs.Identity{{Role: certs.ControlPlane}, {Role: certs.Operator, Name: "alice"}} {
		_, err := successor.Enrol(identity.FileName(), identity, false)
		testbed.Must(t, err)
	}
	both := f.authorities(f.folder, successor)
	testbed.Replace(t, f.folder.CertPath(certs.AuthorityFile), both)
	for _, g := range all {
		g.install(f.issue(successor, year), both)
	}
	f.awaitStatus(inPlace.serial(), renamed.serial(), late.serial())
	f.ControlPlanes[0].Kill()
	for _, name := range []string{"ca", "control-plane", "operator-alice"} {
		testbed.Must(t, os.Rename(successor.CertPath(name), f.folder.CertPath(name)))
		testbed.Must(t, os.Rename(successor.KeyPath(name), f.folder.KeyPath(name)))
	}
	f.ControlPlanes[0].StartAgain()
	f.awaitChange(all...)
}

func TestFilesThatWouldNotWorkNeverReplaceAGatewaysCertificate(t *testing.T) {
	t.Parallel()
	f := newCertifiedFleet(t)
	g := f.launch("one", saveByRename, f.issue(f.folder, time.Hour))
	g.connect()
	serial := g.serial()
	next := f.issue(f.folder, time.Hour)
	otherAuthority := certs.Folder(t.TempDir())
	_, err := otherAuthority.Enrol("any", certs.Identity{Role: certs.ControlPlane}, false)
	testbed.Must(t, err)
	for _, bad := range []struct {
		pair certs.Pair
		says string
	}{
		{certs.Pair{CertPEM: next.CertPEM, KeyPEM: g.pair.KeyPEM}, "does not match"},
		{certs.Pair{CertPEM: next.CertPEM[:200], KeyPEM: next.KeyPEM}, "failed to find any PEM data"},
		{testbed.GatewayCertificate(t, f.folder, external, time.Now().Add(-time.Hour), time.Now().Add(time.Hour)), `is for group "external"`},
		{f.issue(otherAuthority, time.Hour), "has not accepted"},
	} {
		g.install(bad.pair, f.authorities(f.folder))
		f.awaitStatus("it keeps its former certificate", bad.says, serial)
	}
	f.ControlPlanes[0].Kill()
	f.ControlPlanes[0].StartAgain()
	f.awaitChange(g)
	f.awaitStatus(serial)
}

func TestOnlyTheRevokedCertificateIsRejected(t *testing.T) {
	t.Parallel()
	f := newCertifiedFleet(t)
	stolen := f.launch("stolen", saveByRename, f.issue(f.folder, time.Hour))
	other := f.launch("other", saveByRename, f.issue(f.folder, time.Hour))
	stolen.connect()
	other.connect()
	f.awaitStatus(stolen.serial(), other.serial())

	testbed.Output(t, testbed.CLI(t), "certs", "--dir", string(f.folder), "--revoke", stolen.serial())
	stolen.AwaitLog("the control stream is down")
	f.ControlPlanes[0].AwaitLog("a gateway has disconnected")
	before := slices.Clone(f.granted)
	testbed.Must(t, os.Remove(f.folder.RevokedPath()))
	f.awaitStatus("the list of revoked certificates cannot be read")
	f.awaitChange(other)
	stolen.AwaitLog("has been revoked")
	if seen := stolen.observer.topics(); !slices.Equal(seen, before) {
		t.Errorf("the revoked gateway was still sent the configuration, and shows %q", seen)
	}

	stolen.install(f.issue(f.folder, time.Hour), f.authorities(f.folder))
	f.awaitChange(stolen, other)

	testbed.Output(t, testbed.CLI(t), "certs", "--dir", string(f.folder), "--revoke", f.Files("operator-alice").Cert)
	_, err := f.RunCommand(f.ControlPlanes[0], "status")
	if err == nil {
		t.Error("the revoked operator's next call was answered")
	}
}
