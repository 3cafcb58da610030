package credential_test

import (
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/headgate/headgate/cmd/headgate/internal/credential"
	"github.com/headgate/headgate/controlplane/config"
	"github.com/headgate/headgate/internal/testbed"
	"github.com/headgate/headgate/policy"
)

const awkward = `zü'r"i\ch: $x`

func made(t *testing.T, username string) credential.Credential {
	c, err := credential.New(username)
	testbed.Must(t, err)
	return c
}

func TestTheEntryLoadsAndAcceptsOnlyItsOwnPassword(t *testing.T) {
	for _, username := range []string{"acme", "007", awkward} {
		c := made(t, username)
		var entries []struct{ Username, Verifier string }
		testbed.Must(t, yaml.Unmarshal([]byte(c.YAML()), &entries))
		verifier, err := policy.ParseVerifier(entries[0].Username, entries[0].Verifier)
		testbed.Must(t, err)
		if !verifier.Accepts(c.Password) || verifier.Accepts(made(t, username).Password) || strings.Contains(c.YAML(), c.Password) {
			t.Errorf("got %s for the password %s", c.YAML(), c.Password)
		}
	}
}

func TestAPasswordThatWasGivenIsNeverRepeated(t *testing.T) {
	c, err := credential.ForPassword("acme", "hunter2")
	testbed.Must(t, err)
	var e credential.Endpoint
	if all := c.Password + c.YAML() + c.Java(e) + c.Librdkafka(e) + c.Kcat(e); strings.Contains(all, "hunter2") {
		t.Error(all)
	}
}

func TestWhatAConfigurationWouldRefuseIsNotMade(t *testing.T) {
	for _, pair := range [][2]string{{"", "a"}, {"a\nb", "a"}, {"\xff", "a"}, {strings.Repeat("a", 256), "a"}, {"acme", "a\nb"}, {"acme", "a "}} {
		if _, err := credential.ForPassword(pair[0], pair[1]); err == nil {
			t.Errorf("%q was accepted", pair)
		}
	}
}

func TestAUsernameIsQuotedForTheShellAndForJava(t *testing.T) {
	c := made(t, awkward)
	arguments := testbed.Output(t, "sh", "-c", `kcat() { printf '%s\n' "$@"; }; `+c.Kcat(credential.Endpoint{}))
	if !slices.Contains(strings.Split(arguments, "\n"), "sasl.username="+awkward) {
		t.Errorf("kcat gets:\n%s", arguments)
	}
	// Java unescapes twice: as a properties file, then as JAAS.
	if java := c.Java(credential.Endpoint{}); !strings.Contains(java, `username="z\u00fc'r\\"i\\\\ch: $x"`) {
		t.Error(java)
	}
}

func TestKcatIsGivenTheMechanismThatOldOnesSpeak(t *testing.T) {
	if line := made(t, "acme").Kcat(credential.Endpoint{}); !strings.Contains(line, " -X sasl.mechanism=PLAIN ") || !strings.Contains(line, "add -X ssl.ca.location=") {
		t.Error(line)
	}
}

func TestClientSettingsFollowTheListener(t *testing.T) {
	example, err := config.LoadWithoutSecrets("../../../../examples/full.yaml")
	testbed.Must(t, err)
	c := made(t, "acme")
	for name, want := range map[string]struct {
		start       string
		certificate bool
	}{
		"external/public": {"bootstrap.a.kafka.example.com:9092,bootstrap.b.kafka.example.com:9092,bootstrap.c.kafka.example.com:9092\nsecurity.protocol=SASL_SSL\n", false},
		"external/b2b":    {"bootstrap.a.kafka.example.com:9443,bootstrap.b.kafka.example.com:9443,bootstrap.c.kafka.example.com:9443\nsecurity.protocol=SASL_SSL\n", true},
		"internal/inside": {"gateway.internal:9192\nsecurity.protocol=SASL_PLAINTEXT\n", false},
		"sidecar/beside":  {"BROKER_HOST:9292\nsecurity.protocol=SASL_SSL\n", false},
	} {
		listener, err := example.Listener(name)
		testbed.Must(t, err)
		endpoint := credential.EndpointOf(listener)
		for _, settings := range []string{c.Java(endpoint), c.Librdkafka(endpoint)} {
			if !strings.HasPrefix(settings, "bootstrap.servers="+want.start) || strings.Contains(settings, "CLIENT_KEY") != want.certificate {
				t.Errorf("%s:\n%s", name, settings)
			}
		}
	}
}
