package compare_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/controlplane/config"
	"github.com/headgate/headgate/internal/testbed"
	"github.com/headgate/headgate/xds"
)

func TestAListenerIsSaidToDrainExactlyWhenEnvoyIsGivenAnother(t *testing.T) {
	const (
		ports = "ports: {host: localhost, first: 9193, brokerIds: 0-3}"
		tls   = "tls: {cert: {file: c}, key: {file: k}}, "
	)
	served := func(text string) (versions string) {
		path := filepath.Join(t.TempDir(), "headgate.yaml")
		testbed.Must(t, os.WriteFile(path, []byte(text), 0o600))
		loaded, err := config.LoadWithoutSecrets(path)
		testbed.Must(t, err)
		snapshot, err := xds.NewSnapshot(loaded.Groups[0], (*api.Secret).GetFile)
		testbed.Must(t, err)
		for _, listener := range snapshot.Listeners {
			versions += listener.Version
		}
		return versions
	}
	files := map[string]string{}
	for _, edit := range [][2]string{
		{ports, ports},
		{"9192", "9100"},
		{"127.0.0.1", "127.0.0.2"},
		{"0-3", "1-4"},
		{"0-3", "0-4"},
		{"localhost", "gateway.example, advertisedFirst: 1000"},
		{"main", "primary"},
		{"cluster: main", "cluster: spare"},
		{"[kafka-1:9092]", "[kafka-2:9092], tls: {ca: {file: ca}}"},
		{ports, ports + ", security: {request: {maxSizeBytes: 2000000}}"},
		{ports, ports + ", proxyProtocol: {trusted: [10.0.0.0/8]}"},
		{ports, ports + ", proxyProtocol: {trusted: [10.0.0.1]}"},
		{ports, tls + ports},
		{ports, "tls: {cert: {file: c2}, key: {file: k2}}, " + ports},
		{ports, "tls: {cert: {file: c}, key: {file: k}, clientCa: {file: ca}}, " + ports},
		{ports, tls + `sni: {brokers: "b{id}.example.com:443"}`},
		{ports, tls + `sni: {brokers: "b{id}.example.org:443"}`},
		{ports, tls + `sidecar: {broker: 127.0.0.1:9093, brokers: "{host}:9192"}`},
		{ports, tls + `sidecar: {broker: 127.0.0.1:9094, brokers: "{host}:9192"}`},
	} {
		text := strings.ReplaceAll(old, edit[0], edit[1])
		files[text] = served(text)
	}
	for from, before := range files {
		for to, after := range files {
			if drains := report(t, from, to, "").Drains; (len(drains) > 0) != (before != after) {
				t.Errorf("the listener goes from %s to %s, and the report has %q, from:\n%s\nto:\n%s", before, after, drains, from, to)
			}
		}
	}
}
