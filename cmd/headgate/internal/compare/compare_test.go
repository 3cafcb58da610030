package compare_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/headgate/headgate/cmd/headgate/internal/compare"
	"github.com/headgate/headgate/controlplane/config"
	"github.com/headgate/headgate/internal/testbed"
)

const old = `clusters:
  main: {bootstrap: [kafka-1:9092]}
  spare: {bootstrap: [spare-1:9092]}
groups:
  external:
    listeners:
      public: {cluster: main, bind: 127.0.0.1:9192, ports: {host: localhost, first: 9193, brokerIds: 0-3}}
virtualTopics:
  orders: {cluster: main, source: orders.v3, groups: [external], produce: {}, consume: {}}
subscriptions:
  acme:
    credentials: [{username: a, password: {file: ../secrets/a}}]
    consume: [orders]
    keepIds: [billing-*]
    allowFrom: [10.0.0.0/16]
  feed: {produce: [orders], credentials: [{username: f, password: {env: ABSENT}}]}
`

// report compares two files in different folders, none of whose secrets exist.
func report(t *testing.T, old, next, group string) compare.Report {
	save := func(text string) string {
		path := filepath.Join(t.TempDir(), "headgate.yaml")
		testbed.Must(t, os.WriteFile(path, []byte(text), 0o600))
		return path
	}
	path := save(next)
	after, err := config.LoadWithoutSecrets(path)
	testbed.Must(t, err)
	before, err := config.LoadForComparison(save(old), path)
	testbed.Must(t, err)
	return compare.Configs(before, after, group)
}

type lines = []string

