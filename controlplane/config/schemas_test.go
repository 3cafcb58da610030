package config_test

import (
	"errors"
	"os"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"google.golang.org/protobuf/proto"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/controlplane/config"
	"github.com/headgate/headgate/controlplane/config/kinds"
	"github.com/headgate/headgate/internal/testbed"
	"github.com/headgate/headgate/policy"
)

const (
	registryLine = "  sr: {url: https://registry.example, apiKey: {file: acme.password}, apiSecret: {file: acme.password}}"
	order        = "{\n  \"type\": \"record\", \"name\": \"Order\", \"namespace\": \"shop\", \"doc\": \"café\",\n  \"fields\": [{\"name\": \"to\", \"type\": \"Buyer\"}]\n}\n"
	buyer        = `{"type":"record","name":"shop.Buyer","fields":[{"name":"email","type":"string"}]}`
	inlined      = `{"type":"record","name":"Order","namespace":"shop","doc":"café","fields":[{"name":"to","type":` + buyer + `}]}`
	localOrder   = "produce: {schema: {registry: sr, namespace: shop, name: Order}}"
)

// newSchemaFolder has the local schema shop.Order, which refers to a type in another file, and a hash key.
func newSchemaFolder(t *testing.T) folder {
	f := newFolder(t)
	testbed.Must(t, os.MkdirAll(f.path("schemas/shop"), 0o700))
	f.write(t, "schemas/shop/Order.avsc", order)
	f.write(t, "schemas/shop/Buyer.avsc", buyer)
	f.write(t, "hash.key", "0123456789abcdef")
	return f
}

func withRegistry(t *testing.T, oldAndNew ...string) string {
	return edited(t, append([]string{"groups:", "registries:\n" + registryLine + "\ngroups:"}, oldAndNew...)...)
}

func producedSchema(loaded *config.Config) *api.Schema {
	return loaded.Groups[0].Listeners[0].Policy.GetVirtualTopics()["orders"].GetProduce().GetSchema()
}

func TestALocalSchemaIsEmbeddedInThePolicyHoweverItWasSaved(t *testing.T) {
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(order)
	testbed.Must(t, err)
	f, want := newSchemaFolder(t), &api.Schema{Registry: "sr", Subject: "shop.Order", Definition: inlined}
	for _, saved := range []string{order, "\ufeff" + strings.ReplaceAll(order, "\n", "\r\n"), wide} {
		f.write(t, "schemas/shop/Order.avsc", saved)
		for _, naming := range []string{"namespace: shop, name: Order", "path: ./schemas/, name: shop.Order", "definition: '" + inlined + "'"} {
			loaded := f.load(t, withRegistry(t, "produce: {}", "produce: {schema: {registry: sr, "+naming+"}}"))
			if got := producedSchema(loaded); !proto.Equal(got, want) || len(loaded.Warnings) > 0 {
				t.Errorf("%s: %v, with warnings %v", naming, got, loaded.Warnings)
			}
		}
	}
}

func TestDroppingFieldsHasToBeWrittenOut(t *testing.T) {
	for settings, want := range map[string]bool{"": false, ", validate: true": false, ", validate: false": true} {
		loaded := newSchemaFolder(t).load(t, withRegistry(t, "produce: {}", "produce: {schema: {registry: sr, subject: s, from: json"+settings+"}}"))
		if policy.DropsUnknownFields(producedSchema(loaded)) != want {
			t.Errorf("%q: want %t", settings, want)
		}
	}
}

func TestAPolicyHasOnlyTheRegistriesThatItUses(t *testing.T) {
	text := withRegistry(t, "produce: {}", localOrder, registryLine, registryLine+"\n  spare: {url: http://spare.example} #!")
	loaded := newSchemaFolder(t).load(t, text)
	expect(t, text, loaded.Warnings, "no virtual topic's schema names this registry")
	registries := loaded.Groups[0].Listeners[0].Policy.GetRegistries()
	if len(registries) != 1 || loaded.Secret(registries["sr"].GetApiSecret()) != password {
		t.Errorf("registries %v, or the secret was not kept", registries)
	}
}

