package config_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/headgate/headgate/internal/testbed"
	"github.com/headgate/headgate/policy"
)

func TestAnUnknownNameIsReportedWithTheNearestOne(t *testing.T) {
	newFolder(t).rejects(t, []change{
		{"listener's cluster", "cluster: main", "cluster: mian #!", `there is no cluster "mian"; did you mean "main"?`},
		{"topic's cluster", "cluster: main\n    source", "cluster: archive #!\n    source", `define it under clusters, or use "main"`},
		{"group", "groups: [external]", "groups: [External] #!", `did you mean "external"?`},
		{"virtual topic", lastLine, "consume: [order] #!", `subscriptions.acme.consume[0]: there is no virtual topic "order"; did you mean "orders"?`},
		{"source for virtual topic", lastLine, "consume: [internal.orders.v3] #!", `or use "orders"`},
		{"listener", lastLine, lastLine + "\n    listeners: [external/pubilc] #!", `did you mean "external/public"?`},
		{"listener without its group", lastLine, lastLine + "\n    listeners: [public] #!", `use "external/public"`},
	})
}

func TestWhatAPolicyForbidsIsReportedAtItsLine(t *testing.T) {
	const source, nextSubscription = "source: internal.orders.v3", lastLine + "\n  beta:\n    consume: [orders]\n    "
	cluster := func(name, setting, wantText string) change {
		return change{name, bootstrapLine, bootstrapLine + "\n    " + setting + " #!", wantText}
	}
	newFolder(t).rejects(t, []change{
		{"broker with a scheme", bootstrapLine, "bootstrap: [PLAINTEXT://kafka:9092] #!", "as kafka-1:9092"},
		{"no broker", bootstrapLine, "bootstrap: [] #!", "needs a bootstrap broker"},
		cluster("mechanism", "sasl: {mechanism: GSSAPI, username: a, password: "+passwordRef+"}", "use one of PLAIN, SCRAM-SHA-256, SCRAM-SHA-512"),
		cluster("SASL with no password", "sasl: {mechanism: PLAIN, username: a}", "needs a username and a password"),
		cluster("half of mutual TLS", "tls: {cert: {file: gateway.pem}}", "needs both cert and key"),
		{"illegal source", source, "source: a/b #!", "is not a topic name"},
		{"internal source", source, "source: __consumer_offsets #!", "never published"},
		{"prefix on one side", source, `source: "internal.*" #!`, "must both end in a star, or neither"},
		{"dot in a subscription", "  acme:", "  acme.com: #!", "and no dot"},
		{"grant listed twice", lastLine, "consume:\n      - orders\n      - orders #!", "is listed twice"},
		{"no listeners", lastLine, lastLine + "\n    listeners: [] #!", "could mean none or all"},
		{"shared username", lastLine, nextSubscription + "credentials: [{username: acme, password: " + passwordRef + "}] #!", `already used by subscription "acme"`},
		{"password for a verifier", "password: " + passwordRef + "}", "verifier: " + password + "} #!", "`headgate credential` prints one"},
		{"another's verifier", "password: " + passwordRef + "}", "verifier: " + policy.NewVerifier("beta", "x").String() + "} #!", "made for another username"},
		{"kept ids in the gateway's own", lastLine, lastLine + "\n    keepIds: [\"h*\"] #!", `reaches into "hg."`},
		{"kept ids that overlap", lastLine, "keepIds: [\"bill*\"]\n    " + nextSubscription + "keepIds: [billing] #!", `overlaps "bill*" of subscription "acme"`},
	})
}

func TestAGrantIsValidatedAgainstItsVirtualTopic(t *testing.T) {
	f := newFolder(t)
	text := edited(t, "    consume: {}\n", "", lastLine, lastLine+" #!")
	expect(t, text, f.loadErrors(t, text), "does not offer consume; add consume: {} to it")

	text = edited(t, "subscriptions:", "  sales: {cluster: main, source: internal.orders.v3, groups: [external], consume: {}}\nsubscriptions:",
		lastLine, "consume:\n      - orders\n      - sales #!")
	expect(t, text, f.loadErrors(t, text), "each source under one name only")
}

