package console

import (
	"context"
	"html"
	"net/netip"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/controlplane/config"
	"github.com/headgate/headgate/controlplane/diagnosis"
	"github.com/headgate/headgate/internal/testbed"
)

const (
	listener, usualAddress              = "external/public", "198.51.100.7"
	authenticated, authenticationFailed = "signed_in", "sign_in_failed"
)

const document = `
clusters:
  main: {bootstrap: [127.0.0.1:9092]}
groups:
  external:
    security: {connection: {perSubLimit: 4}}
    listeners:
      public: {cluster: main, bind: 127.0.0.1:9192, ports: {host: 127.0.0.1, first: 9193, brokerIds: 0-1}}
virtualTopics:
  orders:
    cluster: main
    source: internal.orders.v3
    groups: [external]
    produce: {quota: {messagesPerSecond: 100, bytesPerSecond: 10240}}
    consume: {}
subscriptions:
  acme:
    credentials:
      - {username: acme-app, password: {file: password}}
      - {username: acme-old, password: {file: password}, expires: 2020-01-01T00:00:00Z}
    produce: [orders]
  globex:
    credentials: [{username: globex-app, password: {file: password}}, {username: "globex's 10.0.0.1", password: {file: password}}]
    consume: [orders]
  initech: {credentials: [{username: initech-app, password: {file: password}}], produce: [orders], allowFrom: [198.51.100.0/24]}
  paused: {credentials: [{username: paused-app, password: {file: password}}], produce: [orders], suspended: true}
  idle: {credentials: [{username: globex, password: {file: password}}]}
`

// fleet is a source whose gateways say what a test tells them to.
type fleet struct {
	t       testing.TB
	loaded  *config.Config
	status  *api.StatusResponse
	reports []Report
	now     time.Time
	flags   []string
	// answer, if set, stands in for each gateway's own activity.
	answer func(*api.ActivityRequest) *api.Activity
}

// newFleet has healthy gateways with these names, which have seen nothing.
func newFleet(t testing.TB, gateways ...string) *fleet {
	dir := t.TempDir()
	testbed.Must(t, os.WriteFile(filepath.Join(dir, "password"), []byte("choose-one"), 0o600))
	testbed.Must(t, os.WriteFile(filepath.Join(dir, "headgate.yaml"), []byte(document), 0o600))
	loaded, err := config.Load(filepath.Join(dir, "headgate.yaml"))
	testbed.Must(t, err)
	f := &fleet{t: t, now: time.Now(), loaded: loaded, status: &api.StatusResponse{ControlPlane: &api.ControlPlaneStatus{Versions: map[string]string{"external": "v2"}}}}
	for _, id := range gateways {
		f.join(id)
	}
	return f
}

func (f *fleet) join(id string) {
	f.status.Gateways = append(f.status.Gateways, &api.GatewayStatus{
		Id: id, Group: "external", Version: "v2", State: "current", Ready: true,
		Clusters: []*api.ClusterStatus{{Cluster: "127.0.0.1:9092", Listeners: []string{listener}, Reachable: true}},
	})
	f.reports = append(f.reports, Report{Gateway: id, Group: "external", Activity: &api.Activity{Connections: map[string]uint32{}}})
}

// lose makes a gateway silent or gone.
func (f *fleet) lose(gateway int, state string) {
	status := f.status.Gateways[gateway]
	status.State, status.Ready, status.Clusters, f.reports[gateway].Activity = state, false, nil, nil
}

func (f *fleet) cutOffFromKafka(gateway int) {
	cluster := f.status.Gateways[gateway].Clusters[0]
	cluster.Reachable, cluster.Cause = false, "connection refused"
}

func (f *fleet) connect(gateway int, subscription, address string) *api.ConnectedClient {
	client := &api.ConnectedClient{
		Subscription: subscription, Username: subscription + "-app", Address: address, Listener: listener, Count: 1,
		Newest: timestamppb.New(f.now.Add(-2 * time.Hour)),
	}
	report := f.reports[gateway]
	report.Connected = append(report.Connected, client)
	report.Connections[subscription]++
	return client
}

func (f *fleet) lock(gateway int, subscription, username string) {
	lock := &api.UsernameLock{Subscription: subscription, Username: username, Until: timestamppb.New(f.now.Add(10 * time.Minute))}
	f.reports[gateway].Locks = append(f.reports[gateway].Locks, lock)
}

// record adds an event from the usual address.
func (f *fleet) record(gateway int, subscription, event, reason string, age time.Duration) *api.RecentEvent {
	e := f.event(subscription, event, reason, age)
	f.reports[gateway].Events = append(f.reports[gateway].Events, e)
	return e
}

