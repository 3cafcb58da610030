package console

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/controlplane/config"
	"github.com/headgate/headgate/policy"
)

// healthyFleet has two gateways, globex connected, and no subscription with a problem.
func healthyFleet(t *testing.T) *fleet {
	f := newFleet(t, "east", "west")
	for _, name := range []string{"acme", "idle", "paused"} {
		delete(f.loaded.Written.Subscriptions, name)
	}
	f.connect(0, "globex", usualAddress)
	f.want("/", "Every gateway is healthy", "2 of 2 gateways healthy")
	f.wantState("globex", "fine", "Connected")
	return f
}

// wantState checks a subscription's own page, and that every other page agrees with it.
func (f *fleet) wantState(name, level, headline string) {
	f.t.Helper()
	if got := f.agreedStates(f.t)[name]; got != (shownState{level, headline}) {
		f.t.Errorf("%s is %v, want %s %q", name, got, level, headline)
	}
}

func TestAGatewayThatIsGoneIsNamedWithTheCommandThatForgetsIt(t *testing.T) {
	f := healthyFleet(t)
	f.flags = []string{"--control-plane", "cp.example:9645", "--cert", OperatorCertificate}
	f.lose(1, "gone")
	const forget = "headgate forget --control-plane cp.example:9645 --cert OPERATOR.pem --group external west Put your certificate in place of OPERATOR.pem"
	f.want("/", "1 of 2 gateways healthy", "Gateway west is gone", forget, "affects 2 of the subscriptions")
	f.want("/gateways", "west no zone gone", forget)
	f.wantState("globex", "warn", "Gateway west is gone")
}

func TestAGatewayThatGivesItsStatusAndNoActivityIsSilentEverywhere(t *testing.T) {
	f := healthyFleet(t)
	f.reports[1].Activity = nil
	f.wantState("globex", "warn", "Gateway west is silent")
	f.want("/gateways", "1 of 2 healthy", "did not answer: west")
}

func TestAnUnreachableClusterIsNeverGreen(t *testing.T) {
	f := healthyFleet(t)
	f.cutOffFromKafka(1)
	f.wantState("globex", "warn", "Cluster main cannot be reached from some gateways of external")
	f.cutOffFromKafka(0)
	f.record(0, "globex", "broker_fault", "broker", time.Minute)
	f.wantState("globex", "bad", "Cluster main cannot be reached")
	f.want("/", "0 of 2 gateways healthy", "Cluster main cannot be reached connection refused", "east cluster unreachable")

	for _, gateway := range f.status.Gateways {
		gateway.Clusters[0].Reachable = true
	}
	f.wantState("globex", "warn", "Some brokers of cluster main cannot be reached")
	for _, gateway := range f.status.Gateways {
		gateway.Clusters[0].Cause = ""
	}
	f.wantState("globex", "fine", "Connected")
}

func TestAListenerThatNoClientCanUseIsNeverGreen(t *testing.T) {
	f := healthyFleet(t)
	f.loaded.Groups[0].Listeners[0].Policy.Unusable = "clients refuse its certificate"
	f.wantState("globex", "bad", "No client can use listener external/public, since clients refuse its certificate")
}

func TestAPartnerIsThrottledForAsLongAsItWaits(t *testing.T) {
	f := healthyFleet(t)
	flow := flowOf("initech", 100, 1)
	flow.Throttled, f.reports[1].Flows = true, []*api.Flow{flow}
	f.wantState("initech", "warn", "Throttled to its produce quota of 100 records/s")

	f.record(0, "globex", "throttled", policy.IdleFetches.String(), time.Minute)
	f.wantState("globex", "fine", "Connected")
	f.reports[0].BudgetWaits = []*api.BudgetWait{{Subscription: "globex", Reason: policy.IdleFetches.String()}}
	f.wantState("globex", "warn", "Throttled for fetches that get no records")
	f.want("/", "2 throttled")
}

