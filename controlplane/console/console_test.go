package console

import (
	"fmt"
	"strings"
	"testing"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/headgate/headgate/api"
)

func TestARateIsShownAgainstTheQuotaThatItIsClosestTo(t *testing.T) {
	f := newFleet(t, "east")
	f.reports[0].Flows = []*api.Flow{flowOf("acme", 50, 1024)}
	f.want("/", "50 records/s of 100 records/s")
	f.reports[0].Flows = []*api.Flow{flowOf("acme", 50, 8192)}
	f.want("/", "8 KiB/s of 10 KiB/s")
	if !strings.Contains(f.html("/"), `class="fill" y="2" width="80.0"`) {
		t.Error("the bar is not at four fifths")
	}
}

func TestWhereEachGatewayHasTheWholeQuotaTheBusiestIsShown(t *testing.T) {
	f := newFleet(t, "east", "west")
	f.reports[0].Flows, f.reports[1].Flows = []*api.Flow{flowOf("acme", 30, 1)}, []*api.Flow{flowOf("acme", 90, 1)}
	f.reports[0].Connections["acme"], f.reports[1].Connections["acme"] = 2, 2
	f.want("/", "90 records/s of 100 records/s At west, the busiest gateway", "In all: 120 records/s", "quotas apply to each gateway")
	f.want(why("acme"), "-At its perSubLimit")

	f.loaded.Written.Groups["external"].Ledger = &api.Ledger{}
	f.want("/", "120 records/s of 100 records/s", "-busiest", "quotas apply to the whole group")
	f.want(why("acme"), "At its perSubLimit of 4 connections")
}

func TestAPlacementsZonesAreShownWithTheirState(t *testing.T) {
	f := newFleet(t, "gw-1", "gw-2")
	f.status.Gateways[0].Zone, f.status.Gateways[1].Zone = "use1-az1", "west"
	f.status.Gateways[0].Zones = []*api.ZoneStatus{
		{Name: "east", State: "serving", Gateways: []*api.PeerStatus{{Id: "gw-1"}}}, {Name: "north", State: "down"}, {Name: "west", State: "drained"},
	}
	f.want("/", "east gw-1 current north down no gateway west drained gw-2 current", "-use1-az1")
	f.want("/gateways", "north down No gateway", "gw-2 west drained")
}

func TestTheConfigurationAloneCanSayWhy(t *testing.T) {
	f := newFleet(t, "east")
	f.want(why("idle"), "idle cannot connect No listener admits it", "the listener publishes none of its virtual topics")
	f.loaded.Written.Groups["elsewhere"] = &api.Group{}
	f.want(why("idle"), "-cannot connect", "This gateway's group does not admit it")
	f.want(why("acme-old"), "-cannot connect", "A credential expired", "as acme-old")
	f.status.Gateways[0].State = "behind"
	f.want(why("globex"), "Gateway east lacks the current configuration")
	f.status.Gateways[0].Ready = false
	f.want(why("globex"), "cannot connect No gateway of external is ready")
	f.status.ControlPlane.Refused, f.status.ControlPlane.Problems = true, []string{"headgate.yaml:3:1: an error"}
	f.want(why("globex"), "is not in force", "headgate.yaml:3:1: an error")
}

func TestASearchFindsNamesAndNeverRepeatsOneThatDoesNotExist(t *testing.T) {
	f := newFleet(t, "east")
	f.want(why(" globex's 10.0.0.1 "), "globex is not connected", "-From all addresses")
	f.want(why("globex"), "Subscription idle has a username of the same spelling")
	f.want(why("ME-O"), "Similar names", "acme", "-globex")
	for _, query := range []string{"hunter2", "hunter2 198.51.100.7"} {
		f.want(why(query), "No subscription or credential has that name")
		if strings.Contains(f.html(why(query)), "hunter2") {
			t.Errorf("%q is on its page", query)
		}
	}
}

