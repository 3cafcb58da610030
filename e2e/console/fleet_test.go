//go:build e2e

package console_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/admin"
	"github.com/headgate/headgate/internal/testbed"
)

// scenario is a fleet of two groups, in which each subscription fails for a different reason.
type scenario struct {
	t           *testing.T
	fleet       *testbed.Fleet
	document    object
	east, inner *testbed.Member
	public      string
}

func startScenario(t *testing.T) *scenario {
	cluster := testbed.StartFake(t, 1, kfake.SeedTopics(1, "internal.orders.v3", "internal.payroll"))
	public := testbed.NewPorts(t)
	inside := testbed.NewPorts(t)
	subscriptions := object{}
	for name, more := range map[string]object{
		"busy": nil, "forgetful": nil, "guessed": nil, "crowded": nil, "nosy": nil, "faulty": nil,
		"suspended":   {"suspended": true},
		"elsewhere":   {"allowFrom": []string{"198.51.100.0/24"}},
		"misdirected": {"allowFrom": []string{"127.0.0.0/8"}, "listeners": []string{"internal/inside"}},
		"lapsed":      nil,
	} {
		credential := object{"username": name + "-app", "password": testbed.Secret(t, testbed.Password(name+"-app"))}
		if name == "lapsed" {
			credential["expires"] = "2020-01-01T00:00:00Z"
		}
		subscriptions[name] = testbed.With(object{"credentials": []object{credential}, "produce": []string{"orders"}}, more)
	}
	group := func(listener string, ports testbed.Ports) object {
		return object{
			"listeners": object{listener: testbed.With(ports.Listener(), object{"cluster": "main"})},
			"admin":     object{"bind": testbed.Loopback(testbed.FreePorts(t, 1))},
			"security": object{
				"connection":     object{"perSubLimit": 3, "closeDelayMs": 0, "closeJitterMs": 0},
				"authentication": object{"maxRetries": 1, "lockoutPeriod": 600},
			},
		}
	}
	s := &scenario{t: t, document: object{
		"clusters": object{"main": cluster.Settings()},
		"groups":   object{"external": group("public", public), "internal": group("inside", inside)},
		"virtualTopics": object{"orders": object{
			"cluster": "main", "source": "internal.orders.v3", "groups": []string{"external", "internal"},
			"produce": object{"quota": object{"messagesPerSecond": 50}},
		}},
		"subscriptions": subscriptions,
	}}
	s.fleet = testbed.StartFleet(t, s.document, 1)
	s.east = s.fleet.Join("external", "east")
	s.inner = s.fleet.Join("internal", "inner")
	s.public = s.east.At(public.Bootstrap())
	return s
}

// authenticate leaves the connection open and ignores the result, which the test reads from the console.
func (s *scenario) authenticate(username, password string) *testbed.Conn {
	conn := testbed.Connect(s.t, s.public, nil)
	_ = conn.Authenticate(testbed.Credential{Mechanism: testbed.Plain, Username: username, Password: password}, 1)
	return conn
}

func (s *scenario) authenticateAs(subscription string) *testbed.Conn {
	return s.authenticate(subscription+"-app", testbed.Password(subscription+"-app"))
}

// flood produces as fast as it may, until the test ends.
func (s *scenario) flood(subscription string) {
	conn := s.authenticateAs(subscription)
	batch := testbed.Batch(make([][]byte, 5)...)
	request := testbed.ProduceRequest(9, testbed.Topic{Name: "orders"}, 0, batch)
	go func() {
		for conn.Produce(request) == nil {
			continue
		}
	}()
}

const (
	markup           = `<img src=x onerror="document.title='injected'"></samp><script>document.title='injected'</script>`
	mistypedPassword = "hunter2-in-the-wrong-field"
)

