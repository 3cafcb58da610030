package metrics

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/testutil"

	"github.com/headgate/headgate/filter"
	"github.com/headgate/headgate/filter/admission"
	"github.com/headgate/headgate/filter/budget"
	"github.com/headgate/headgate/filter/clientip"
	"github.com/headgate/headgate/filter/limit"
	"github.com/headgate/headgate/filter/lockout"
	"github.com/headgate/headgate/gateway/ledger"
	"github.com/headgate/headgate/internal/testbed"
	"github.com/headgate/headgate/payload"
	"github.com/headgate/headgate/policy"
)

// busy returns the metrics of a gateway where everything has happened.
func busy() *Metrics {
	limits, now := limit.NewGroup(), time.Now()
	m := New(Sources{Limits: limits, Ready: func() error { return nil }, CutOff: func() bool { return false }, AuditFailures: func() int64 { return 7 }, Schemas: func() []SchemaHealth {
		return []SchemaHealth{{Listener: "g/l", VirtualTopic: "orders", Direction: policy.Produce, Up: true}}
	}, Ledger: func() *ledger.Status { return &ledger.Status{Gateways: 3, Exchanges: 9, Failures: 2} }, Rules: func() map[string][]*policy.Security { return nil }})
	m.CountRecords("acme", "orders", payload.Counts{DroppedFields: 4, Unencoded: 5, Withheld: 6})
	credential := &policy.Credential{Username: "acme-1", Subscription: &policy.Subscription{Name: "acme"}}
	for kind := range filter.Ended + 1 {
		for _, reason := range []string{"a", "a", "b"} {
			m.Count("g/l", filter.Event{Kind: kind, Reason: reason, Topic: "orders", Credential: credential, Err: errors.New("the client's text")})
		}
	}
	rules, account := &policy.Security{PerSubscription: 9, PerAddress: 9, Lockout: time.Hour}, limits.Account("acme")
	for range 2 {
		account.Admit(&admission.Connection{Listener: "g/l", Since: now}, rules)
		limits.Handshakes.Enter(clientip.Address{}, nil)
	}
	limits.Delayed.Enter(clientip.Address{}, nil)
	limits.Lockouts.Decide(lockout.Attempt{Username: "acme-1", Exists: true}, false, rules, now)
	charges := limits.Budgets.NewCharges(account.Name(), nil)
	charges.Rules, charges.Now = new(policy.Security), now
	charges.Rules.Budgets[policy.StateBytes] = policy.Budget{Own: 1000, Total: 2000}
	charges.Set(policy.AnswerMemory, 100_000)
	charges.Store(policy.StateBytes, budget.Owner{}, budget.Item{Size: 250})
	bucket := account.Bucket("orders", policy.Consume)
	bucket.NewThrottle().Count(3, 400)
	bucket.Throttled.Add(int64(1500 * time.Millisecond))
	return m
}

func TestTheStoredRatioFollowsABudgetThatHasChanged(t *testing.T) {
	m, lowered, response := busy(), new(policy.Security), httptest.NewRecorder()
	lowered.Budgets[policy.StateBytes] = policy.Budget{Own: 100, Total: 2000}
	m.sources.Rules = func() map[string][]*policy.Security { return map[string][]*policy.Security{"acme": {lowered}} }
	m.Handler().ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	if want := `stored_ratio{budget="state_bytes",subscription="acme"} 2.5`; !strings.Contains(response.Body.String(), want) {
		t.Errorf("no %s", want)
	}
}

