package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headgate/headgate/admin"
	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/filter/trace"
	"github.com/headgate/headgate/internal/testbed"
)

func (o *adminFixture) trace(flags ...string) *testbed.Process {
	process := testbed.Start(o.t, "a trace", append([]string{testbed.CLI(o.t), "trace"}, flags...)...)
	process.AwaitLog("tracing on")
	return process
}

func awaitLines(t *testing.T, process *testbed.Process, patterns ...string) {
	t.Helper()
	testbed.Eventually(t, func() error { return matchAll(process.Log(), patterns) })
}

func TestTracesFollowRequestsAndShowNoRecordOrSecret(t *testing.T) {
	t.Parallel()
	o := newAdminFixture(t, startCluster(t, 1).Settings())
	testbed.Run(t, o.Config)
	early := authenticate(t, o.ports.Broker(0), nil)
	text := o.trace("--socket", o.socket, "--subscription", "acme")
	lines := o.trace("--admin", o.address, "--address", "127.0.0.9", "-o", "json")
	nobody := o.trace("--socket", o.socket, "--subscription", "acne")

	testbed.Must(t, produce(early, 0, []byte("confidential")))
	awaitLines(t, text, `^TIME +GATEWAY +ADDRESS +CLIENT ID +API`, `127\.0\.0\.1:\d+ .* Produce +\d+ +orders +[\d.]+ms +ok$`)

	late := testbed.Host("127.0.0.9").Connect(t, o.ports.Broker(0), nil)
	testbed.Must(t, late.Authenticate(acme, 1))
	testbed.Must(t, produce(late, 0, []byte("confidential")))
	awaitLines(t, lines, `^\{.*"outcome":"signed_in".*\}$`, `^\{.*"subscription":"acme".*"api":"Produce".*"topics":\["orders"\].*"outcome":"ok","duration":"[\d.]+s"\}$`)

	for _, process := range []*testbed.Process{text, lines, nobody} {
		process.Stop()
		if log := process.Log(); strings.Contains(log, "confidential") || strings.Contains(log, acme.Password) || !strings.Contains(log, "dropped: 0") {
			t.Errorf("a trace printed:\n%s", log)
		}
	}
	awaitLines(t, nobody, `no gateway serves the subscription "acne"`, "requests shown: 0,")
	if strings.Contains(lines.Log(), "127.0.0.1:") {
		t.Errorf("the trace of one address shows another:\n%s", lines.Log())
	}
	named := testbed.NewClient(t, o.ports.Bootstrap(), acme.Option(), kgo.ClientID("bill\x1bing"), kgo.SoftwareNameAndVersion("shop", "1.2"))
	testbed.Must(t, named.Ping(t.Context()))
	o.command(`"bill\\x1bing" +shop.1\.2$`, "clients")
	o.command("Kicked", "kick", "--subscription", "acme")
	audit := o.awaitAudit(`"command":"kick"`, `"query","command":"trace","operator":"generated token".*"address":"127\.0\.0\.9"`)
	if count := strings.Count(audit, `"command":"trace"`); count != 3 {
		t.Errorf("3 traces have %d lines in the audit log:\n%s", count, audit)
	}
}

func TestTracesAreBoundedAndEndWhenNobodyPolls(t *testing.T) {
	t.Parallel()
	o := newAdminFixture(t, startCluster(t, 1).Settings())
	testbed.Run(t, o.Config)
	conn := authenticate(t, o.ports.Broker(0), nil)
	gateway := admin.OverSocket(o.socket)
	poll := func(id int) (*api.TraceResponse, error) {
		return gateway.Trace(t.Context(), &api.TraceRequest{Id: fmt.Sprint(id), Selector: &api.ClientSelector{Subscription: "acme"}})
	}
	_, err := admin.OverTCP(o.address, "").Trace(t.Context(), &api.TraceRequest{})
	testbed.WantError(t, err, "needs the token")

	// On a slow machine, a trace may end between two polls.
	testbed.Eventually(t, func() error {
		_, err := poll(0)
		testbed.Must(t, err)
		for range trace.MaxBuffered + 10 {
			testbed.Must(t, produce(conn, 0, []byte("x")))
		}
		response, err := poll(0)
		testbed.Must(t, err)
		if len(response.GetRequests()) != trace.MaxBuffered || response.GetDropped() == 0 {
			return fmt.Errorf("%d requests, and %d dropped", len(response.GetRequests()), response.GetDropped())
		}
		return nil
	})

	for id := range trace.MaxTraces {
		_, err := poll(id)
		testbed.Must(t, err)
	}
	_, err = poll(trace.MaxTraces)
	testbed.WantError(t, err, "stop one of them")
	testbed.Eventually(t, func() error {
		_, err := poll(trace.MaxTraces)
		return err
	})
}