func TestOneScreenSaysWhyEachPartnerCannotConnect(t *testing.T) {
	t.Parallel()
	s := startScenario(t)
	s.flood("busy")
	for _, subscription := range []string{"suspended", "elsewhere", "misdirected", "lapsed", "crowded", "crowded", "crowded", "crowded"} {
		s.authenticateAs(subscription)
	}
	for _, username := range []string{"forgetful-app", "guessed-app", "guessed-app", mistypedPassword} {
		s.authenticate(username, "wrong")
	}
	testbed.MustAsk[*kmsg.MetadataResponse](t, s.authenticateAs("nosy"), testbed.MetadataRequest(12, markup))
	testbed.Dig[object](t, s.document, "subscriptions", "faulty")["consume"] = []string{"no-such-topic"}
	s.fleet.Save(s.document)

	b := openBrowser(t)
	origin := "http://" + s.fleet.ControlPlanes[0].Admin
	b.logIn(origin, s.fleet.ControlPlanes[0].Admin)
	b.await(".notice", "Held back until their errors are fixed: faulty")
	b.await(".groups", "external version", "zone-of-east east current", "internal version", "zone-of-inner inner current")
	b.await(".attention", "busy Throttled to its produce quota of 50 records/s")
	b.await(".unidentified", "A username that this listener does not know")
	b.screenshot("fleet")

	for query, says := range map[string][]string{
		"suspended":             {"suspended cannot connect Suspended."},
		"lapsed-app":            {"lapsed cannot connect A credential expired", "Expired 2020-01-01"},
		"misdirected":           {"A client is connecting to external/public, which does not admit it", "the subscription names other listeners"},
		"elsewhere":             {"elsewhere is being refused The address is outside allowFrom.", "from 127.0.0.1"},
		"elsewhere 203.0.113.9": {"elsewhere from 203.0.113.9 cannot connect 203.0.113.9 is outside its allowFrom."},
		"forgetful-app":         {"forgetful is being refused Wrong password.", "as forgetful-app from 127.0.0.1 on external/public at gateway east"},
		"guessed":               {"guessed is being refused Locked for another", "headgate unlock --control-plane", "guessed-app"},
		"crowded":               {"At its perSubLimit of 3 connections", "At its connection limit"},
		"faulty":                {"Held back by an error in its configuration", `no virtual topic "no-such-topic"`},
		"nosy":                  {"Refused a topic that it was not granted", "<script>document.title='injected'</script>"},
		"127.0.0.1":             {"127.0.0.1 is connected, with problems", "forgetful Wrong password", "By misdirected."},
		"198.51.100.7":          {"has not been seen", "By elsewhere."},
		mistypedPassword:        {"No subscription or credential has that name", "A username that this listener does not know"},
		markup:                  {"No subscription or credential has that name"},
	} {
		b.ask(query)
		b.await("main", says...)
		page := b.eval(`document.documentElement.outerHTML`).(string)
		if strings.Contains(page, mistypedPassword) || b.eval(`document.querySelectorAll("img, script").length`) != 1.0 {
			t.Errorf("asked about %q, the page holds what a client wrote:\n%s", query, page)
		}
		if query == "misdirected" || query == "127.0.0.1" {
			b.screenshot(query)
		}
	}

	b.ask("forgetful")
	s.authenticateAs("forgetful")
	b.await("main", "forgetful is connected Connected. No problem was found", "has authenticated from there since")
	b.click(`nav a[href="/subscriptions"]`)
	b.await("table", "suspended Suspended", "busy Throttled", "forgetful Connected 1")
	b.screenshot("subscriptions")
	b.click(`nav a[href="/gateways"]`)
	s.inner.Kill()
	b.await("table", "east zone-of-east current", "inner zone-of-inner silent")
	b.screenshot("gateways")
	b.ask("misdirected")
	b.await("main", "misdirected cannot connect No gateway of internal is ready", "Gateway inner is silent")
	b.wantSelfContained(origin)

	// It would show other groups.
	address, token := admin.FindToken(t.Context(), s.east.Admin())
	request, err := http.NewRequest(http.MethodGet, fmt.Sprintf("http://%s/", address), nil)
	testbed.Must(t, err)
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := http.DefaultClient.Do(request)
	testbed.Must(t, err)
	defer response.Body.Close()
	if response.StatusCode != http.StatusNotFound {
		t.Errorf("a fleet's gateway answers %s for the console", response.Status)
	}
}