func TestTextFromClientsAndGatewaysIsEscaped(t *testing.T) {
	const hostile = "\"><b id=x>\u202e"
	f := newFleet(t, hostile)
	gateway, event, flow := f.status.Gateways[0], f.event("acme", "refused", hostile, 0), flowOf("acme", 1, 1)
	gateway.Zone, gateway.Release, gateway.Version, gateway.Problems = hostile, hostile, hostile, []string{hostile}
	event.Username, event.Detail, event.Topic, event.ClientId, event.Library, flow.User = hostile, hostile, hostile, hostile, hostile, hostile
	gateway.CertificateSerial, gateway.Clusters[0].Cause, gateway.Expiries = hostile, hostile, []*api.Expiry{{Name: hostile}}
	f.reports[0].Activity = &api.Activity{
		Events: []*api.RecentEvent{event}, Flows: []*api.Flow{flow},
		Connected: []*api.ConnectedClient{{Subscription: "acme", Address: usualAddress, Username: hostile, ClientId: hostile, Library: hostile, Count: 1}},
		Locks:     []*api.UsernameLock{{Subscription: "acme", Username: hostile, Until: timestamppb.Now()}},
	}
	for _, target := range []string{"/", "/gateways", "/subscriptions", why("acme"), why("198.51.100.7")} {
		if page := f.html(target); strings.Contains(page, "<b id=x>") || strings.Contains(page, "\u202e") || !strings.Contains(page, `&lt;b id=x&gt;\u202e`) {
			t.Errorf("%s:\n%s", target, page)
		}
	}
}

func TestPagesAreRenderedBeforeAnyConfiguration(t *testing.T) {
	f := newFleet(t)
	f.loaded = nil
	f.want("/", "0 of 0 gateways healthy")
	f.want("/subscriptions?page=7", "The configuration has none")
	f.want(why("acme"), "No subscription")
}

// large has gateways that each answer as fully as a real one can.
func large(t testing.TB, subscriptions, gateways int) *fleet {
	ids := make([]string, gateways)
	for i := range ids {
		ids[i] = fmt.Sprint("gateway-", i)
	}
	f := newFleet(t, ids...)
	name, listener := func(i int) string { return fmt.Sprintf("partner-%05d", i) }, f.loaded.Groups[0].Listeners[0].Policy
	for i := range subscriptions - len(f.loaded.Written.GetSubscriptions()) {
		f.loaded.Written.Subscriptions[name(i)] = &api.Subscription{Credentials: []*api.Credential{{Username: name(i) + "-app"}}, Produce: []string{"orders"}}
		listener.Subscriptions[name(i)] = listener.GetSubscriptions()["acme"]
	}
	next := 0
	f.answer = func(request *api.ActivityRequest) *api.Activity {
		activity, names := &api.Activity{}, request.GetSubscriptions()
		if request.GetOverview() || request.GetNetwork() != "" && len(names) == 0 {
			for range 40 {
				names, next = append(names, name(next%(subscriptions/2))), next+1
			}
		}
		if request.GetOverview() {
			activity.Troubled = names
		}
		for _, name := range names {
			activity.Flows = append(activity.Flows, flowOf(name, 99, 1))
			activity.Events = append(activity.Events, f.event(name, "refused", "topic_not_granted", 0))
		}
		for range 256 {
			event := f.event("", authenticationFailed, "unknown_username", 0)
			event.Address, next = fmt.Sprintf("2001:db8::%x", next&0xffff), next+1
			activity.Events = append(activity.Events, event)
		}
		return activity
	}
	return f
}

var everyKindOfPage = []string{"/", "/gateways", "/subscriptions?page=2", filterLink("trouble"), why("partner-00007"), why("partner"), why("198.51.100.7")}

func TestEveryPageStaysSmallForTenThousandSubscriptionsAndAHundredGateways(t *testing.T) {
	f := large(t, 10_000, 100)
	f.status.Gateways[42].Ready = false
	for i := range 10 {
		f.lose(i, "gone")
	}
	for _, target := range everyKindOfPage {
		if size := len(f.html(target)); size > 100<<10 {
			t.Errorf("%s has %d bytes", target, size)
		}
	}
	f.want("/", "89 of 100 gateways healthy", "10 gateways of external are gone", "were not examined", "10,000 subscriptions", "gateway-42 not ready")
	f.want(filterLink("trouble"), "1 to 50 of 10,000")
	f.want("/subscriptions?page=9999", "9,951 to 10,000 of 10,000", "previous", "-next")
}

func BenchmarkPages(b *testing.B) {
	for _, scale := range []int{1, 10} {
		console := New(large(b, 1000*scale, 10*scale))
		for _, target := range everyKindOfPage {
			b.Run(fmt.Sprint(1000*scale, target), func(b *testing.B) {
				for b.Loop() {
					if _, err := console.Page(b.Context(), &api.PageRequest{Target: target}); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
