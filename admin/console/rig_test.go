package console

import (
	"context"
	"html"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/config"
	"github.com/headgate/headgate/internal/testbed"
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
  globex: {credentials: [{username: "globex's 10.0.0.1", password: {file: password}}], consume: [orders]}
  idle: {credentials: [{username: globex, password: {file: password}}]}
`

// fleet is a source whose gateways say what a test tells them to.
type fleet struct {
	t       testing.TB
	loaded  *config.Config
	status  *api.StatusResponse
	reports []Report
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
	f := &fleet{t: t, loaded: loaded, status: &api.StatusResponse{ControlPlane: &api.ControlPlaneStatus{Versions: map[string]string{"external": "v2"}}}}
	for _, id := range gateways {
		f.status.Gateways = append(f.status.Gateways, &api.GatewayStatus{Id: id, Group: "external", Version: "v2", State: "current", Ready: true})
		f.reports = append(f.reports, Report{id, "external", &api.Activity{Connections: map[string]uint32{}}})
	}
	return f
}

func (f *fleet) Config() *config.Config                     { return f.loaded }
func (f *fleet) Status(context.Context) *api.StatusResponse { return f.status }

func (f *fleet) Activity(_ context.Context, request *api.ActivityRequest) (reports []Report) {
	for _, report := range f.reports {
		if f.answer != nil {
			report.Activity = f.answer(request)
		}
		reports = append(reports, report)
	}
	return reports
}

func flowOf(subscription string, messages, bytes float32) *api.Flow {
	return &api.Flow{
		Subscription: subscription, VirtualTopic: "orders", Direction: "produce",
		Messages: []float32{messages, messages, messages}, Bytes: []float32{bytes, bytes, bytes},
	}
}

func eventOf(subscription, event, reason string, age time.Duration) *api.RecentEvent {
	e := &api.RecentEvent{
		Event: event, Reason: reason, Subscription: subscription, Listener: "external/public", Address: "198.51.100.7",
		Count: 1, Last: timestamppb.New(time.Now().Add(-age)),
	}
	if subscription != "" {
		e.Username = subscription + "-app"
	}
	return e
}

func (f *fleet) html(target string) string {
	f.t.Helper()
	page, err := New(f).Page(f.t.Context(), &api.PageRequest{Target: target})
	testbed.Must(f.t, err)
	return string(page.GetBody())
}

var markup = regexp.MustCompile(`(?s)^.*<main>|</main>.*|<[^>]*>`)

// want fails unless the page's text has each phrase, or lacks it if it starts with a minus.
func (f *fleet) want(target string, phrases ...string) {
	f.t.Helper()
	text := strings.Join(strings.Fields(html.UnescapeString(markup.ReplaceAllString(f.html(target), " "))), " ")
	for _, phrase := range phrases {
		if phrase, lacks := strings.CutPrefix(phrase, "-"); strings.Contains(text, phrase) == lacks {
			f.t.Errorf("%s is wrong about %q:\n%s", target, phrase, text)
		}
	}
}

func why(query string) string { return "/why?q=" + url.QueryEscape(query) }
