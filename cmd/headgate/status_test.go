package main

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/controlplane/diagnosis"
	"github.com/headgate/headgate/controlplane/fleet"
	"github.com/headgate/headgate/internal/testbed"
)

const asAlice = " --control-plane localhost:9645 --cert fleet/operator-alice.pem"

// startFleet runs two control planes of the minimal example and one gateway, with an authenticated client.
func (s *shell) startFleet() (gateway *job, client *testbed.Conn) {
	s.run("headgate certs --control-plane && headgate certs --gateway external", exitOK)
	s.run(s.localize(bootstrapBoth)+" --id dmz-1 --zone east --admin-bind "+testbed.Loopback(testbed.FreePorts(s.t, 1))+" > envoy.yaml", exitOK)
	s.startControlPlane("9645")
	s.startControlPlane("9646")
	return s.join(), s.authenticate("127.0.0.1:9192", "acme", nil)
}

// awaitStatus repeats the command until it prints each text and ends with that code.
func (s *shell) awaitStatus(code int, texts ...string) {
	s.t.Helper()
	s.awaitCommand("headgate status"+asAlice, code, texts...)
}

// awaitCommand is the same for any command line.
func (s *shell) awaitCommand(line string, code int, texts ...string) {
	s.t.Helper()
	testbed.Eventually(s.t, func() error {
		printed := s.run(s.localize(line)+"; echo exit $?", exitOK)
		for _, text := range append(texts, fmt.Sprint("exit ", code)) {
			if !strings.Contains(printed, text) {
				return errors.New(printed)
			}
		}
		return nil
	})
}

func TestTheFleetsCommandsPrintWhatTheManualShows(t *testing.T) {
	t.Parallel()
	s := newFleetShell(t)
	gateway, client := s.startFleet()
	for _, step := range regexp.MustCompile(`(?m)^\$ `).Split(s.localize(blocks(t, "docs/guides/operations.md", "shell-session")[0]), -1)[1:] {
		command, output, _ := strings.Cut(step, "\n")
		if strings.HasPrefix(command, "headgate status") { // The page shows a fleet that has settled.
			s.awaitStatus(exitOK, " current ", " yes ")
		}
		s.replay(command, output)
	}
	client.AwaitClose(t)
	s.awaitCommand("headgate status --cert fleet/operator-alice.pem --control-plane 127.0.0.1:9646 -o json", exitOK, `"state": "current"`, `"zone": "east"`)
	s.run(s.localize("headgate clients --control-plane localhost:9645 --cert fleet/gateway-external.pem"), exitFailed, "headgate certs --operator")
	gateway.signal(syscall.SIGTERM)
	gateway.wait(exitOK)
	s.awaitStatus(exitFailed, "no gateway is connected", " gone ")
	s.run(s.localize("headgate forget dmz-2"+asAlice), exitFailed, `no gateway "dmz-2"`)
	s.run(s.localize("headgate forget dmz-1"+asAlice), exitOK, "Forgot dmz-1 of group external.")
	s.run(s.localize("headgate forget --all"+asAlice), exitOK, "No gateway is gone.")
}

func TestStatusSaysWhatKeepsTheFileFromBeingInForce(t *testing.T) {
	t.Parallel()
	s := newFleetShell(t)
	gateway, client := s.startFleet()
	s.run("headgate certs --operator alice", exitOK)
	s.edit("cluster: main", "cluster: other")
	s.awaitStatus(exitFailed, "cannot be served", "examples/minimal.yaml:", "current")
	s.edit("cluster: other", "cluster: main")

	s.edit("    listeners:", "    admin: {socket: absent/admin.sock}\n    listeners:")
	for _, port := range []string{"9645", "9646"} {
		s.awaitCommand("headgate status --cert fleet/operator-alice.pem --control-plane 127.0.0.1:"+port, exitOK, "dmz-1: admin.socket:")
	}
	s.wantOpen(client)
	s.edit("absent/admin.sock", "admin.sock")
	gateway.await(`listening for admin requests.*examples/admin\.sock`)
	s.run("headgate clients --socket examples/admin.sock", exitOK, "dmz-1")
	s.awaitCommand("headgate status --socket examples/admin.sock", exitOK, "one gateway's own status", "dmz-1", " current ")
	s.run("headgate console --socket examples/admin.sock", exitFailed, "no console of its own")

	trace := s.start(s.localize("exec headgate trace --subscription acme" + asAlice))
	trace.await("tracing on dmz-1")
	s.roundTrip("acme", password)
	trace.await(`dmz-1 .* Produce +\d+ +orders .* ok`)

	gateway.signal(syscall.SIGKILL)
	s.awaitStatus(exitFailed, "dmz-1: silent")
	trace.await("the requests on dmz-1 are missing")
	trace.signal(syscall.SIGINT)
	trace.wait(exitOK)
	s.run(s.localize("headgate kick --username acme"+asAlice), exitFailed, "did not reach every gateway", "dmz-1 of group external")
}