func TestAChangeIsReportedByItsEffects(t *testing.T) {
	for name, c := range map[string]struct {
		edits lines
		want  compare.Report
	}{
		"none": {},
		"a quota and a restriction": {
			lines{"consume: {}", "consume: {quota: {bytesPerSecond: 1024}}", "  external:", "  external:\n    security: {connection: {perSubLimit: 5}}"},
			compare.Report{Changes: lines{
				"security.connection.perSubLimit goes from unset to 5", "topic orders: consume.quota.bytesPerSecond goes from unset to 1024",
			}},
		},
		"another broker to ask": {
			lines{"[kafka-1:9092]", "[kafka-1:9092, kafka-2:9092]"},
			compare.Report{Changes: lines{"cluster main: bootstrap goes from [kafka-1:9092] to [kafka-1:9092, kafka-2:9092]"}},
		},
		"a demand for all acks": {lines{"produce: {}", "produce: {acks: all}"}, compare.Report{
			Changes:     lines{"topic orders: produce.acks goes from unset to all"},
			LosesAccess: lines{"producers to orders, unless they use acks=all"},
		}},
		"more ports": {lines{"0-3", "0-5"}, compare.Report{
			Changes: lines{"ports.brokerIds goes from 0-3 to 0-5"},
			Drains:  lines{"external/public is replaced: the range of brokers' ports goes from 9193-9196 to 9193-9198"},
		}},
		"TLS": {lines{"bind:", "tls: {cert: {file: c}, key: {file: k}}, bind:"}, compare.Report{
			Drains:      lines{"external/public is replaced: tls is turned on"},
			LosesAccess: lines{"every client until its own settings are changed, since tls is turned on"},
		}},
		"a suspension":     {lines{"feed: {", "feed: {suspended: true, "}, compare.Report{LosesAccess: lines{"feed, which is suspended"}}},
		"a wider range":    {lines{"/16", "/8"}, compare.Report{Changes: lines{"acme may connect from 10.0.0.0/8"}}},
		"a narrower range": {lines{"/16", "/24"}, compare.Report{LosesAccess: lines{"acme outside 10.0.0.0/24"}}},
		"an expiry": {
			lines{"username: f", `username: f, expires: "2040-01-01T00:00:00Z"`},
			compare.Report{LosesAccess: lines{`feed authenticating as "f", from 2040-01-01T00:00:00Z on`}},
		},
		"credentials": {lines{"username: f", "username: g", "secrets/a", "secrets/b"}, compare.Report{
			Changes:     lines{`feed gains the credential "g"`},
			LosesAccess: lines{`acme authenticating as "a", unless the password is the same in its new file or variable`, `feed authenticating as "f", which is removed`},
		}},
		"a renamed topic keeps its offsets": {lines{"orders:", "sales:", "[orders]", "[sales]"}, compare.Report{
			Changes: lines{
				"topic orders is no longer published", "topic sales is published, from source orders.v3",
				"acme gains consuming from sales", "feed gains producing to sales",
			},
			LosesAccess: lines{"acme consuming from orders", "feed producing to orders"},
		}},
	} {
		t.Run(name, func(t *testing.T) {
			if diff := cmp.Diff(c.want, report(t, old, strings.NewReplacer(c.edits...).Replace(old), "")); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestLostOffsetsAreNamed(t *testing.T) {
	const renamed = "acme, whose clients become apex: groups stored as hg.acme.ID would be looked up as hg.apex.ID"
	for name, c := range map[string]struct{ edits, want lines }{
		"a rename":                      {lines{"acme:", "apex:"}, lines{renamed}},
		"a rename with a new username":  {lines{"acme:", "apex:", "username: a", "username: b"}, lines{renamed}},
		"a rename during a suspension":  {lines{"acme:", "apex:\n    suspended: true"}, lines{renamed}},
		"a renamed producer":            {lines{"feed:", "food:"}, nil},
		"a renamed cluster":             {lines{"main", "primary"}, nil},
		"a repointed source":            {lines{"v3", "v4"}, lines{"acme on orders: its offsets are for source orders.v3, and it would read orders.v4"}},
		"a renamed and repointed topic": {lines{"v3", "v4", "orders:", "sales:", "[orders]", "[sales]"}, nil},
		"another cluster": {
			lines{"cluster: main", "cluster: spare"}, lines{"acme on orders: its offsets are in cluster main, and it would read from spare"},
		},
		"other brokers": {lines{"kafka-1", "other"}, lines{"every consumer of cluster main, if its new bootstrap leads to another cluster"}},
		"other kept ids": {lines{"billing-*", "invoices"}, lines{
			`acme, which stops keeping "billing-*": groups stored as that would be looked up as "hg.acme.billing-*"`,
			`acme, which starts keeping "invoices": groups stored as "hg.acme.invoices" would be looked up with no prefix`,
		}},
	} {
		t.Run(name, func(t *testing.T) {
			if diff := cmp.Diff(c.want, report(t, old, strings.NewReplacer(c.edits...).Replace(old), "").LosesOffsets); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestAmongSeveralListenersEachEffectSaysWhereItApplies(t *testing.T) {
	two := strings.NewReplacer("[external]", "[external, internal]", "virtualTopics:", `  internal:
    listeners:
      inside: {cluster: main, bind: 127.0.0.1:9292, ports: {host: localhost, first: 9293, brokerIds: 0-3}}
virtualTopics:`).Replace(old)
	next, _, _ := strings.Cut(old, "  feed:")
	for group, want := range map[string]compare.Report{
		"": {Drains: lines{"internal/inside is removed"}, LosesAccess: lines{
			"feed, which is removed (on external/public, internal/inside)", "acme, which is no longer admitted (on internal/inside)",
		}},
		"external": {LosesAccess: lines{"feed, which is removed"}},
	} {
		if diff := cmp.Diff(want, report(t, two, next, group)); diff != "" {
			t.Error(diff)
		}
	}
}

func TestTheOldFileMayHaveHeldASubscriptionBack(t *testing.T) {
	got := report(t, old+"  late: {consume: [ordres]}\n", old+"  late: {consume: [orders]}\n", "")
	if diff := cmp.Diff(compare.Report{Changes: lines{"late is admitted", "late gains consuming from orders"}}, got); diff != "" {
		t.Error(diff)
	}
}
