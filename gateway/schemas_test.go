package gateway

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/internal/testbed"
	"github.com/headgate/headgate/payload"
	"github.com/headgate/headgate/payload/payloadtest"
	"github.com/headgate/headgate/policy"
)

// schemaSpec gives orders a schema on both sides, and hides a field from its consumers.
func schemaSpec(t *testing.T) (*api.Policy, *srfake.Registry) {
	fake := srfake.New()
	t.Cleanup(fake.Close)
	fake.SeedSchema("people", 1, 1, sr.Schema{Schema: payloadtest.Person})
	spec := liveSpec(testbed.StartFake(t, 1), "acme")
	spec.Registries = map[string]*api.Registry{"main": {Url: fake.URL()}}
	spec.VirtualTopics["orders"].Produce = &api.ProduceControls{Schema: &api.Schema{Registry: "main", Subject: "people"}}
	spec.VirtualTopics["orders"].Consume = &api.ConsumeControls{
		Schema: &api.Schema{Registry: "main", Subject: "people", As: "json"},
		Redact: []*api.Redaction{{Target: &api.Redaction_Path{Path: "$.email"}, Replacement: &api.Redaction_Replace{Replace: "*"}}},
	}
	return spec, fake
}

func redactionOf(spec *api.Policy) *api.Redaction {
	return spec.GetVirtualTopics()["orders"].GetConsume().GetRedact()[0]
}

func hashedBy(path string) *api.Redaction_Hash {
	return &api.Redaction_Hash{Hash: &api.KeyedHash{Key: &api.Secret{Source: &api.Secret_File{File: path}}}}
}

func rulesOf(l *Listener, direction policy.Access) *payload.Rules {
	return l.Accept().Rules("orders", direction)
}

func TestAReloadReplacesOnlyTheRulesThatItChangesAndForgetsNoSchema(t *testing.T) {
	g := start(t)
	spec, fake := schemaSpec(t)
	l := loadReady(t, g, spec)
	producing, consuming, connection := rulesOf(l, policy.Produce), rulesOf(l, policy.Consume), l.Accept()
	testbed.Eventually(t, consuming.WaitError)
	fake.Close()

	mustLoad(t, g, edited(spec, func(spec *api.Policy) { redactionOf(spec).Target = &api.Redaction_Path{Path: "$.name"} }))
	if now := rulesOf(l, policy.Consume); now == consuming || now.Stalled("acme", time.Now()) || rulesOf(l, policy.Produce) != producing {
		t.Error("the wrong rules were replaced, or the new ones wait for the registry")
	}
	if connection.Rules("orders", policy.Consume) != consuming {
		t.Error("a connection got new rules with its old catalog")
	}
}

func TestANewHashKeyTakesEffect(t *testing.T) {
	g, key := start(t), filepath.Join(t.TempDir(), "key")
	write := func(content string) {
		if err := os.WriteFile(key, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	spec, _ := schemaSpec(t)
	redactionOf(spec).Replacement = hashedBy(key)
	write("the first key of all")
	l := loadReady(t, g, spec)
	first := rulesOf(l, policy.Consume)
	write("the key after that")
	g.secretsChanged()
	if rulesOf(l, policy.Consume) == first || rulesOf(l, policy.Consume) == nil {
		t.Error("the old key is still in use")
	}
	write("")
	g.secretsChanged()
	if rulesOf(l, policy.Consume) != nil {
		t.Error("there are rules with no key")
	}
}

func TestAPathThatTheRegistrysSchemaLacksMakesThatSideUnhealthy(t *testing.T) {
	g := start(t)
	spec, _ := schemaSpec(t)
	redactionOf(spec).Target = &api.Redaction_Path{Path: "$.mail"}
	testbed.Eventually(t, rulesOf(loadReady(t, g, spec), policy.Produce).WaitError)
	health := g.schemaHealth()
	if len(health) != 2 || health[0].Up != (health[0].Direction == policy.Produce) || health[0].Up == health[1].Up {
		t.Errorf("%+v", health)
	}
}

func TestCheckRefusesAHandWrittenPolicysBadSchemas(t *testing.T) {
	spec, _ := schemaSpec(t)
	for want, edit := range map[string]func(*api.Policy){
		`has no registry "main"`: func(spec *api.Policy) { spec.Registries = nil },
		"must be one URL":        func(spec *api.Policy) { spec.Registries["main"].Url = "registry" },
		"content in definition":  func(spec *api.Policy) { spec.VirtualTopics["orders"].Produce.Schema.Name = "Person" },
		"must begin with $":      func(spec *api.Policy) { redactionOf(spec).Target = &api.Redaction_Path{Path: "email"} },
		"no-such-key": func(spec *api.Policy) {
			redactionOf(spec).Replacement = hashedBy(filepath.Join(t.TempDir(), "no-such-key"))
		},
	} {
		if err := Check(edited(spec, edit)); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), `"orders"`) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}
