package main

import (
	"strings"
	"testing"
)

func TestATraceThroughAFleetConnectsOnceAndEndsWhenItsOperatorIsRevoked(t *testing.T) {
	t.Parallel()
	s := newFleetShell(t)
	s.makeFleetFiles()
	s.run("headgate certs --operator alice && headgate certs --operator bob", exitOK)
	controlPlane := s.startControlPlane("9645")
	s.join()
	s.awaitStatus(exitOK, " current ", " yes ")

	trace := s.start(s.localize("exec headgate trace --subscription acme --control-plane localhost:9645 --cert fleet/operator-bob.pem"))
	trace.await("tracing on")
	s.roundTrip("acme", password)
	trace.await(`Produce +\d+ +orders`)
	if connections := strings.Count(controlPlane.printed(), "headgate://operator/bob serial="); connections != 1 {
		t.Errorf("the trace connected %d times, want once:\n%s", connections, controlPlane.printed())
	}

	s.run("headgate certs --revoke fleet/operator-bob.pem", exitOK)
	trace.wait(exitFailed)
}
