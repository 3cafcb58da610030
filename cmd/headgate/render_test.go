package main

import (
	"strings"
	"testing"
)

func TestEnvoyAcceptsEveryGroupOfTheFullExampleAndNoSecretIsRendered(t *testing.T) {
	s := newShell(t)
	s.provideSecrets()
	s.run("headgate render -c examples/full.yaml", exitFailed, "choose one with --group")
	s.run("headgate render -c examples/full.yaml --group external", exitOK, "give --zone one of: a, b, c")
	for _, group := range []string{"external", "internal", "sidecar"} {
		render := "HEADGATE_ZONE=euw1-az1 headgate render -c examples/full.yaml --group " + group
		first := s.run(render, exitOK, "headgate/"+group+"/")
		if strings.Contains(first, password) || strings.Contains(first, "-----BEGIN") || strings.Contains(first, "\nadmin:") {
			t.Errorf("a secret or an admin interface is in:\n%s", first)
		}
		if s.run(render, exitOK) != first {
			t.Errorf("rendering %s twice gives two files", group)
		}
		// From another folder, since the file must work by itself.
		s.write("elsewhere/envoy.yaml", first)
		s.run("cd elsewhere && envoy --mode validate -c envoy.yaml", exitOK, "OK")
	}
}

func TestTheRenderedFileServesWithoutTheClientsPasswords(t *testing.T) {
	s := newShell(t)
	s.run("headgate render -c examples/minimal.yaml > envoy.yaml", exitOK)
	s.start("unset ACME_PASSWORD; exec envoy -c envoy.yaml --disable-hot-restart --concurrency 1").await("starting main dispatch loop")
	s.roundTrip("acme", password)
}