func TestAScrapeShowsEventsAndLimits(t *testing.T) {
	response := httptest.NewRecorder()
	busy().Handler().ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	text := response.Body.String()
	for want := range strings.Lines(`messages_total{direction="consume",subscription="acme",virtual_topic="orders"} 3
bytes_total{direction="consume",subscription="acme",virtual_topic="orders"} 400
throttled_seconds_total{direction="consume",subscription="acme",virtual_topic="orders"} 1.5
dropped_fields_total{subscription="acme",virtual_topic="orders"} 4
unencoded_records_total{subscription="acme",virtual_topic="orders"} 5
withheld_records_total{subscription="acme",virtual_topic="orders"} 6
schema_up{direction="produce",listener="g/l",virtual_topic="orders"} 1
sign_ins_total{listener="g/l",subscription="acme"} 3
sign_in_failures_total{listener="g/l",reason="a",subscription="acme"} 2
sign_ins_slowed_total{listener="g/l",reason="b",subscription="acme"} 1
locks_total{listener="g/l",subscription="acme"} 3
refusals_total{listener="g/l",reason="a",subscription="acme",virtual_topic="orders"} 2
closes_total{event="revoked",listener="g/l",reason="b",subscription="acme"} 1
connections{listener="g/l",subscription="acme"} 2
handshaking_connections 2
held_connections 1
open_connections 0
connection_capacity 100000
locked_usernames 1
frame_memory_bytes{frames="answers"} 100000
frame_memory_bytes{frames="requests"} 0
stored_ratio{budget="state_bytes",subscription="acme"} 0.25
ready 1
cut_off 0
audit_write_failures_total 7
panics_total 0
ledger_up 1
ledger_gateways 3
ledger_exchanges_total 9
ledger_failures_total 2
`) {
		if !strings.Contains(text, "\nheadgate_"+want) {
			t.Errorf("there is no %s", want)
		}
	}
	if t.Failed() || strings.Contains(text, "client's text") {
		t.Error(text)
	}
}

func TestCountingDoesNotWaitForAScrape(t *testing.T) {
	m, out := busy(), make(chan prometheus.Metric)
	go func() {
		m.Collect(out)
		close(out)
	}()
	<-out
	m.Count("g/new", filter.Event{})
	left := 0
	for range out {
		left++
	}
	if left == 0 {
		t.Error("the scrape was already over")
	}
}

func TestTheMetricsFollowPrometheussConventions(t *testing.T) {
	if problems, err := testutil.CollectAndLint(busy()); err != nil || len(problems) > 0 {
		t.Error(problems, err)
	}
}

func TestTheManualHasExactlyTheseMetricsAndEveryEvent(t *testing.T) {
	page, err := os.ReadFile("../../docs/reference/metrics.md")
	testbed.Must(t, err)
	var want []string
	for _, f := range families {
		labels := ""
		if len(f.labels) > 0 {
			labels = "`" + strings.Join(f.labels, "`, `") + "` "
		}
		want = append(want, fmt.Sprintf("| `%s` | %s | %s|", f.name, strings.ToLower(f.kind.ToDTO().String()), labels))
	}
	if diff := cmp.Diff(want, regexp.MustCompile("(?m)^\\| `headgate_([^|]*\\|){3}").FindAllString(string(page), -1)); diff != "" {
		t.Errorf("-code +manual:\n%s", diff)
	}
	events, err := os.ReadFile("../../docs/reference/audit-log.md")
	testbed.Must(t, err)
	for kind := range filter.Ended + 1 {
		if !strings.Contains(string(events), "`"+kind.String()+"`") {
			t.Errorf("the manual lacks the event %s", kind)
		}
	}
}

func TestTheUsersOfOneSubscriptionAreSummed(t *testing.T) {
	m := busy()
	for _, user := range []string{"alice", "bob"} {
		account := m.sources.Limits.UserAccount("staff", user)
		account.Admit(&admission.Connection{Listener: "g/l"}, &policy.Security{PerSubscription: 9, PerAddress: 9})
		account.Bucket("", policy.Produce).NewThrottle().Count(2, 10)
	}
	response := httptest.NewRecorder()
	m.Handler().ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	for _, want := range []string{
		`messages_total{direction="produce",subscription="staff",virtual_topic=""} 4`, `connections{listener="g/l",subscription="staff"} 2`,
	} {
		if !strings.Contains(response.Body.String(), want+"\n") {
			t.Errorf("no %s in:\n%s", want, response.Body)
		}
	}
}