func TestAnOldFailureIsGivenAsTheLastAttempt(t *testing.T) {
	f := healthyFleet(t)
	f.want(why("initech"), "DNS")
	failure := f.record(0, "initech", authenticationFailed, "wrong_password", time.Minute)
	f.wantState("initech", "bad", "Wrong password")
	f.want(why("initech"), "initech is being refused")
	failure.Last = timestamppb.New(f.now.Add(-6 * time.Minute))
	f.wantState("initech", "idle", "Last attempt failed 6 min ago: wrong password")
	f.want(why("initech"), "-DNS")
	f.record(1, "initech", authenticated, "", time.Minute)
	f.wantState("initech", "idle", "Not connected")
	f.want(why("initech"), "check that it can reach the brokers' names and ports", "authenticated from there since", "-DNS")
}

func TestALockShowsAtTheAddressesOfItsUsername(t *testing.T) {
	f := healthyFleet(t)
	f.flags = []string{"-c", "/etc/my gateway.yaml", "--group", "external"}
	f.record(0, "globex", authenticationFailed, "wrong_password", 2*time.Minute).Address = "203.0.113.5"
	f.record(0, "globex", authenticationFailed, "locked", time.Second).Address = "203.0.113.5"
	f.connect(1, "globex", "192.0.2.1").Username = "globex's 10.0.0.1"
	f.lock(0, "globex", "globex-app")
	f.wantState("globex", "bad", "Locked for another 10 min")
	for _, query := range []string{"203.0.113.5", "203.0.113.0/24", usualAddress, "globex " + usualAddress} {
		f.want(why(query), "Locked for another 10 min.", "headgate unlock -c '/etc/my gateway.yaml' --group external globex-app", "-has ended")
	}
	f.want(why("192.0.2.1"), "192.0.2.1 is connected Connected.", "globex Locked for another")
}

func TestALocksCauseIsTheHeadlineUntilItIsCorrected(t *testing.T) {
	f := newFleet(t, "east")
	for name, reason := range map[string]string{"initech": "address_not_allowed", "paused": "suspended"} {
		f.record(0, name, authenticationFailed, reason, 8*time.Minute).Address = "203.0.113.5"
		f.record(0, name, authenticationFailed, "locked", time.Second).Address = "203.0.113.5"
		f.lock(0, name, name+"-app")
		f.want(why(name), "Locked for another", "Correct that first", "-has the wrong password")
	}
	f.wantState("initech", "bad", "The address is outside allowFrom")
	f.wantState("paused", "bad", "Suspended")

	admitted := f.loaded.Groups[0].Listeners[0].Policy.Subscriptions
	f.loaded.Written.Subscriptions["initech"].AllowFrom = nil
	f.loaded.Written.Subscriptions["paused"].Suspended, admitted["paused"] = false, admitted["initech"]
	for _, name := range []string{"initech", "paused"} {
		f.wantState(name, "bad", "Locked for another 10 min")
		f.want(why(name), "That has been corrected", "-has the wrong password")
	}
}

func TestAnOldFailureElsewhereIsNotTakenForALocksCause(t *testing.T) {
	f := healthyFleet(t)
	f.record(0, "initech", authenticationFailed, "address_not_allowed", 48*time.Hour).Address = "203.0.113.5"
	f.record(0, "initech", authenticationFailed, "wrong_password", time.Minute)
	f.lock(0, "initech", "initech-app")
	f.want(why("203.0.113.5"), "has the wrong password", "-Correct that first")
}

func TestASuspensionRaisesNoAlarm(t *testing.T) {
	f := healthyFleet(t)
	f.loaded.Written.Subscriptions["initech"].Suspended = true
	f.wantState("initech", "bad", "Suspended")
	f.want("/", "nothing is wrong apart from 1 suspended subscription")
}

