package fleet

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/internal/certs"
	"github.com/headgate/headgate/internal/controlplaneconn"
	"github.com/headgate/headgate/internal/testbed"
)

// simulate takes steps such as "start a", "stop a", "kill a" and "wait 5m". It returns those that are then listed, and how.
func simulate(t *testing.T, script string) string {
	ds, now, running := newDepartures(), time.Unix(1_800_000_000, 0), map[string]member{}
	for step := range strings.SplitSeq(script, ", ") {
		now = now.Add(time.Second)
		switch verb, name, _ := strings.Cut(step, " "); verb {
		case "start":
			group, _, _ := strings.Cut(name, "/")
			if group == name {
				group = "external"
			}
			running[name] = member{identity: identity{group, name}, started: now}
			ds.arrive(running[name], now)
		case "reconnect":
			ds.arrive(running[name], now)
		case "stop", "kill":
			ds.leave(running[name], verb == "stop", now)
		case "wait":
			wait, err := time.ParseDuration(name)
			testbed.Must(t, err)
			now = now.Add(wait)
		default:
			t.Fatalf("no such step: %s", step)
		}
	}
	var listed []string
	for _, d := range ds.prune("", now) {
		listed = append(listed, d.id+" "+map[bool]string{true: Gone, false: Silent}[d.gone(now)])
	}
	return strings.Join(listed, ", ")
}

func TestAGatewayIsListedUntilAnotherReplacesIt(t *testing.T) {
	for script, want := range map[string]string{
		"start a, start b, stop a":                                                        "a gone",
		"start a, start b, stop a, wait 2000h":                                            "a gone",
		"start a, start b, kill a":                                                        "a silent",
		"start a, start b, kill a, wait 5m":                                               "a gone",
		"start a, start b, stop a, start a":                                               "",
		"start a, start b, stop a, start c":                                               "",
		"start a, start b, stop a, stop b, start b":                                       "a gone",
		"start a, start b, stop a, stop b, start c":                                       "b gone",
		"start a, start b, stop a, kill b, reconnect b":                                   "a gone",
		"start a, stop a, start internal/b":                                               "a gone",
		"start a, kill a, start b":                                                        "a silent",
		"start a, kill a, start b, wait 5m":                                               "",
		"start a, wait 1h, start b, wait 3m, stop a":                                      "a gone",
		"start a, wait 1h, start b, kill a, wait 5m":                                      "a gone",
		"start a, start b, wait 1h, start c, stop a, stop b":                              "b gone",
		"start a, start b, wait 1h, start c, wait 35s, stop a, start d, wait 35s, stop b": "",
		"start a, start b, wait 1h, start c, start d, stop a, stop b, stop c":             "c gone",
	} {
		if got := simulate(t, script); got != want {
			t.Errorf("%s: got %q, want %q", script, got, want)
		}
	}
}

func TestOnlySoManyDeparturesAreKept(t *testing.T) {
	var starts, stops []string
	for i := range maxDepartures + 10 {
		starts, stops = append(starts, fmt.Sprint("start g", i)), append(stops, fmt.Sprint("kill g", i))
	}
	listed := strings.Split(simulate(t, strings.Join(slices.Concat(starts, stops), ", ")), ", ")
	if len(listed) != maxDepartures || !strings.HasPrefix(listed[0], "g10 ") {
		t.Errorf("%d are kept, from %s on", len(listed), listed[0])
	}
}

func (r *testFleet) forget(caller certs.Identity, request *api.ForgetRequest) (ids []string, code codes.Code) {
	config, err := r.files(caller).ClientTLS()
	testbed.Must(r.t, err)
	conn, err := controlplaneconn.Dial(r.planes[0].address, config)
	testbed.Must(r.t, err)
	defer conn.Close()
	response, err := api.NewFleetServiceClient(conn).Forget(r.t.Context(), request)
	for _, gateway := range response.GetGateways() {
		ids = append(ids, gateway.GetId())
	}
	return ids, status.Code(err)
}

func TestAnOperatorForgetsOnlyGatewaysThatHaveLeft(t *testing.T) {
	r := newTestFleet(t, 1)
	p := r.planes[0]
	r.join("external", "well")
	stopped, died := r.join("external", "stopped"), r.join("external", "died")
	stopped.leave()
	died.Close()
	r.awaitStatus(p, "stopped", func(g *api.GatewayStatus) bool { return g.GetState() == Gone && g.GetDeparture().GetStopped() })
	r.awaitStatus(p, "died", func(g *api.GatewayStatus) bool { return g.GetDeparture() != nil && !g.GetDeparture().GetStopped() })
	for _, step := range []struct {
		caller    certs.Identity
		group, id string
		want      []string
		code      codes.Code
	}{
		{caller: gatewayOf("external"), code: codes.PermissionDenied},
		{caller: alice, id: "well", code: codes.FailedPrecondition},
		{caller: alice, group: "internal", id: "stopped", code: codes.NotFound},
		{caller: alice, want: []string{"stopped"}},
		{caller: alice, id: "died", want: []string{"died"}},
		{caller: alice, id: "died", code: codes.NotFound},
	} {
		if got, code := r.forget(step.caller, &api.ForgetRequest{Group: step.group, Id: step.id}); code != step.code || !slices.Equal(got, step.want) {
			t.Errorf("%+v: got %q, %v", step, got, code)
		}
	}
	if left := p.listGatewaysWithGone(""); len(left) != 1 {
		t.Errorf("%d gateways are left", len(left))
	}
}
