package xds

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/protobuf/proto"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/controlplane/config"
	"github.com/headgate/headgate/internal/testbed"
)

var update = flag.Bool("update", false, "rewrite the golden files")

func translate(t *testing.T, options Options, listeners ...*config.Listener) *Resources {
	resources, err := Translate(&config.Group{Listeners: listeners}, options)
	testbed.Must(t, err)
	return resources
}

func matchGolden(t *testing.T, name string, marshal func() ([]byte, error)) {
	got, err := marshal()
	testbed.Must(t, err)
	path := filepath.Join("testdata", name+".yaml")
	if *update {
		testbed.Must(t, os.WriteFile(path, got, 0o600))
	}
	want, err := os.ReadFile(path)
	testbed.Must(t, err)
	if diff := cmp.Diff(string(want), string(got)); diff != "" {
		t.Errorf("%s differs; if that is meant, run go test ./xds -update (-want +got):\n%s", path, diff)
	}
}

func TestBootstrapMatchesItsGoldenFile(t *testing.T) {
	for name, group := range goldenHost.groups() {
		matchGolden(t, name, translate(t, goldenHost.Options, group.Listeners...).Bootstrap)
	}
}

func TestFragmentWithTheModuleByNameMatchesItsGoldenFile(t *testing.T) {
	listener := goldenHost.ports()
	listener.Policy.VirtualTopics, listener.Policy.Subscriptions = nil, nil
	matchGolden(t, "fragment", translate(t, Options{}, listener).Fragment)
}

// The golden files cannot show this: YAML hides the order of a map's bytes.
func TestEqualInputGivesEqualBytes(t *testing.T) {
	listener := goldenHost.ports()
	for i := range 50 {
		listener.Policy.VirtualTopics[fmt.Sprint("topic-", i)] = &api.PolicyTopic{Source: fmt.Sprint("source-", i)}
	}
	packed := func() []byte {
		wire, err := proto.Marshal(translate(t, goldenHost.Options, listener).Listeners[0])
		testbed.Must(t, err)
		return wire
	}
	if first, second := packed(), packed(); !bytes.Equal(first, second) {
		t.Error("two translations of one listener differ")
	}
}

func TestEachKafkaClusterGetsOneEnvoyCluster(t *testing.T) {
	listeners := []*config.Listener{goldenHost.ports(), goldenHost.ports(), goldenHost.ports()}
	listeners[1].ClusterName = "archive"
	var names []string
	for _, cluster := range translate(t, goldenHost.Options, listeners...).Clusters {
		names = append(names, cluster.GetName())
	}
	if diff := cmp.Diff([]string{"headgate/archive", "headgate/main"}, names); diff != "" {
		t.Error(diff)
	}
}

func TestTLSToBrokersIsNeverLeftWithoutAnAuthority(t *testing.T) {
	if _, err := Translate(goldenHost.groups()["sidecar"], Options{}); !errors.Is(err, ErrNoSystemCA) {
		t.Errorf("got %v, want ErrNoSystemCA", err)
	}
}

func TestWhatEnvoyWouldRefuseIsCaughtInsideAnExtension(t *testing.T) {
	listener := goldenHost.sni("public", 9092, nil)
	listener.TLS.Key = nil
	_, err := Translate(&config.Group{Listeners: []*config.Listener{listener}}, goldenHost.Options)
	if err == nil || !strings.Contains(err.Error(), "external/public") || !strings.Contains(err.Error(), "PrivateKey") {
		t.Errorf("got %v, want an error about the listener's private key", err)
	}
}