func TestAnErrorInASchemasSettingsIsReportedOnce(t *testing.T) {
	f := newSchemaFolder(t)
	f.write(t, "schemas/Bad.avsc", `{"type":"record","name":"Bad","fields":[{"name":"n","type":"int"},{"name":"n","type":"int"}]}`)
	for _, c := range []struct{ side, settings, wantText string }{
		{"produce", "", "names no schema"},
		{"produce", "version: 1", "names no schema"},
		{"produce", "subject: s, id: 1", "an id names the schema by itself"},
		{"produce", "id: 3000000000", "no schema has an id above"},
		{"produce", "subject: s, version: newest", "write a number from 1, or latest"},
		{"produce", `subject: ".."`, "cannot be a subject's name"},
		{"produce", "name: shop.Order, version: 1", "the registry chooses a local schema's version"},
		{"produce", "name: shop.Order, namespace: shop", "has a namespace of its own"},
		{"produce", `name: Order, definition: '"int"'`, "keep one"},
		{"produce", "subject: s, namespace: shop", "add the name of its record"},
		{"produce", "name: Order", `schemas/Order.avsc" for the type Order`},
		{"produce", "namespace: .., name: Order", "is not an Avro name"},
		{"produce", "name: Bad", "invalid Avro schema"},
		{"produce", `definition: '"int"'`, "add a subject"},
		{"produce", `definition: '{'`, "invalid Avro schema"},
		{"produce", "subject: s, from: xml", "write json or avro"},
		{"produce", "subject: s, as: json", "write from: json"},
		{"produce", "subject: s, validate: true", "this needs from: json"},
		{"produce", "subject: s, from: json, format_as_json_when_encode_failed: true", `did you mean "formatAsJsonWhenEncodeFailed"?`},
		{"produce", "subjects: [a, b], from: json", "a JSON value does not say which"},
		{"consume", "subjects: [a, b], subject: c", "name the schemas by themselves"},
		{"consume", "subjects: [a, a]", "listed twice"},
		{"consume", "subject: s, from: json", "write as: json"},
		{"consume", "subject: s, formatAsJsonWhenEncodeFailed: true", "this is for producing"},
	} {
		t.Run(c.settings, func(t *testing.T) {
			text := withRegistry(t, c.side+": {}", c.side+": {schema: {registry: sr, "+c.settings+"}} #!")
			expect(t, text, f.loadErrors(t, text), c.wantText)
		})
	}
	f.rejects(t, []change{
		{"no such registry", "produce: {}", "produce: {schema: {registry: sr, id: 1}} #!", `there is no registry "sr"; define it under registries`},
		{"no registry named", "produce: {}", "produce: {schema: {id: 1}} #!", "registry: is missing"},
	})
}

func TestAnErrorInARegistryIsReportedWithNoSecret(t *testing.T) {
	const keys = ", apiKey: {file: acme.password}, apiSecret: {file: acme.password}"
	f := newSchemaFolder(t)
	for settings, wantText := range map[string]string{
		"url: http://registry.example" + keys:                               "would cross the network unencrypted",
		"url: https://me:" + password + "@registry.example":                 "credentials go in apiKey and apiSecret",
		"url: http://r.example, bearerToken: {file: acme.password}":         "cross the network unencrypted",
		"url: https://r.example, bearerToken: {file: acme.password}" + keys: "keep one",
		"url: https://r.example, oauth: {clientId: gateway}":                "needs a tokenUrl",
		"url: https://r.example, logicalCluster: lsrc-1":                    "go with a token",
		"url: https://r.example, replicationLagMs: 10001":                   "at most 10000",
		"url: registry.example:8081":                                        "this must be one URL",
		"url: https://r.example, apiKey: {file: acme.password}":             "go together",
		"url: http://r.example, ca: {file: ca.pem}":                         "no effect unless the URL uses https",
		"url: https://r.example, ca: {file: acme.password}":                 "certificate",
		"url: https://r.example, ca: {env: HEADGATE_TEST_ABSENT}":           "is not set",
	} {
		t.Run(wantText, func(t *testing.T) {
			text := withRegistry(t, "produce: {}", localOrder, registryLine, "  sr: {"+settings+"} #!")
			expect(t, text, f.loadErrors(t, text), wantText)
		})
	}
	f.load(t, withRegistry(t, "produce: {}", localOrder, "https://registry.example", "http://127.0.0.1:8081"))
}

