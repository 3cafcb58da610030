package policy

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/headgate/headgate/api"
)

// specWith returns a valid policy with these settings, in JSON, merged into it.
func specWith(t *testing.T, settings string) *api.Policy {
	t.Helper()
	const valid = `"listener": "external/public", "cluster": {"bootstrap": ["kafka-1:9092"]},
		"ports": {"host": "gateway.example", "first": 9193, "brokerIds": "1-3"},
		"virtualTopics": {
			"orders":   {"source": "prod.orders", "produce": {}, "consume": {}},
			"orders-2": {"source": "prod.orders", "produce": {}, "consume": {}},
			"open":     {"source": "open", "consume": {}},
			"feed.*":   {"source": "prod.feed.*", "produce": {}, "consume": {}}}`
	spec, overlay := new(api.Policy), new(api.Policy)
	if err := errors.Join(protojson.Unmarshal([]byte("{"+valid+"}"), spec), protojson.Unmarshal([]byte("{"+settings+"}"), overlay)); err != nil {
		t.Fatal(err)
	}
	proto.Merge(spec, overlay)
	for name, s := range spec.GetSubscriptions() {
		if len(s.GetCredentials()) == 0 {
			s.Credentials = []*api.PolicyCredential{{Username: name}}
		}
		for _, c := range s.GetCredentials() {
			if c.GetVerifier() == "" {
				c.Verifier = DecoyVerifier(c.GetUsername()).String()
			}
		}
	}
	return spec
}