func TestOneHostsRecoveryDoesNotHideAnothersFailure(t *testing.T) {
	f := healthyFleet(t)
	f.record(0, "globex", authenticationFailed, "wrong_password", 3*time.Minute).Address = "203.0.113.5"
	f.record(0, "globex", authenticationFailed, "wrong_password", 2*time.Minute)
	f.record(1, "globex", authenticated, "", time.Minute)
	f.wantState("globex", "bad", "Wrong password")
	f.want(why("globex "+usualAddress), "globex from 198.51.100.7 is connected Connected.")
	f.want(why("globex 203.0.113.5"), "globex from 203.0.113.5 is being refused")
}

func TestAMissingSourceAndAnExpiredCredentialAreOnTheOverview(t *testing.T) {
	f := healthyFleet(t)
	f.loaded.Written.Subscriptions["initech"].Credentials[0].Expires = timestamppb.New(f.now.Add(-time.Minute))
	f.wantState("initech", "bad", "A credential expired 60 s ago")
	for _, report := range f.reports {
		report.Gaps = []*api.ClusterGap{{Listener: listener, SourcelessTopics: []string{"orders"}, UnroutableBrokers: []int32{7}}}
	}
	f.wantState("globex", "bad", `The cluster shows no source topic "internal.orders.v3"`)
	if times := strings.Count(f.html(why("globex")), "Broker 7 has no port"); times != 1 {
		t.Errorf("the broker is named %d times", times)
	}
}

func TestWhatIsAboutToExpireIsOnTheOverview(t *testing.T) {
	f := healthyFleet(t)
	soon := timestamppb.New(f.now.Add(72 * time.Hour))
	f.status.Gateways[0].Expiries = []*api.Expiry{{Kind: "gateway_certificate", Name: "the certificate of gateway east", Expires: soon}}
	f.want("/", "The certificate of gateway east expires in 3 days", "-Every gateway is healthy")
	f.loaded.Written.Subscriptions["globex"].Credentials[0].Expires = soon
	f.wantState("globex", "warn", "A credential expires in 3 days")
}

func TestAnAddressIsDiagnosedByItsOwnConnections(t *testing.T) {
	f := healthyFleet(t)
	client := f.connect(1, "globex", "2001:db8::7")
	client.ClientId, client.Library = "billing-7", "librdkafka 2.3.0"
	f.want(why("globex 203.0.113.5"), "globex from 203.0.113.5 is not connected", "0 connections", "From all addresses: globex Connected")
	f.want(why("[2001:db8::7]"), "2001:db8::7 is connected", "billing-7 librdkafka 2.3.0")
	f.want(why("globex"), "billing-7 librdkafka 2.3.0")
	f.want(why("SRC=203.0.113.5"), "203.0.113.5 has not been seen")
	f.want(why("initech 203.0.113.5"), "cannot connect 203.0.113.5 is outside its allowFrom")
}

func TestRefusedTopicsStayApartAndEndWithTheirGrant(t *testing.T) {
	f := healthyFleet(t)
	refuse := func(request, topic string) {
		e := f.record(0, "globex", "refused", "topic_not_granted", time.Second)
		e.Topic, e.Detail = topic, fmt.Sprintf("%s for %q", request, topic)
	}
	refuse("Metadata", "payroll")
	refuse("Metadata", "logs.web")
	refuse("Produce", "orders")
	f.want(why("globex"), "not granted payroll", "not granted logs.web", "not granted orders", "-granted now")

	grants := f.loaded.Groups[0].Listeners[0].Policy.Subscriptions["globex"]
	grants.Produce = []string{"payroll", "logs.*"}
	f.wantState("globex", "warn", "Refused a topic that it was not granted") // it may still only consume orders
	grants.Produce = append(grants.Produce, "orders")
	f.wantState("globex", "fine", "Connected")
}

