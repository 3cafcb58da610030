//go:build e2e

package console_test

import (
	"fmt"
	"time"

	"github.com/headgate/headgate/internal/testbed"
)

func (s *system) runCommand(args ...string) string {
	s.t.Helper()
	printed, err := s.fleet.RunCommand(s.controlPlane(), args...)
	testbed.Must(s.t, err)
	return printed
}

// wantGateway checks the list of gateways and the overview, on which it leaves the browser.
func (s *system) wantGateway(id, level, state, healthy string) {
	s.t.Helper()
	for _, path := range []string{"/gateways", "/"} {
		s.visit(path)
		s.await(fmt.Sprintf(`[data-gateway=%q][data-level=%q]`, id, level), state)
	}
	s.await("#gateways-healthy", healthy+" gateways healthy")
}

func stoppedGateway(s *system) {
	s.subscribe("bystander", nil)
	s.save()
	s.wantGateway("west", "fine", "current", "2 of 2")
	s.west.Stop()
	s.wantGateway("west", "bad", "gone", "1 of 2")
	s.await(`.verdict[data-level="bad"]`, "Gateway west is gone")
	s.await("code.command", "headgate forget")
	s.runCommand("clients") // a gateway that is gone fails no command

	successor := s.fleet.Join("external", "west-2")
	s.wantGateway("west-2", "fine", "current", "2 of 2")
	s.wantNone("main", "gone")

	// As in a rolling update, the next one starts before this one stops. It counts only if it is 30 s younger.
	time.Sleep(time.Until(s.joined.Add(30 * time.Second)))
	s.west = s.fleet.Join("external", "west-3")
	s.east.Stop()
	s.wantGateway("west-3", "fine", "current", "2 of 2")
	s.wantNone("main", "gone")
	s.east = successor

	extra := s.fleet.Join("external", "extra")
	extra.Stop()
	s.wantGateway("extra", "bad", "gone", "2 of 3")
	s.runCommand("forget", "extra")
	s.await(`.verdict[data-level="fine"]`, "Every gateway is healthy")
	s.await("#gateways-healthy", "2 of 2")
}

func stoppedKafka(s *system) {
	s.subscribe("waiting", nil)
	s.save()
	s.wantGateway(s.east.ID, "fine", "current", "2 of 2")
	s.kafka.KillBroker(1)
	stopped := time.Now()
	const unreachable = "Cluster main cannot be reached"
	s.await(`.verdict[data-level="bad"]`, unreachable)
	s.t.Logf("the open page said so after %v", time.Since(stopped))
	s.wantGateway(s.east.ID, "bad", "cluster unreachable", "0 of 2")
	for _, path := range []string{"/why?q=waiting", "/subscriptions"} {
		s.visit(path)
		s.await(stateOf("waiting", "bad")+" .headline", unreachable)
	}
}

// refusedCredential restarts the control plane, which then has a new token.
func refusedCredential(s *system) {
	s.visit("/")
	s.controlPlane().Stop()
	s.await("#stale:not([hidden])", "out of date")
	s.controlPlane().StartAgain()
	s.await("#stale:not([hidden])", "no longer accepts this browser's credential")
	s.wantNone("#stale", "does not answer")
}
