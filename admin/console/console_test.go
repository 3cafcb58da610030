package console

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/headgate/headgate/api"
)

func TestARateIsDrawnAgainstTheQuotaThatItIsClosestTo(t *testing.T) {
	f := newFleet(t, "east")
	f.reports[0].Flows = []*api.Flow{flowOf("acme", 50, 1024)}
	f.want("/", "50 records/s of 100 records/s")
	f.reports[0].Flows = []*api.Flow{flowOf("acme", 50, 8192)}
	f.want("/", "8 KiB/s of 10 KiB/s")
	if !strings.Contains(f.html("/"), `class="fill" y="2" width="80.0"`) {
		t.Error("the bar is not at four fifths")
	}
}

func TestWhereEachGatewayHasTheWholeQuotaTheBusiestIsDrawn(t *testing.T) {
	f := newFleet(t, "east", "west")
	f.reports[0].Flows, f.reports[1].Flows = []*api.Flow{flowOf("acme", 30, 1)}, []*api.Flow{flowOf("acme", 90, 1)}
	f.reports[0].Connections["acme"], f.reports[1].Connections["acme"] = 2, 2
	f.want("/", "90 records/s of 100 records/s At west, the busiest gateway", "In all: 120 records/s", "quotas hold for each gateway")
	f.want(why("acme"), "-At its perSubLimit")

	f.loaded.Written.Groups["external"].Ledger = &api.Ledger{}
	f.want("/", "120 records/s of 100 records/s", "-busiest", "quotas hold for the whole group")
	f.want(why("acme"), "At its perSubLimit of 4 connections")
}

func TestAPlacementsZonesAreShownWithTheirState(t *testing.T) {
	f := newFleet(t, "gw-1", "gw-2")
	f.status.Gateways[0].Zone, f.status.Gateways[1].Zone = "use1-az1", "west"
	f.status.Gateways[0].Zones = []*api.ZoneStatus{
		{Name: "east", State: "serving", Gateways: []*api.PeerStatus{{Id: "gw-1"}}}, {Name: "north", State: "down"}, {Name: "west", State: "drained"},
	}
	f.want("/", "east gw-1 current north down no gateway west drained gw-2 current", "-use1-az1")
	f.want("/gateways", "north down No gateway", "west drained gw-2")
}

func TestATroubleFadesWithTimeOrASignIn(t *testing.T) {
	f := newFleet(t, "east", "west")
	f.reports[0].Events = []*api.RecentEvent{eventOf("globex", signInFailed, "wrong_password", time.Minute)}
	f.want("/", "1 refused lately")
	f.want(why("globex"), "globex is being turned away Wrong password.")

	f.reports[1].Events = []*api.RecentEvent{eventOf("globex", signedIn, "", 2*time.Minute)}
	f.want(why("globex"), "is being turned away")
	f.reports[1].Events = []*api.RecentEvent{eventOf("globex", signedIn, "", time.Second)}
	f.want(why("globex"), "Nothing at the gateways stands in its way", "It has signed in from there since")

	f.reports[0].Events, f.reports[1].Events = []*api.RecentEvent{eventOf("globex", signInFailed, "wrong_password", 10*time.Minute)}, nil
	f.want("/", "0 refused lately", "Wrong password 10 min ago")
}

func TestAStrangerCountsAgainstAPartnerOnlyFromItsOwnAddress(t *testing.T) {
	f := newFleet(t, "east")
	stranger := eventOf("", "client_fault", "not_signed_in", time.Second)
	f.reports[0].Events = []*api.RecentEvent{eventOf("globex", signedIn, "", time.Minute), stranger}
	f.want(why("globex"), "globex is not connected From its address: the client does not sign in")
	stranger.Address = "203.0.113.9"
	f.want(why("globex"), "-From its address", "Unidentified clients", "The client does not sign in")
	f.want(why("globex 203.0.113.9:50312"), "From its address", "Only events from 203.0.113.9 are shown")
}

func TestOnlyAnAllowFromThatNamesAPlaceMakesItsStrangersThePartners(t *testing.T) {
	for network, want := range map[string]string{
		"198.51.100.0/24": "globex is connected, with trouble From its address",
		"0.0.0.0/0":       "globex is connected Nothing stands in its way",
		"198.51.100.1/24": "globex is connected Nothing stands in its way", // a mistake, which admits nobody
	} {
		f := newFleet(t, "east")
		f.loaded.Written.Subscriptions["globex"].AllowFrom = []string{network}
		f.reports[0].Connections["globex"] = 1
		f.reports[0].Events = []*api.RecentEvent{eventOf("", "client_fault", "not_signed_in", time.Second)}
		f.want(why("globex"), want)
	}
}

func TestAFailedHandshakeFromAPartnersAddressIsOnItsPage(t *testing.T) {
	f := newFleet(t, "east")
	failed := eventOf("", "client_fault", "tls_handshake", time.Second)
	failed.Detail = "TLSV1_ALERT_UNKNOWN_CA"
	f.reports[0].Events = []*api.RecentEvent{eventOf("globex", signedIn, "", time.Minute), failed}
	f.want(why("globex"), "globex is not connected From its address: the TLS handshake failed", failed.GetDetail())
}