func TestABrokersRefusalNamesTheMissingACL(t *testing.T) {
	f := healthyFleet(t)
	f.record(0, "globex", "refused", "broker_acl", time.Second).Detail = `Fetch: the gateway's Kafka user needs Read on topic "internal.orders.v3"`
	f.wantState("globex", "bad", "The broker refused the gateway's own user")
	f.want("/", `needs Read on topic "internal.orders.v3"`)
}

func TestUnidentifiedClientsAreShownWithThePartnerWhoseAddressTheyHave(t *testing.T) {
	f := newFleet(t, "east")
	f.record(0, "globex", authenticated, "", time.Minute)
	failure := f.record(0, "", "client_fault", "tls_handshake", time.Second)
	failure.Detail = "TLSV1_ALERT_UNKNOWN_CA"
	for _, name := range []string{"globex", "initech"} {
		f.want(why(name), name+" is not connected Not connected. From its address: the TLS handshake failed", failure.GetDetail())
	}
	success := f.record(0, "globex", authenticated, "", 0)
	f.want(why("globex"), "-From its address")
	f.want(why(usualAddress), "The TLS handshake failed.") // as on the overview, since it may be another client's
	success.Last, failure.Address = timestamppb.New(f.now.Add(-time.Minute)), "203.0.113.9"
	f.loaded.Written.Subscriptions["globex"].AllowFrom = []string{"0.0.0.0/0"}
	f.want(why("globex"), "-From its address", "They named no known credential The TLS handshake failed")
	f.want(why("globex 203.0.113.9:50312"), "From its address")
}

func TestEveryTruncatedListLinksToItsRest(t *testing.T) {
	f := healthyFleet(t)
	for i := range maxFindings + 10 {
		f.record(0, "globex", "refused", "topic_not_granted", time.Second).Topic = fmt.Sprint("topic-", i)
	}
	for target, link := range map[string]string{"/": `<a href="/why?q=globex&amp;all">and 37 more</a>`, why("globex"): `<a href="/why?q=globex&amp;all">and 10 more</a>`} {
		if !strings.Contains(f.html(target), link) {
			t.Errorf("%s lacks %s", target, link)
		}
	}
	f.want("/why?q=globex&all", "topic-39", "-10 more")
}

func TestAnUnreachableClusterNamesTheGatewaysOfEveryGroup(t *testing.T) {
	f := healthyFleet(t)
	inside := &config.Listener{ClusterName: "main", Policy: &api.Policy{Listener: "internal/inside"}}
	f.loaded.Groups = append(f.loaded.Groups, &config.Group{Name: "internal", Listeners: []*config.Listener{inside}})
	west := f.status.Gateways[1]
	west.Group, f.reports[1].Group = "internal", "internal"
	west.Clusters[0].Listeners = []string{"internal/inside"}
	f.cutOffFromKafka(0)
	f.cutOffFromKafka(1)
	f.want("/", "Cluster main cannot be reached", "at gateway east, west")
}

func TestTheHeadlineCountsEverySubscriptionInTheListBelowIt(t *testing.T) {
	f := newFleet(t, "east")
	f.want("/", "2 subscriptions need attention, and 1 is suspended")
	if listed := f.subscriptionsOn(t, "/"); len(listed) != 3 {
		t.Errorf("the overview lists %v", listed)
	}
}

func TestAnExpiringCredentialIsOnTheOverviewOnce(t *testing.T) {
	const title = "A credential expires in 3 days"
	f := healthyFleet(t)
	f.loaded.Written.Subscriptions["globex"].Credentials[0].Expires = timestamppb.New(f.now.Add(72 * time.Hour))
	if times := strings.Count(f.html("/"), title); times != 1 {
		t.Errorf("it is shown %d times", times)
	}
	// These push it out of the subscription's own findings, so the list of expiries must show it.
	for i := range overviewFindingsEach {
		f.record(0, "globex", "refused", "topic_not_granted", time.Second).Topic = fmt.Sprint("topic-", i)
	}
	f.want("/", "Expiring or expired globex "+title)
}