func compile(t *testing.T, settings string) *Policy {
	t.Helper()
	p, err := Compile(specWith(t, settings))
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func expect[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func TestEachMistakeIsReportedOnceAtItsPath(t *testing.T) {
	topic := func(name, source string) string {
		return `"virtualTopics": {"` + name + `": {"source": "` + source + `", "produce": {}, "consume": {}}}`
	}
	acme := func(settings string) string { return `"subscriptions": {"acme": {` + settings + `}}` }
	for _, c := range []struct{ settings, want string }{
		{`"cluster": {"bootstrap": ["a:1,b:2"]}`, `cluster.bootstrap.1: "a:1,b:2" is not a host and port`},
		{`"cluster": {"tls": {"cert": {"file": "c"}}}`, "cluster.tls: mutual TLS needs both"},
		{`"cluster": {"sasl": {"mechanism": "PLAIN"}}`, "cluster.sasl: SASL needs a username"},
		{`"cluster": {"sasl": {"mechanism": "plain", "username": "u", "password": {"env": "P"}}}`, `cluster.sasl.mechanism: "plain" is not`},

		{`"ports": {"host": "0.0.0.0"}`, "ports.host: clients cannot dial"},
		{`"ports": {"host": "gateway:9092"}`, `ports.host: "gateway:9092" is not a host name`},
		{`"ports": {"brokerIds": "3-1"}`, `ports.brokerIds: "3-1" is not a range`},
		{`"ports": {"brokerIds": "0-1024"}`, `ports.brokerIds: "0-1024" would bind more than 1024`},
		{`"ports": {"first": 65534}`, "ports.first: first must be a port from 1 to 65533"},
		{`"ports": {"advertisedFirst": 70000}`, "ports.advertisedFirst: advertisedFirst must be"},
		{`"sni": {"brokers": "b{id}.example"}`, `sni.brokers: "b{id}.example" is not a host and port`},
		{`"sni": {"brokers": "b{broker}.example:1"}`, `sni.brokers: "b{broker}.example:1" does not give a host name`},
		{`"sni": {"brokers": "kafka.example:1"}`, "sni.brokers: the host must be a name that holds {id} once"},
		{`"sni": {"brokers": "10.0.0.{id}:1"}`, "sni.brokers: the host must be a name"},
		{`"sidecar": {"broker": "localhost:1", "brokers": "{host}:2"}`, `sidecar.broker: "localhost:1" is not an IP address`},

		{topic("a b", "x"), `virtualTopics.a b: "a b" is not a topic name`},
		{topic("a", "x*y"), `virtualTopics.a.source: "x*y" is not a topic name`},
		{topic("a*", "x"), "virtualTopics.a*.source: the name"},
		{topic("a", "__consumer_offsets"), `virtualTopics.a.source: "__consumer_offsets" is one of Kafka's internal`},
		{topic("a*", "__*"), "virtualTopics.a*.source: a prefix never matches"},
		{`"virtualTopics": {"a": {"source": "x"}}`, `virtualTopics.a: virtual topic "a" offers nothing`},

		{`"subscriptions": {"a.b": {}}`, `subscriptions.a.b: "a.b" is not a subscription name`},
		{acme(`"consume": ["order"]`), "subscriptions.acme.consume.0: there is no virtual topic"},
		{acme(`"produce": ["open"]`), `subscriptions.acme.produce.0: virtual topic "open" does not offer produce`},
		{acme(`"produce": ["orders", "orders"]`), `subscriptions.acme.produce.1: "orders" is listed twice`},
		{acme(`"consume": ["orders", "orders-2"]`), `subscriptions.acme.consume.1: "orders" and "orders-2" both lead to one source`},
		{topic("eu", "prod.feed.eu") + "," + acme(`"consume": ["eu", "feed.*"]`), `subscriptions.acme.consume.0: "feed.*" and "eu" both lead`},
		{topic("feed.eu", "x") + "," + acme(`"consume": ["feed.*", "feed.eu"]`), `subscriptions.acme.consume.1: "feed.*" also covers`},
		{topic("feed.eu", "x") + "," + acme(`"produce": ["feed.*"], "consume": ["feed.eu"]`), `subscriptions.acme.consume: "feed.*" also covers`},
		{acme(`"credentials": [{"username": "a\n"}]`), "subscriptions.acme.credentials.0.username: a username has 1 to 255"},
		{acme(`"credentials": [{"username": "a"}, {"username": "a"}]`), `subscriptions.acme.credentials.1.username: username "a" is already used`},
		{acme(`"credentials": [{"username": "a", "verifier": "hunter2"}]`), "subscriptions.acme.credentials.0.verifier: this is not a whole verifier"},

		{acme(`"keepIds": ["a*b"]`), `subscriptions.acme.keepIds.0: "a*b" is not an id`},
		{acme(`"keepIds": ["*"]`), `subscriptions.acme.keepIds.0: "*" reaches into "hg."`},
		{acme(`"keepIds": ["hg*"]`), `subscriptions.acme.keepIds.0: "hg*" reaches into`},
		{acme(`"keepIds": ["hg.rival.x"]`), `subscriptions.acme.keepIds.0: "hg.rival.x" reaches into`},
		{`"subscriptions": {"a": {"keepIds": ["x*", "xa"]}, "b": {"keepIds": ["xb"]}}`, `subscriptions.b.keepIds.0: "xb" overlaps "x*" of subscription "a"`},
	} {
		_, err := Compile(specWith(t, c.settings))
		if problems, _ := errors.AsType[Problems](err); len(problems) != 1 || !strings.HasPrefix(err.Error(), c.want) {
			t.Errorf("%s\n got: %v\nwant: %s", c.settings, err, c.want)
		}
	}
}

func TestAllMistakesAreReportedAtOnce(t *testing.T) {
	p, err := Compile(nil)
	if problems, _ := errors.AsType[Problems](err); p != nil || len(problems) != 3 {
		t.Errorf("got %v, want the missing routing, name and bootstrap", err)
	}
}

func TestACredentialStopsWorkingAtItsExpiry(t *testing.T) {
	p := compile(t, `"subscriptions": {"acme": {"credentials": [{"username": "old", "expires": "2030-01-01T00:00:00Z"}, {"username": "new"}]}}`)
	expiry := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	expect(t, "just before", p.Credential("old").Expired(expiry.Add(-1)), false)
	expect(t, "at the moment", p.Credential("old").Expired(expiry), true)
	expect(t, "without an expiry", p.Credential("new").Expired(expiry), false)
	expect(t, "the subscription's name is no username", p.Credential("acme") == nil, true)
}