func TestAllErrorsComeAtOnceInTheOrderOfTheFile(t *testing.T) {
	text := edited(t,
		bootstrapLine, "bootstrap: [kafka-1] #!",
		"cluster: main", "cluster: mian #!",
		"9193, brokerIds: 0-3}", "9192, brokerIds: 0-3} #!",
		"produce: {}", "produce: {quota: {}} #!",
		"consume: {}", "consume: {}\n    consume: {} #!",
		passwordRef+"}", "{env: NEVER_SET}} #!",
		"produce: [orders]", "produce: orders #!",
		lastLine, "comsume: [order] #! #!",
	)
	problems := newFolder(t).loadErrors(t, text)
	expect(t, text, problems, "not a host and port", "no cluster", "already bound", "has no rate", "repeated", "not set",
		"write a list", `did you mean "consume"?`, `did you mean "orders"?`)
	const second = `:8:18: groups.external.listeners.public.cluster: there is no cluster "mian"; did you mean "main"?`
	if got := problems[1].String(); got != problems[1].File+second {
		t.Errorf("got %s", got)
	}
}

func TestWhatIsAllowedButHasNoEffectGivesAWarning(t *testing.T) {
	f := newFolder(t)
	for _, c := range []change{
		{"no grant", lastLine, lastLine + "\n  idle: {} #!", "no listener admits it"},
		{"expired", passwordRef + "}", passwordRef + `, expires: "2001-01-01T00:00:00Z"} #!`, `this has passed, so "acme" cannot authenticate`},
		{"no listener for the cluster", "subscriptions:", "  old: {cluster: archive, source: a, groups: [external], consume: {}} #!\nsubscriptions:", "does not publish this topic"},
	} {
		text := edited(t, "groups:", "  archive: {bootstrap: [old:9092]}\ngroups:", c.old, c.with)
		expect(t, text, f.load(t, text).Warnings, c.wantText)
	}
}

func TestEachListenerGetsOnlyItsOwnTopicsAndSubscriptions(t *testing.T) {
	loaded := newFolder(t).load(t, `
clusters: {main: {bootstrap: [a:1]}, archive: {bootstrap: [b:1]}}
groups:
  external:
    listeners:
      public: &listener {cluster: main, bind: 127.0.0.1:1, sidecar: {broker: 10.0.0.1:1, brokers: "{host}:1"}}
      b2b: {<<: *listener, bind: 127.0.0.1:2}
      old: {<<: *listener, bind: 127.0.0.1:3, cluster: archive}
  internal: {listeners: {inside: *listener}}
virtualTopics:
  orders: {cluster: main, source: a, groups: [external, internal], produce: {}, consume: {}}
  staff: {cluster: main, source: b, groups: [internal], consume: {}}
  history: {cluster: archive, source: a, groups: [external], consume: {}}
subscriptions:
  acme: {listeners: [external/b2b], produce: [orders], credentials: [{username: acme, password: {file: acme.password}}]}
  team: {consume: [orders, staff, history], keepIds: [billing]}
`)
	got := map[string][]string{}
	for _, group := range loaded.Groups {
		for _, listener := range group.Listeners {
			p := listener.Policy
			_, err := policy.Compile(p)
			testbed.Must(t, err)
			share := []string{fmt.Sprint(p.GetCluster().GetBootstrap(), slices.Sorted(maps.Keys(p.GetVirtualTopics())))}
			for _, name := range slices.Sorted(maps.Keys(p.GetSubscriptions())) {
				s := p.GetSubscriptions()[name]
				share = append(share, fmt.Sprintln(name, len(s.GetCredentials()), s.GetProduce(), s.GetConsume(), s.GetKeepIds()))
			}
			got[p.GetListener()] = share
		}
	}
	want := map[string][]string{
		"external/public": {"[a:1] [orders]", "team 0 [] [orders] [billing]\n"},
		"external/b2b":    {"[a:1] [orders]", "acme 1 [orders] [] []\n", "team 0 [] [orders] [billing]\n"},
		"external/old":    {"[b:1] [history]", "team 0 [] [history] [billing]\n"},
		"internal/inside": {"[a:1] [orders staff]", "team 0 [] [orders staff] [billing]\n"},
	}
	if diff := cmp.Diff(want, got); diff != "" || len(loaded.Warnings) > 0 {
		t.Error(diff, loaded.Warnings)
	}
}
