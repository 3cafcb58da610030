package examples_test

import (
	"crypto/tls"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headgate/headgate/internal/certs"
	"github.com/headgate/headgate/internal/testbed"
)

// fixture runs copies of the examples, in which only the addresses change, against a fake cluster.
type fixture struct {
	t        *testing.T
	dir      string
	brokers  int32
	localize *strings.Replacer
	trust    *tls.Config
}

func newFixture(t *testing.T, brokers int32) *fixture {
	cluster := testbed.StartFake(t, int(brokers), kfake.SeedTopics(brokers, "internal.orders.v3"))
	swaps := []string{"127.0.0.1:9092", cluster.ListenAddrs()[0], "0.0.0.0", testbed.BrokerHost}
	const run = 4
	for _, first := range []int{9192, 9392} {
		free := testbed.FreePorts(t, run)
		for i := range run {
			swaps = append(swaps, strconv.Itoa(first+i), strconv.Itoa(free+i))
		}
	}
	dir := t.TempDir()
	issued, err := certs.Folder(filepath.Join(dir, "tls")).Issue("gateway", []string{"127.0.0.1", testbed.BrokerHost}, false)
	testbed.Must(t, err)
	t.Setenv("ACME_PASSWORD", "choose-one")
	return &fixture{t: t, dir: dir, brokers: brokers, localize: strings.NewReplacer(swaps...), trust: &tls.Config{RootCAs: issued.Authority.Pool()}}
}

func (f *fixture) copyExample(example string) string {
	text, err := os.ReadFile(example)
	testbed.Must(f.t, err)
	path := filepath.Join(f.dir, filepath.Base(example))
	testbed.Must(f.t, os.WriteFile(path, []byte(f.localize.Replace(string(text))), 0o600))
	return path
}

func (f *fixture) run(example string) {
	testbed.Start(f.t, "the gateway", testbed.CLI(f.t), "run", "-c", f.copyExample(example), "--envoy", testbed.Envoy(f.t), "--workers", "1").
		AwaitLog("is ready")
}

func (f *fixture) roundTrip(address string) {
	acme := testbed.Credential{Mechanism: testbed.ScramSHA512, Username: "acme", Password: "choose-one"}
	client := testbed.NewClient(f.t, f.localize.Replace(address), acme.Option(), kgo.DialTLSConfig(f.trust))
	testbed.RoundTrip(f.t, client, "orders", f.brokers)
}

func TestTheSidecarServesItsBroker(t *testing.T) {
	fixture := newFixture(t, 1)
	fixture.run("sidecar.yaml")
	fixture.roundTrip("0.0.0.0:9192")
}
