package main

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/headgate/headgate/internal/testbed"
)

const asAlice = " --control-plane localhost:9645 --cert fleet/operator-alice.pem"

// startFleet runs two control planes of the minimal example and one gateway, with a client signed in.
func (s *shell) startFleet() (gateway *job, client *testbed.Conn) {
	s.run("headgate certs --control-plane && headgate certs --gateway external", exitOK)
	s.run(s.localize(bootstrapBoth)+" --id dmz-1 --zone east --admin-bind "+testbed.Loopback(testbed.FreePorts(s.t, 1))+" > envoy.yaml", exitOK)
	s.startControlPlane("9645")
	s.startControlPlane("9646")
	return s.join(), s.signIn("127.0.0.1:9192", "acme", nil)
}

// awaitStatus repeats the command until it prints each text and ends with that code.
func (s *shell) awaitStatus(flags string, code int, texts ...string) {
	s.t.Helper()
	s.awaitCommand("headgate status"+asAlice+" "+flags, code, texts...)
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
	for _, step := range regexp.MustCompile(`(?m)^\$ `).Split(s.localize(blocks(t, "docs/operations.md", "shell-session")[0]), -1)[1:] {
		command, output, _ := strings.Cut(step, "\n")
		if strings.HasPrefix(command, "headgate status") { // The page shows a fleet that has settled.
			s.awaitStatus("", exitOK, " current ", " yes ")
		}
		s.replay(command, output)
	}
	client.AwaitClose(t)
	s.awaitCommand("headgate status --cert fleet/operator-alice.pem --control-plane 127.0.0.1:9646 -o json", exitOK, `"state": "current"`, `"zone": "east"`)
	s.run(s.localize("headgate clients --control-plane localhost:9645 --cert fleet/gateway-external.pem"), exitFailed, "headgate certs --operator")
	gateway.signal(syscall.SIGTERM)
	gateway.wait(exitOK)
	s.awaitStatus("", exitFailed, "no gateway is connected")
}

func TestStatusSaysWhatKeepsTheFileFromBeingInForce(t *testing.T) {
	t.Parallel()
	s := newFleetShell(t)
	gateway, client := s.startFleet()
	s.run("headgate certs --operator alice", exitOK)
	s.edit("cluster: main", "cluster: other")
	s.awaitStatus("", exitFailed, "cannot be served", "examples/minimal.yaml:", "current")
	s.edit("cluster: other", "cluster: main")

	s.edit("    listeners:", "    admin: {socket: absent/admin.sock}\n    listeners:")
	for _, port := range []string{"9645", "9646"} {
		s.awaitCommand("headgate status --cert fleet/operator-alice.pem --control-plane 127.0.0.1:"+port, exitOK, "dmz-1: admin.socket:")
	}
	s.wantOpen(client)
	s.edit("absent/admin.sock", "admin.sock")
	gateway.await(`serving the operator.*examples/admin\.sock`)
	s.run("headgate clients --socket examples/admin.sock", exitOK, "dmz-1")

	gateway.signal(syscall.SIGKILL)
	s.awaitStatus("", exitFailed, "dmz-1: silent")
	s.run(s.localize("headgate kick --username acme"+asAlice), exitFailed, "did not reach every gateway", "dmz-1 of group external")
}
