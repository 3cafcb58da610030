package main

import "testing"

func TestValidateUsesNoNetworkUnlessAsked(t *testing.T) {
	s := newShell(t)
	s.run("headgate validate -c examples/minimal.yaml", exitOK, "is valid")
	if n := s.cluster.Accepted(); n != 0 {
		t.Errorf("the cluster took %d connections", n)
	}
}

func TestValidateReadsOnlyTheSecretsOfTheGroupThatItIsGiven(t *testing.T) {
	s := newShell(t)
	s.provideSecrets()
	s.run("rm examples/tls/public.key; headgate validate -c examples/full.yaml", exitFailed, "public.key")
	s.run("headgate validate -c examples/full.yaml --group internal", exitOK, "Listener internal/inside")
	s.run("headgate validate -c examples/full.yaml --group inner", exitFailed, "choose one of: external, internal, sidecar")
}

func TestAWarningGoesToStandardErrorAndIsNoFailure(t *testing.T) {
	s := newShell(t)
	s.edit("username: acme", `username: acme, expires: "2001-01-01T00:00:00Z"`)
	for _, command := range []string{"validate", "render"} {
		s.run("headgate "+command+" -c examples/minimal.yaml >/dev/null", exitOK, "warning: this has passed")
	}
}

func TestConnectFailsOnProblemsThatAffectClients(t *testing.T) {
	const connect = "headgate validate -c examples/minimal.yaml --connect"
	s := newShell(t)
	s.edit("0-3", "0-1")
	s.edit(source, "absent")
	s.run(connect, exitFailed, "broker 2 is outside brokerIds 0-1", `source topic "absent"`)
	s.cluster.Close()
	s.run(connect+" --timeout 2s", exitFailed, "cannot connect", "connection refused")
	s.cluster.Start()
}

func TestValidateNamesWhoIsSuspended(t *testing.T) {
	s := newShell(t)
	s.edit("  acme:", "  acme:\n    suspended: true")
	s.run("headgate validate -c examples/minimal.yaml", exitOK, "Suspended: acme", "nobody")
}

func TestAgainstNeedsNoneOfTheOlderFilesSecrets(t *testing.T) {
	const against = "headgate validate -c examples/minimal.yaml --against "
	s := newShell(t)
	s.run("sed 's/env: ACME_PASSWORD/file: gone/' examples/minimal.yaml | "+against+"/dev/stdin", exitOK, "unless the password is the same")
	s.run(against+"examples/minimal.yaml --group external", exitOK, "nothing", "no listener", "nobody", "no consumer")
	s.run(against+"absent.yaml", exitFailed, "absent.yaml")
	s.run(against+"''", exitUsage, "needs the older file")
}