func TestTheConfigurationAloneCanSayWhy(t *testing.T) {
	f := newFleet(t, "east")
	f.want(why("idle"), "idle cannot connect No listener admits it", "the listener publishes none of its virtual topics")
	f.loaded.Written.Groups["elsewhere"] = &api.Group{}
	f.want(why("idle"), "-cannot connect", "This gateway's group does not admit it")
	f.want(why("acme-old"), "-cannot connect", "A credential expired", "as acme-old")
	f.status.Gateways[0].Version = "v1"
	f.want(why("globex"), "Some gateways of external lack the current configuration")
	f.status.Gateways[0].Ready = false
	f.want(why("globex"), "cannot connect No gateway of external is ready")
	f.status.ControlPlane.Refused, f.status.ControlPlane.Problems = true, []string{"headgate.yaml:3:1: a mistake"}
	f.want(why("globex"), "is not in force", "headgate.yaml:3:1: a mistake")
}

func TestAPartnerThatSignsInAndGetsNoFurtherIsNotToldToCheckItsHandshake(t *testing.T) {
	f := newFleet(t, "east", "west")
	f.reports[0].Events = []*api.RecentEvent{eventOf("globex", signedIn, "", time.Second)}
	f.want(why("globex"), "check that it can reach the brokers' names and ports", "-TLS handshake")
	for _, report := range f.reports {
		report.Gaps = []*api.ClusterGap{{Listener: "external/public", SourcelessTopics: []string{"orders"}, UnroutableBrokers: []int32{7}}}
	}
	f.want(why("globex"), `globex is not connected The cluster shows no source topic "internal.orders.v3".`, "on external/public Broker 7 has no port")
	if times := strings.Count(f.html(why("globex")), "Broker 7"); times != 1 {
		t.Errorf("the broker is named %d times", times)
	}
}

func TestASearchFindsNamesAndNeverRepeatsOneThatDoesNotExist(t *testing.T) {
	f := newFleet(t, "east")
	f.want(why(" globex's 10.0.0.1 "), "globex is not connected", "-Only events from")
	f.want(why("globex"), "Subscription idle has a username of the same spelling")
	f.want(why("ME-O"), "Similar names", "acme", "-globex")
	for _, query := range []string{"hunter2", "hunter2 198.51.100.7"} {
		if f.want(why(query), "No subscription or credential has that name"); strings.Contains(f.html(why(query)), "hunter2") {
			t.Errorf("%q is on its page", query)
		}
	}
}

func TestOthersTextStaysText(t *testing.T) {
	const hostile = "\"><b id=x>\u202e"
	f := newFleet(t, hostile)
	gateway, event, flow := f.status.Gateways[0], eventOf("acme", "refused", hostile, 0), flowOf("acme", 1, 1)
	gateway.Zone, gateway.Release, gateway.Version, gateway.Problems = hostile, hostile, hostile, []string{hostile}
	event.Username, event.Detail, flow.User = hostile, hostile, hostile
	f.reports[0].Activity = &api.Activity{
		Events: []*api.RecentEvent{event}, Flows: []*api.Flow{flow},
		Locks: []*api.UsernameLock{{Subscription: "acme", Username: hostile, Until: timestamppb.Now()}},
	}
	for _, target := range []string{"/", "/gateways", "/subscriptions", why("acme"), why("198.51.100.7")} {
		if page := f.html(target); strings.Contains(page, "<b id=x>") || strings.Contains(page, "\u202e") || !strings.Contains(page, `&lt;b id=x&gt;\u202e`) {
			t.Errorf("%s:\n%s", target, page)
		}
	}
}

func TestACommandToPasteQuotesItsUsername(t *testing.T) {
	for username, want := range map[string]string{"acme-app": "acme-app", "a b": "'a b'", "o'neil;ls": `'o'\''neil;ls'`, "-x": "-- -x"} {
		if got := shellWord(username); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestPagesAreDrawnBeforeAnyConfiguration(t *testing.T) {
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
		activity, names, strangers := &api.Activity{}, request.GetSubscriptions(), 0
		if request.GetOverview() || request.GetNetwork() != "" {
			for range 40 {
				names, next = append(names, name(next%(subscriptions/2))), next+1
			}
		}
		if request.GetOverview() || request.GetDetailed() {
			strangers = 256
		}
		for _, name := range names {
			activity.Flows = append(activity.Flows, flowOf(name, 99, 1))
			activity.Events = append(activity.Events, eventOf(name, "refused", "topic_not_granted", 0))
		}
		for range strangers {
			event := eventOf("", signInFailed, "unknown_username", 0)
			event.Address, next = fmt.Sprintf("2001:db8::%x", next&0xffff), next+1
			activity.Events = append(activity.Events, event)
		}
		return activity
	}
	return f
}

var everyKindOfPage = []string{"/", "/gateways", "/subscriptions?page=2", why("partner-00007"), why("partner"), why("198.51.100.7")}

func TestEveryPageStaysSmallForTenThousandSubscriptionsAndAHundredGateways(t *testing.T) {
	f := large(t, 10_000, 100)
	f.status.Gateways[42].Ready = false
	for _, target := range everyKindOfPage {
		if size := len(f.html(target)); size > 100<<10 {
			t.Errorf("%s has %d bytes", target, size)
		}
	}
	f.want("/", "99 of 100 gateways healthy", "10,000 subscriptions", "gateway-42 not ready")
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
