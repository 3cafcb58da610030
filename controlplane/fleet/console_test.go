package fleet

import (
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/filter"
	"github.com/headgate/headgate/internal/controlplaneconn"
	"github.com/headgate/headgate/internal/testbed"
)

func TestTheConsoleAddsUpAllGateways(t *testing.T) {
	r := newTestFleet(t, 1)
	for _, id := range []string{"dmz-1", "dmz-2"} {
		m := r.join("external", id)
		m.takeSlot()
		m.listener.Accept().Report(filter.Event{
			Kind: filter.AuthenticationFailed, Reason: "wrong_password", Client: netip.MustParseAddrPort("198.51.100.7:50312"),
			Credential: m.listener.Catalog().Policy.Credential("acme"),
		})
	}
	page, err := r.planes[0].Console()(t.Context(), &api.PageRequest{Target: "/why?q=acme"})
	testbed.Must(t, err)
	text := string(page.GetBody())
	for _, phrase := range []string{"2 connections", "Wrong password", "2×", "dmz-1", "dmz-2"} {
		if !strings.Contains(text, phrase) {
			t.Errorf("the page lacks %q", phrase)
		}
	}
	if strings.Contains(text, "-secret") || strings.Contains(text, "hg1.") || strings.Contains(text, r.dir) {
		t.Error("the page has a secret, a verifier or a secret's path")
	}
}

func TestAFleetsGatewayCannotAskForTheConsole(t *testing.T) {
	r := newTestFleet(t, 1)
	config, err := r.files(gatewayOf("external")).ClientTLS()
	testbed.Must(t, err)
	conn, err := controlplaneconn.Dial(r.planes[0].address, config)
	testbed.Must(t, err)
	defer conn.Close()
	_, err = api.NewLineServiceClient(conn).Page(t.Context(), &api.PageRequest{Target: "/why?q=staff"})
	testbed.WantError(t, err, "only on its control planes")
	_, err = api.NewLineServiceClient(conn).Standing(t.Context(), &api.ConfigStatusRequest{})
	testbed.WantError(t, err, "only on its control planes")
}

func TestTheMetricsCountGatewaysByStateAndAreInTheManual(t *testing.T) {
	r := newTestFleet(t, 1)
	r.join("external", "dmz-1") // which has no Envoy
	scrape := httptest.NewRecorder()
	r.planes[0].Metrics().ServeHTTP(scrape, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	for _, line := range []string{
		`headgate_gateways{group="external",state="behind"} 1`, `headgate_gateways{group="internal",state="behind"} 0`,
		"headgate_config_refused 0", "headgate_held_back_subscriptions 0",
	} {
		if !strings.Contains(scrape.Body.String(), line+"\n") {
			t.Errorf("there is no %s", line)
		}
	}
	manual, err := os.ReadFile("../../docs/guides/monitoring.md")
	testbed.Must(t, err)
	for _, family := range regexp.MustCompile(`# TYPE (headgate_\w+) (\w+)`).FindAllStringSubmatch(scrape.Body.String(), -1) {
		if !strings.Contains(string(manual), "| `"+family[1]+"` | "+family[2]+" |") {
			t.Errorf("docs/guides/monitoring.md lacks %s", family[1])
		}
	}
}
