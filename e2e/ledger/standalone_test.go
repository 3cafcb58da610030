//go:build e2e

package ledger

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"go.yaml.in/yaml/v3"

	"github.com/headgate/headgate/internal/testbed"
)

func standalone(t *testing.T, ledger object) testbed.Config {
	return testbed.Config{
		Cluster:  testbed.StartFake(t, 1, kfake.SeedTopics(1, topic)).Settings(),
		Listener: testbed.NewPorts(t).Listener(),
		Group: object{
			"ledger": ledger, "security": object{"authentication": object{"maxRetries": 0, "lockoutPeriod": 600}},
			"admin": object{"bind": testbed.Loopback(testbed.FreePorts(t, 1)), "socket": testbed.SocketPath(t)},
		},
		VirtualTopics: map[string]string{topic: topic},
		Subscriptions: map[string]testbed.Grants{"acme": testbed.Both(topic)},
	}
}

func awaitMetric(t *testing.T, config testbed.Config, line string) {
	t.Helper()
	testbed.Eventually(t, func() error {
		response, err := http.Get("http://" + testbed.Dig[string](t, config.Group, "admin", "bind") + "/metrics")
		if err != nil {
			return err
		}
		defer response.Body.Close()
		if text, err := io.ReadAll(response.Body); !strings.Contains(string(text), "\nheadgate_"+line+"\n") {
			time.Sleep(100 * time.Millisecond)
			return fmt.Errorf("there is no %s: %w", line, err)
		}
		return nil
	})
}

func TestStandaloneGatewaysShareALockAndItsUnlockThroughRedis(t *testing.T) {
	t.Parallel()
	redis := startServer(t, testbed.RedisServer)
	run := standalone(t, redis.Settings)
	rendered := standalone(t, redis.Settings)
	first := testbed.Run(t, run)
	second := testbed.RunRendered(t, rendered)
	authenticate := func(g *testbed.Gateway, password string) error {
		return otherHost.Connect(t, g.Address, nil).Authenticate(testbed.Credential{Mechanism: testbed.Plain, Username: "acme", Password: password}, 1)
	}
	awaitMetric(t, run, "ledger_gateways 2")

	if authenticate(first, "a guess") == nil {
		t.Fatal("a guess has authenticated")
	}
	awaitMetric(t, rendered, "locked_usernames 1")
	if authenticate(second, testbed.Password("acme")) == nil {
		t.Fatal("the lock does not hold on the second gateway")
	}
	testbed.Output(t, testbed.CLI(t), "unlock", "acme", "--socket", testbed.Dig[string](t, rendered.Group, "admin", "socket"))
	awaitMetric(t, run, "locked_usernames 0")
	testbed.Must(t, authenticate(first, testbed.Password("acme")))

	awaitMetric(t, run, "ledger_up 1")
	redis.Kill()
	awaitMetric(t, run, "ledger_up 0")
}

func TestValidateTriesTheLedgerAndSaysWhatIsWrong(t *testing.T) {
	t.Parallel()
	valkey := startServer(t, testbed.ValkeyServer)
	var example object
	testbed.Must(t, yaml.Unmarshal([]byte(manual(t, "yaml", "groups:")), &example))
	documented := testbed.With(testbed.Dig[object](t, example, "groups", group, "ledger"), valkey.Settings)
	for want, change := range map[string]object{
		"Reached the ledger of group external": {},
		"WRONGPASS":                            {"password": testbed.Secret(t, "not the password")},
		"unknown authority":                    {"tls": object{"ca": testbed.NewAuthority(t).Reference()}},
		"connection refused":                   {"valkey": []string{testbed.Loopback(testbed.FreePorts(t, 1))}},
	} {
		printed, err := validate(t, standalone(t, testbed.With(documented, change)))
		if !strings.Contains(printed, want) || !strings.Contains(printed, "apply across the whole group") || (err == nil) != (len(change) == 0) {
			t.Errorf("want %q, and it ended with %v after:\n%s", want, err, printed)
		}
	}
	if keys := valkey.texts("KEYS", prefix+"*"); len(keys) > 0 {
		t.Errorf("it has touched the group's own keys: %q", keys)
	}
}
