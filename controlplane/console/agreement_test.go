package console

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/net/html"
	"google.golang.org/protobuf/types/known/timestamppb"
	"pgregory.net/rapid"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/policy"
)

// failer is what testing.T and rapid.T have in common.
type failer interface {
	Helper()
	Fatalf(string, ...any)
}

// shownState is what a reader sees of a subscription or a gateway: a colour and a line of text.
type shownState struct{ level, headline string }

func attribute(n *html.Node, name string) string {
	if i := slices.IndexFunc(n.Attr, func(a html.Attribute) bool { return a.Key == name }); i >= 0 {
		return n.Attr[i].Val
	}
	return ""
}

func classesOf(n *html.Node) []string { return strings.Fields(attribute(n, "class")) }

func textOf(n *html.Node) (text string) {
	for d := range n.Descendants() {
		if d.Type == html.TextNode {
			text += d.Data
		}
	}
	return text
}

func (f *fleet) parse(t failer, target string) *html.Node {
	page, err := html.Parse(strings.NewReader(f.html(target)))
	if err != nil {
		t.Fatalf("%s: %v", target, err)
	}
	return page
}

// statesIn reads each element that has the attribute, and the text of the class within it. The colour is the innermost
// class that sets one, which data-level must match.
func statesIn(t failer, page *html.Node, nameAttribute, textClass string) map[string]shownState {
	states := map[string]shownState{}
	for n := range page.Descendants() {
		name := attribute(n, nameAttribute)
		if name == "" {
			continue
		}
		state, classes := shownState{level: attribute(n, "data-level")}, classesOf(n)
		for d := range n.Descendants() {
			if slices.Contains(classesOf(d), textClass) {
				state.headline, classes = textOf(d), append(classes, classesOf(d)...)
			}
		}
		colours := filtered(classes, func(class string) bool { return slices.Contains([]string{"bad", "warn", "idle", "fine"}, class) })
		if !slices.Equal(slices.Compact(colours), []string{state.level}) {
			t.Fatalf("%s is %s, and has the colours %v", name, state.level, colours)
		}
		states[name] = state
	}
	return states
}

func (f *fleet) subscriptionsOn(t failer, target string) map[string]shownState {
	return statesIn(t, f.parse(t, target), "data-subscription", "headline")
}

func verdictLevel(page *html.Node) string {
	for n := range page.Descendants() {
		if slices.Contains(classesOf(n), "verdict") {
			return attribute(n, "data-level")
		}
	}
	return ""
}

// agreedStates returns what each subscription's own page says, and fails if any other page says otherwise.
func (f *fleet) agreedStates(t failer, moreTargets ...string) map[string]shownState {
	t.Helper()
	own, withProblems := map[string]shownState{}, map[string]shownState{}
	for name := range f.loaded.Written.GetSubscriptions() {
		own[name] = f.subscriptionsOn(t, why(name))[name]
		if own[name].level == "bad" || own[name].level == "warn" {
			withProblems[name] = own[name]
		}
	}
	for target, want := range map[string]map[string]shownState{"/subscriptions": own, filterLink("trouble"): withProblems} {
		if got := f.subscriptionsOn(t, target); !maps.Equal(got, want) {
			t.Fatalf("%s has %v, and the subscriptions' own pages %v", target, got, want)
		}
	}
	for _, target := range append(moreTargets, "/", why("e"), why("0.0.0.0/0"), why("globex "+usualAddress)) {
		for name, got := range f.subscriptionsOn(t, target) {
			if got != own[name] {
				t.Fatalf("%s has %s as %v, and its own page as %v", target, name, got, own[name])
			}
		}
	}
	f.checkOverview(t, withProblems)
	return own
}

// checkOverview fails if the overview leaves out a problem, miscounts one, or differs from the page of gateways.
func (f *fleet) checkOverview(t failer, withProblems map[string]shownState) {
	t.Helper()
	page := f.parse(t, "/")
	listed, text := statesIn(t, page, "data-subscription", "headline"), textOf(page)
	for name, state := range withProblems {
		_, named := listed[name]
		counted := strings.Contains(text, state.headline) && strings.Contains(text, "affects")
		if !named && !counted {
			t.Fatalf("the overview does not say that %s is %v", name, state)
		}
		if level := verdictLevel(page); level == "fine" || state.headline != "Suspended" && level != "bad" && level != state.level {
			t.Fatalf("the overview is %s while %s is %v", level, name, state)
		}
	}
	for _, show := range []string{"throttled", "locked", "refused"} {
		if tile := fmt.Sprint(len(f.subscriptionsOn(t, filterLink(show))), " ", show); !strings.Contains(text, tile) {
			t.Fatalf("the list has %s, and the overview does not", tile)
		}
	}
	here, there := statesIn(t, page, "data-gateway", "health"), statesIn(t, f.parse(t, "/gateways"), "data-gateway", "health")
	if !maps.Equal(here, there) || len(here) != len(f.status.GetGateways()) {
		t.Fatalf("the overview has the gateways as %v, and their page as %v", here, there)
	}
}