func (f *fleet) Config() *config.Config                     { return f.loaded }
func (f *fleet) Status(context.Context) *api.StatusResponse { return f.status }

func (f *fleet) Activity(_ context.Context, request *api.ActivityRequest) (reports []Report) {
	for i, report := range f.reports {
		switch {
		case f.status.Gateways[i].GetState() == "gone":
			continue
		case report.Activity == nil:
		case f.answer != nil:
			report.Activity = f.answer(request)
		default:
			report.Activity = f.answerFrom(report.Activity, request)
		}
		reports = append(reports, report)
	}
	return reports
}

// answerFrom gives no more of what a gateway knows than api/activity.proto promises for the request.
func (f *fleet) answerFrom(known *api.Activity, request *api.ActivityRequest) *api.Activity {
	names, overview := request.GetSubscriptions(), request.GetOverview()
	network, err := netip.ParsePrefix(request.GetNetwork())
	rangeAlone := err == nil && len(names) == 0
	named := func(subscription string) bool { return slices.Contains(names, subscription) }
	inRange := func(address string) bool { return err != nil || network.Contains(netip.MustParseAddr(address)) }
	answer := &api.Activity{Gaps: known.GetGaps(), Connections: map[string]uint32{}}
	suspect := func(subscription string) {
		if overview && subscription != "" {
			answer.Troubled = append(answer.Troubled, subscription)
		}
	}
	for name, count := range known.GetConnections() {
		if overview || named(name) {
			answer.Connections[name] = count
		}
	}
	answer.Events = filtered(known.GetEvents(), func(e *api.RecentEvent) bool {
		if e.GetEvent() != authenticated && f.now.Sub(e.GetLast().AsTime()) <= diagnosis.FreshFor {
			suspect(e.GetSubscription())
		}
		if rangeAlone {
			return inRange(e.GetAddress())
		}
		return e.GetSubscription() == "" || named(e.GetSubscription())
	})
	answer.Connected = filtered(known.GetConnected(), func(c *api.ConnectedClient) bool {
		return (rangeAlone || named(c.GetSubscription())) && inRange(c.GetAddress())
	})
	answer.Locks = filtered(known.GetLocks(), func(l *api.UsernameLock) bool {
		suspect(l.GetSubscription())
		return named(l.GetSubscription())
	})
	answer.BudgetWaits = filtered(known.GetBudgetWaits(), func(w *api.BudgetWait) bool {
		suspect(w.GetSubscription())
		return named(w.GetSubscription())
	})
	answer.Flows = filtered(known.GetFlows(), func(flow *api.Flow) bool {
		if flow.GetThrottled() {
			suspect(flow.GetSubscription())
		}
		return overview || named(flow.GetSubscription())
	})
	return answer
}

func flowOf(subscription string, messages, bytes float32) *api.Flow {
	return &api.Flow{
		Subscription: subscription, VirtualTopic: "orders", Direction: "produce",
		Messages: []float32{messages, messages, messages}, Bytes: []float32{bytes, bytes, bytes},
	}
}

func (f *fleet) event(subscription, event, reason string, age time.Duration) *api.RecentEvent {
	e := &api.RecentEvent{
		Event: event, Reason: reason, Subscription: subscription, Listener: listener, Address: usualAddress,
		Count: 1, Last: timestamppb.New(f.now.Add(-age)),
	}
	if subscription != "" {
		e.Username = subscription + "-app"
	}
	return e
}

func (f *fleet) html(target string) string {
	f.t.Helper()
	console := New(f, f.flags...)
	console.now = func() time.Time { return f.now }
	page, err := console.Page(f.t.Context(), &api.PageRequest{Target: target})
	testbed.Must(f.t, err)
	return string(page.GetBody())
}

var (
	inlineMarkup = regexp.MustCompile(`</b>\.`)
	markup       = regexp.MustCompile(`(?s)^.*<main[^>]*>|</main>.*|<[^>]*>`)
)

// want fails unless the page's text has each phrase, or lacks it if it starts with a minus.
func (f *fleet) want(target string, phrases ...string) {
	f.t.Helper()
	text := strings.Join(strings.Fields(html.UnescapeString(markup.ReplaceAllString(inlineMarkup.ReplaceAllString(f.html(target), "."), " "))), " ")
	for _, phrase := range phrases {
		if phrase, lacks := strings.CutPrefix(phrase, "-"); strings.Contains(text, phrase) == lacks {
			f.t.Errorf("%s is wrong about %q:\n%s", target, phrase, text)
		}
	}
}

func why(query string) string { return searchLink(query) }
