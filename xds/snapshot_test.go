package xds

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	discoveryv3 "github.com/envoyproxy/go-control-plane/envoy/service/discovery/v3"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/controlplane/config"
	"github.com/headgate/headgate/internal/certs"
	"github.com/headgate/headgate/internal/testbed"
)

func readName(ref *api.Secret) string { return ref.GetFile() + ref.GetEnv() }

func snapshot(t *testing.T, read func(*api.Secret) string, listeners ...*config.Listener) *Snapshot {
	s, err := NewSnapshot(&config.Group{Listeners: listeners}, read)
	testbed.Must(t, err)
	return s
}

func body(t *testing.T, resource *Resource, module string) []byte {
	packed, err := resource.Body(module)
	testbed.Must(t, err)
	return packed.GetValue()
}

// The versions are hashes of the bytes, so these files pin the bytes too. A new listener version drains a fleet's clients.
func TestSnapshotMatchesItsGoldenFile(t *testing.T) {
	for name, group := range goldenHost.groups() {
		s := snapshot(t, readName, group.Listeners...)
		all := &discoveryv3.DeltaDiscoveryResponse{SystemVersionInfo: s.Version}
		for _, resources := range []map[string]*Resource{s.Clusters, s.Listeners, s.Policies, s.Secrets} {
			for _, name := range slices.Sorted(maps.Keys(resources)) {
				packed, err := resources[name].Body(goldenHost.Module)
				testbed.Must(t, err)
				all.Resources = append(all.Resources, &discoveryv3.Resource{Name: name, Version: resources[name].Version, Resource: packed})
			}
		}
		matchGolden(t, "served-"+name, func() ([]byte, error) { return marshalYAML(all) })
	}
}

func TestEqualInputGivesAnEqualSnapshotAndIsLeftAsItWas(t *testing.T) {
	listener := goldenHost.ports()
	for i := range 50 {
		listener.Policy.VirtualTopics[fmt.Sprint("topic-", i)] = &api.PolicyTopic{Source: fmt.Sprint("source-", i)}
	}
	if first, second := snapshot(t, readName, listener), snapshot(t, readName, listener); first.Version != second.Version {
		t.Error("two snapshots of one listener differ")
	}
	if listener.Policy.GetLive() {
		t.Error("the configuration's own policy has been changed")
	}
}

func TestEachGatewayIsToldItsOwnPathToTheModule(t *testing.T) {
	policy := snapshot(t, readName, goldenHost.ports()).Policies["headgate/external/public"]
	for _, module := range []string{"/opt/one.so", "/opt/two.so", "/opt/one.so"} {
		first, second := body(t, policy, module), body(t, policy, module)
		if !bytes.Contains(first, []byte(module)) || &first[0] != &second[0] {
			t.Errorf("two gateways with %s do not share one body that names it", module)
		}
	}
	if bytes.Contains(body(t, policy, ""), []byte(".so")) {
		t.Error("a gateway that finds the module by name is given a path")
	}
}

func TestAKeyInACertificatesFileIsServedOnlyAsAKey(t *testing.T) {
	authority, err := certs.NewAuthority("partners")
	testbed.Must(t, err)
	both := func(*api.Secret) string {
		return strings.ReplaceAll(string(authority.KeyPEM), "\n", `\n`) + string(authority.CertPEM)
	}
	secrets := snapshot(t, both, goldenHost.sni("b2b", 9443, goldenHost.file("ca.pem"))).Secrets
	for name, keys := range map[string]int{"headgate/external/b2b:certificate": 1, "headgate/external/b2b:ca": 0} {
		served := body(t, secrets[name], "")
		if got := bytes.Count(served, authority.KeyPEM); got != keys || !bytes.Contains(served, authority.CertPEM) {
			t.Errorf("%s holds the key %d times, want %d, and must hold the certificate", name, got, keys)
		}
	}
}

func TestAnAuthorityThatWasNotReadFailsTheSnapshot(t *testing.T) {
	_, err := NewSnapshot(goldenHost.groups()["tls"], func(*api.Secret) string { return "" })
	if err == nil || !strings.Contains(err.Error(), "has not been read") {
		t.Errorf("got %v", err)
	}
}
