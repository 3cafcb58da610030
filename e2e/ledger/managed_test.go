//go:build e2e

package ledger

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/headgate/headgate/filter/ledgerproto"
	"github.com/headgate/headgate/internal/testbed"
)

func validate(t *testing.T, config testbed.Config) (string, error) {
	printed, err := testbed.Command(testbed.CLI(t), "validate", "--connect", "-c", config.Write(t)).CombinedOutput()
	return string(printed), err
}

func TestAClusterThatIsDialledByNameMayRedirectToAnAddress(t *testing.T) {
	t.Parallel()
	for _, endpoint := range []string{"ip", "unknown-endpoint"} {
		t.Run(endpoint, func(t *testing.T) {
			t.Parallel()
			// One of two nodes at least has to redirect.
			for _, node := range startCluster(t, "localhost", "--cluster-preferred-endpoint-type", endpoint)[:2] {
				config := standalone(t, node.Settings)
				if printed, err := validate(t, config); err != nil {
					t.Fatalf("%v:\n%s", err, printed)
				}
				testbed.Run(t, config)
				awaitMetric(t, config, "ledger_up 1")
			}
		})
	}
}

func TestARedirectionToANodeWithAnotherNameIsRefused(t *testing.T) {
	t.Parallel()
	nodes := startCluster(t, "localhost")
	const owner = 2 // of the slot of group a
	other := nodes[owner].authority.Settings("other.example.test")
	nodes[owner].do("CONFIG", "SET", "tls-cert-file", testbed.Dig[string](t, other, "cert", "file"), "tls-key-file", testbed.Dig[string](t, other, "key", "file"))
	_, err := nodes[0].ledgerConn("a").Exchange(ledgerproto.GatewayID{1}, &ledgerproto.Request{}, time.Time{})
	testbed.WantError(t, err, "x509: ", "127.0.0.1")
}

// startOldestRedis returns a ledger's settings. This build has no TLS.
func startOldestRedis(t *testing.T, flags ...string) object {
	port := testbed.FreePorts(t, 1)
	program := testbed.Built(t, ".tools/conda/oldest-redis/bin/redis-server", "e2e-ledger")
	argv := []string{program, "--bind", "127.0.0.1", "--port", strconv.Itoa(port), "--dir", t.TempDir()}
	testbed.Start(t, "the ledger", append(argv, flags...)...).AwaitLog("Ready to accept connections")
	return object{"valkey": []string{testbed.Loopback(port)}}
}

func TestTheOldestRedisOfTheManualWorks(t *testing.T) {
	t.Parallel()
	wantSameAsModel(t, (&server{Valkey: &testbed.Valkey{Settings: startOldestRedis(t)}, t: t}).ledgerConn(group))
}

func TestValidateNamesTheVersionToARedisThatLacksItsCommands(t *testing.T) {
	t.Parallel()
	printed, err := validate(t, standalone(t, startOldestRedis(t, "--rename-command", "ZRANGE", "gone")))
	if err == nil || !strings.Contains(printed, "Redis 6.2 or later") {
		t.Errorf("%v:\n%s", err, printed)
	}
}