func TestAnErrorInARedactionIsReported(t *testing.T) {
	f := newSchemaFolder(t)
	for entries, wantText := range map[string]string{
		"{path: to.email, replace: x}":                     "must begin with $",
		"{path: $.to.emial, replace: x}":                   "$.to.emial",
		"{path: $.to.email}":                               "add one of replace or hash",
		"{replace: x}":                                     "add one of path, key or header",
		"{key: false, replace: x}":                         "write key: true",
		`{header: "", replace: x}`:                         "give the header's name",
		"{header: h, replace: x}, {header: h, replace: y}": "hides the same thing",
		"{key: true, hash: {key: {file: acme.password}}}":  "easily guessed",
	} {
		t.Run(wantText, func(t *testing.T) {
			text := withRegistry(t, "consume: {}", "consume: {schema: {registry: sr, name: shop.Order}, redact: ["+entries+"]} #!")
			expect(t, text, f.loadErrors(t, text), wantText)
		})
	}
	f.load(t, withRegistry(t, "consume: {}", "consume: {schema: {registry: sr, name: shop.Order}, redact: [{path: $.to.email, hash: {key: {file: hash.key}}}]}"))
}

func TestNoSubscriptionReadsASourceBothRawAndRedacted(t *testing.T) {
	for _, raw := range []string{"raw: {source: internal.orders.v3", `"raw*": {source: "internal.*"`} {
		name, _, _ := strings.Cut(raw, ":")
		text := edited(t, "consume: {}", "consume: {redact: [{key: true, replace: x}]}\n  "+raw+", cluster: main, groups: [external], consume: {}}",
			lastLine, "consume: [orders, "+name+"] #!")
		expect(t, text, newFolder(t).loadErrors(t, text), "source")
	}
}

func TestAHostNeedsOnlyTheSchemaFilesOfItsOwnGroup(t *testing.T) {
	f := newFolder(t)
	path := f.write(t, "headgate.yaml", withRegistry(t, "produce: {}", localOrder, "virtualTopics:",
		"  other: {listeners: {l: {cluster: main, bind: 127.0.0.1:9292, ports: {host: localhost, first: 9293, brokerIds: 0-3}}}}\nvirtualTopics:"))
	_, err := config.LoadGroup(path, "other")
	testbed.Must(t, err)
	if _, err := config.LoadGroup(path, "external"); err == nil || !strings.Contains(err.Error(), "Order.avsc") {
		t.Errorf("the group that needs the file: %v", err)
	}
}

func TestAChangeToANeighbouringSchemaFileIsLoaded(t *testing.T) {
	w := newSchemaFolder(t).watch(t, withRegistry(t, "produce: {}", localOrder))
	w.replace(t, "schemas/shop/Buyer.avsc", "{")
	testbed.Eventually(t, func() error {
		if !w.Status().Refused {
			return errors.New("the broken file is not rejected")
		}
		return nil
	})
	w.replace(t, "schemas/shop/Buyer.avsc", strings.Replace(buyer, "email", "phone", 1))
	testbed.Eventually(t, func() error {
		if definition := producedSchema(w.latest.Load()).GetDefinition(); !strings.Contains(definition, "phone") {
			return errors.New("the policy has " + definition)
		}
		return nil
	})
}

func TestResourcesHaveARegistrysTokensAndASchemasSubjects(t *testing.T) {
	s := newFakeAPIServer(t)
	s.secrets["home/token"] = password
	s.apply(kinds.SchemaRegistry, "home/fixed", `url: "https://a.example", replicationLagMs: 0, bearerToken: `+fromSecret("token"))
	s.apply(kinds.SchemaRegistry, "home/granted",
		`url: "https://b.example", logicalCluster: lsrc-1, oauth: {tokenUrl: "https://login.example", clientId: gateway, clientSecret: `+fromSecret("token")+"}")
	s.apply(kinds.VirtualTopic, "home/mixed", "cluster: main, source: s, groups: [external], "+
		"produce: {schema: {registry: fixed, subject: a, from: json, validate: false}}, consume: {schema: {registry: granted, subjects: [a, b], as: json}}")
	s.load()
	s.reports()
	topic, registries := s.policy().GetVirtualTopics()["mixed"], s.policy().GetRegistries()
	if !policy.DropsUnknownFields(topic.GetProduce().GetSchema()) || len(topic.GetConsume().GetSchema().GetSubjects()) != 2 {
		t.Errorf("the topic is %v", topic)
	}
	if s.loaded.Secret(registries["fixed"].GetBearerToken()) != password || s.loaded.Secret(registries["granted"].GetOauth().GetClientSecret()) != password ||
		policy.ReplicationLag(registries["fixed"]) != 0 {
		t.Errorf("the registries are %v", registries)
	}
}