func TestAGatewayThatIsGoneDoesNotFailTheStatus(t *testing.T) {
	testbed.Must(t, checkInForce(&api.StatusResponse{Gateways: []*api.GatewayStatus{{State: fleet.Current}, {State: fleet.Gone}}}))
}

func TestStatusOfARunningGatewayKnowsItsFileAndItsCluster(t *testing.T) {
	t.Parallel()
	s, status := newShell(t), "headgate status -c examples/minimal.yaml"
	s.serve()
	s.edit("consume: [orders]", "consume: [odrers]")
	s.awaitCommand(status, exitFailed, "held back: acme")
	s.edit("consume: [odrers]", "consume: [orders]")
	s.edit("cluster: main", "cluster: other")
	s.run(status, exitFailed, "use --socket or --admin", "examples/minimal.yaml:")
	s.edit("cluster: other", "cluster: main")
	s.cluster.Close()
	s.awaitCommand(status, exitOK, "cannot reach the cluster at")
}

func TestAGatewayWithNoControlPlaneSaysWhatItKnows(t *testing.T) {
	t.Parallel()
	s, address := newFleetShell(t), testbed.Loopback(testbed.FreePorts(t, 1))
	s.run("headgate certs --gateway external && "+s.localize(bootstrapBoth)+" --admin-bind "+address+" > joined.yaml", exitOK)
	s.start("exec headgate run --bootstrap joined.yaml --workers 1")
	s.awaitCommand("headgate status --admin "+address, exitFailed, " unknown ", "no control plane answers it")

	s.run("headgate render -c examples/minimal.yaml --module-by-name > rendered.yaml", exitOK)
	s.start("ENVOY_DYNAMIC_MODULES_SEARCH_PATH=bin exec envoy -c rendered.yaml --concurrency 1 --disable-hot-restart")
	s.awaitCommand("headgate status -c examples/minimal.yaml", exitOK, " static ", " yes ")
}

func TestStatusNamesAGroupWithNoGateway(t *testing.T) {
	t.Parallel()
	s := newFleetShell(t)
	s.makeFleetFiles()
	s.run("headgate certs --operator alice", exitOK)
	s.startControlPlane("9645")
	s.awaitStatus(exitFailed, "warning: group external has no gateway")
}

func TestAGroupIsEmptyIfAllItsGatewaysAreGoneAndItWasAskedAbout(t *testing.T) {
	response := &api.StatusResponse{
		ControlPlane: &api.ControlPlaneStatus{Versions: map[string]string{"served": "1", "left": "2"}},
		Gateways:     []*api.GatewayStatus{{Group: "served", State: fleet.Current}, {Group: "left", State: fleet.Gone}},
	}
	for only, want := range map[string]string{"": "warning: group left has no gateway\n", "served": ""} {
		var out strings.Builder
		warnOfEmptyGroups(&out, response, only)
		if out.String() != want {
			t.Errorf("with --group %q it printed %q, want %q", only, out.String(), want)
		}
	}
}

func TestStatusSaysThatAGatewayIsCutOffByItsRevokedCertificate(t *testing.T) {
	t.Parallel()
	s, address := newFleetShell(t), testbed.Loopback(testbed.FreePorts(t, 1))
	s.run("headgate certs --control-plane && headgate certs --gateway external && headgate certs --operator alice", exitOK)
	s.run(s.localize(bootstrapBoth)+" --id dmz-1 --admin-bind "+address+" > envoy.yaml", exitOK)
	s.startControlPlane("9645")
	s.join()
	s.awaitStatus(exitOK, " current ")

	s.run("headgate certs --revoke fleet/gateway-external.pem", exitOK)
	s.awaitStatus(exitFailed, "dmz-1: the certificate with serial number", "has been revoked", "may still serve clients")
	s.awaitCommand("headgate status --admin "+address, exitFailed, "no control plane answers it", "has been revoked")
}

func TestStatusShowsEachDetailOfAGatewaysDiagnosis(t *testing.T) {
	gateway := &api.GatewayStatus{
		Id: "east", State: fleet.Current, Problems: []string{"its audit log cannot be written"},
		Clusters: []*api.ClusterStatus{{Cluster: "a:9092"}, {Cluster: "b:9092", Reachable: true, Cause: "broker 2 is down"}},
	}
	var out strings.Builder
	showGateways(&out, &api.StatusResponse{Gateways: []*api.GatewayStatus{gateway}})
	details := diagnosis.DiagnoseGateway(gateway).Details
	if len(details) != 3 || !strings.HasSuffix(out.String(), "\n\neast: "+strings.Join(details, "\neast: ")+"\n") {
		t.Errorf("the diagnosis has %q, and status prints:\n%s", details, &out)
	}
}

func TestStatusAndClientsGiveAStandaloneGatewayTheSameName(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	s.serve()
	clients := s.run("headgate clients -c examples/minimal.yaml -o json", exitOK, `/external"`)
	name := regexp.MustCompile(`"gateway": (".+")`).FindStringSubmatch(clients)[1]
	s.awaitCommand("headgate status -c examples/minimal.yaml -o json", exitOK, `"id": `+name)
}