var (
	someAddresses = []string{usualAddress, "198.51.100.8", "203.0.113.5"}
	someNames     = []string{"globex", "globex", "initech", "initech", "acme", "paused"}
	someAges      = []time.Duration{time.Second, time.Minute, 4 * time.Minute, 6 * time.Minute, 50 * time.Minute}
	someEvents    = [][2]string{
		{authenticated, ""},
		{authenticated, ""},
		{authenticationFailed, "wrong_password"},
		{authenticationFailed, "locked"},
		{authenticationFailed, "address_not_allowed"},
		{authenticationFailed, "suspended"},
		{authenticationFailed, "credential_expired"},
		{"locked", "max_retries"},
		{"refused", "topic_not_granted"},
		{"refused", "broker_acl"},
		{"broker_fault", "broker"},
		{"throttled", policy.IdleFetches.String()},
		{"revoked", "kicked"},
		{"client_fault", "connection_limit"},
	}
)

// facts are what a test has done to a fleet, kept apart from what the console makes of it.
type facts struct {
	fleetHasProblem    bool
	connected, blocked map[string]bool
}

func (f *fleet) drawActivity(t *rapid.T, known *facts) {
	gateway, name := rapid.IntRange(0, len(f.reports)-1).Draw(t, "gateway"), rapid.SampledFrom(someNames).Draw(t, "subscription")
	report, address := f.reports[gateway], rapid.SampledFrom(someAddresses).Draw(t, "address")
	switch rapid.SampledFrom([]string{"event", "connect", "event", "connect", "event", "unidentified", "lock", "flow", "wait", "expire"}).Draw(t, "what") {
	case "event":
		kind := rapid.SampledFrom(someEvents).Draw(t, "event")
		e := f.record(gateway, name, kind[0], kind[1], rapid.SampledFrom(someAges).Draw(t, "age"))
		e.Address, e.Username = address, name+rapid.SampledFrom([]string{"-app", "-old"}).Draw(t, "username")
		if kind[0] == "refused" {
			e.Topic = rapid.SampledFrom([]string{"orders", "payroll"}).Draw(t, "topic")
		}
	case "unidentified":
		f.record(gateway, "", authenticationFailed, "unknown_username", rapid.SampledFrom(someAges).Draw(t, "age")).Address = address
	case "connect":
		f.connect(gateway, name, address)
		known.connected[name] = true
	case "lock":
		f.lock(gateway, name, name+"-app")
		known.blocked[name] = true
	case "flow":
		flow := flowOf(name, 100, 1)
		flow.Throttled = rapid.Bool().Draw(t, "throttled")
		report.Flows, known.blocked[name] = append(report.Flows, flow), known.blocked[name] || flow.GetThrottled()
	case "wait":
		report.BudgetWaits = append(report.BudgetWaits, &api.BudgetWait{Subscription: name, Reason: policy.IdleFetches.String()})
		known.blocked[name] = true
	case "expire":
		f.loaded.Written.Subscriptions[name].Credentials[0].Expires = timestamppb.New(f.now.Add(-time.Hour))
		known.blocked[name] = true
	}
}

func (f *fleet) drawProblem(t *rapid.T, gateway int) (hasProblem bool) {
	problems := append(make([]string, 14), "gone", "silent", "no activity", "behind", "not ready", "no cluster", "no source")
	problem := rapid.SampledFrom(problems).Draw(t, "problem")
	switch problem {
	case "gone", "silent":
		f.lose(gateway, problem)
	case "no activity":
		f.reports[gateway].Activity = nil
	case "behind":
		f.status.Gateways[gateway].State = problem
	case "not ready":
		f.status.Gateways[gateway].Ready = false
	case "no cluster":
		f.cutOffFromKafka(gateway)
	case "no source":
		f.reports[gateway].Gaps = []*api.ClusterGap{{Listener: listener, SourcelessTopics: []string{"orders"}}}
	}
	return problem != ""
}

func TestPagesNeverDisagreeAndGreenIsVerified(outer *testing.T) {
	rapid.Check(outer, func(t *rapid.T) {
		f := newFleet(outer, []string{"east", "west", "north"}[:rapid.IntRange(1, 3).Draw(t, "gateways")]...)
		if rapid.Bool().Draw(t, "ledger") {
			f.loaded.Written.Groups["external"].Ledger = &api.Ledger{}
		}
		known := &facts{connected: map[string]bool{}, blocked: map[string]bool{}}
		for range rapid.IntRange(0, 24).Draw(t, "steps") {
			f.drawActivity(t, known)
		}
		for gateway := range f.reports {
			known.fleetHasProblem = f.drawProblem(t, gateway) || known.fleetHasProblem
		}
		states := f.agreedStates(t, why(rapid.SampledFrom(someAddresses).Draw(t, "search")))
		for name, state := range states {
			if state.level == "fine" && (known.fleetHasProblem || known.blocked[name] || !known.connected[name]) {
				t.Fatalf("%s is green, though %+v", name, known)
			}
		}
		if verdictLevel(f.parse(t, why("0.0.0.0/0"))) != "fine" {
			return
		}
		for name := range known.connected {
			if known.fleetHasProblem || slices.ContainsFunc(f.reports, func(r Report) bool {
				return slices.ContainsFunc(r.GetLocks(), func(l *api.UsernameLock) bool { return l.GetSubscription() == name })
			}) {
				t.Fatalf("the range of all addresses is green, and %s is %v", name, states[name])
			}
		}
	})
}
