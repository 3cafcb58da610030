package explain_test

import (
	"context"
	"crypto/x509"
	"errors"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/cmd/headgate/internal/explain"
	"github.com/headgate/headgate/controlplane/config"
	"github.com/headgate/headgate/internal/testbed"
	"github.com/headgate/headgate/policy"
)

func TestAClusterCheckNamesTheProblemsThatAffectClients(t *testing.T) {
	for name, c := range map[string]struct {
		change             func(*policy.Cluster)
		problems, warnings []string
	}{
		"all is well": {change: func(*policy.Cluster) {}},
		"silent broker": {
			change:   func(live *policy.Cluster) { live.Brokers[0].Address = netip.AddrPort{} },
			problems: []string{"broker 1 does not answer at kafka-1.internal:9093"},
		},
		"broker with no port or name": {
			change:   func(live *policy.Cluster) { live.Brokers[1].ID = 13 },
			problems: []string{"broker 13 is outside brokerIds 1-12 of listener internal/inside"},
			warnings: []string{"listener external/public does not cover b13.c.kafka.example.com"},
		},
		"broker in no zone": {
			change:   func(live *policy.Cluster) { live.Brokers[1].Rack = "" },
			warnings: []string{`listener external/b2b has the rack "" of broker 2`, `listener external/public has the rack "" of broker 2`},
		},
		"missing source": {
			change:   func(live *policy.Cluster) { delete(live.Topics, "payments") },
			problems: []string{`source topic "payments" of virtual topic "payments-in" is missing`},
		},
		"prefix with no topic": {
			change:   func(live *policy.Cluster) { delete(live.Topics, "team-a.logs") },
			warnings: []string{`no topic matches source "team-a.*"`},
		},
		"sidecar's certificate for no broker": {
			change:   func(live *policy.Cluster) { live.Brokers[0].Host = "renamed.internal" },
			warnings: []string{"listener sidecar/beside does not cover renamed.internal, kafka-2.internal"},
		},
	} {
		loaded := fullExample(t)
		for listener, names := range map[string][]string{
			"external/public": {"*.a.kafka.example.com", "*.b.kafka.example.com", "b1.c.kafka.example.com", "b2.c.kafka.example.com"},
			"sidecar/beside":  {"kafka-1.internal"},
		} {
			l, err := loaded.Listener(listener)
			testbed.Must(t, err)
			l.Certificate = &x509.Certificate{DNSNames: names}
		}
		reached := netip.MustParseAddrPort("10.0.0.1:9093")
		live := &policy.Cluster{
			Brokers: []policy.Broker{
				{ID: 1, Host: "kafka-1.internal", Port: 9093, Rack: "euw1-az1", Address: reached},
				{ID: 2, Host: "kafka-2.internal", Port: 9093, Rack: "euw1-az1", Address: reached},
			},
			Topics: map[string]policy.TopicID{"internal.orders.v3": {}, "payments": {}, "team-a.logs": {}, "team-b.logs": {}, "topic-test-01": {}},
		}
		c.change(live)
		s := checkMainCluster(t, loaded, live, nil)
		if !slices.EqualFunc(s.Errors, c.problems, strings.Contains) || !slices.EqualFunc(s.Warnings, c.warnings, strings.Contains) {
			t.Errorf("%s: got the errors %q and the warnings %q", name, s.Errors, s.Warnings)
		}
	}
}

func TestAClusterCheckSaysWhyItCouldNotConnect(t *testing.T) {
	var got strings.Builder
	checkMainCluster(t, fullExample(t), nil, errors.New("refused")).Print(&got)
	if want := "Tried cluster main\n  error: cannot connect: refused;"; !strings.HasPrefix(got.String(), want) {
		t.Errorf("got %q", &got)
	}
}

func TestAServerThatDoesNotAnswerUsesUpNoOthersTime(t *testing.T) {
	loaded := fullExample(t)
	for _, silent := range []string{"identity provider", "registry", "cluster", "the ledger"} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			var late []string
			for _, s := range explain.Connect(ctx, loaded, inspectors(&policy.Cluster{}, func(kind string) error {
				if kind == silent {
					<-ctx.Done()
				}
				return ctx.Err()
			})) {
				if strings.Contains(strings.Join(s.Errors, " "), "deadline exceeded") {
					late = append(late, s.Subject)
				}
			}
			if len(late) != 1 || !strings.HasPrefix(late[0], silent) {
				t.Errorf("with a silent %s, these ran out of time: %q", silent, late)
			}
		})
	}
}

// inspectors find all well, unless reach has an error for that kind of server.
func inspectors(live *policy.Cluster, reach func(kind string) error) explain.Inspectors {
	return explain.Inspectors{
		Cluster: func(context.Context, *api.Cluster) (*policy.Cluster, error) { return live, reach("cluster") },
		ACLs: func(context.Context, *api.Cluster, map[kmsg.ACLResourceType][]string) (map[kmsg.ACLResourceType]map[string][]kmsg.ACLOperation, error) {
			return nil, nil
		},
		Provider: func(context.Context, string, *api.IdentityProvider) (int, error) {
			return 1, reach("identity provider")
		},
		Records: func(context.Context, *api.Policy, string, string) (int, map[string]int, error) { return 0, nil, nil },
		Ledger:  func(context.Context, string, *api.Ledger) error { return reach("the ledger") },
		Schema: func(context.Context, *api.Registry, *api.PolicyTopic, policy.Access) (explain.Found, error) {
			return explain.Found{ID: 1}, reach("registry")
		},
	}
}

func checkMainCluster(t *testing.T, loaded *config.Config, live *policy.Cluster, err error) *explain.CheckResult {
	results := explain.Connect(t.Context(), loaded, inspectors(live, func(string) error { return err }))
	return results[slices.IndexFunc(results, func(s *explain.CheckResult) bool { return s.Subject == "cluster main" })]
}
