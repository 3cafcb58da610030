package main

import (
	"strings"
	"testing"
)

const printACLs = "headgate validate -c examples/minimal.yaml -o "

func TestOnlyTheACLsGoToStandardOutput(t *testing.T) {
	s := newShell(t)
	if script := s.run(printACLs+"kafka-acls --connect 2>/dev/null", exitOK); strings.Count(script, "\n") != strings.Count("\n"+script, "\nkafka-acls ") {
		t.Errorf("got:\n%s", script)
	}
	s.run(printACLs+"json --connect 2>&1 >/dev/null", exitOK, "ACLs for User:ANONYMOUS apply to everyone", "Connected to", "is valid")
}

func TestANameReachesKafkaACLsUnchangedOrNotAtAll(t *testing.T) {
	const echo = printACLs + `kafka-acls --kafka-acls "printf '<%s>'"`
	s := newShell(t)
	s.edit("  acme:", "  acme:\n    keepIds: [\"o'neil; $(id)\"]")
	s.run(echo+" | sh -e", exitOK, "<--group><o'neil; $(id)>")
	s.edit("o'neil", `\e[2J`)
	if printed := s.run(echo, exitFailed, "use -o json"); strings.Contains(printed, "printf") || strings.Contains(printed, "\x1b") {
		t.Errorf("got %q", printed)
	}
}

func TestAPrincipalFromATokenMustBeGiven(t *testing.T) {
	s := newShell(t)
	s.edit("  main:", "  main:\n    tls: {}\n    sasl: {mechanism: OAUTHBEARER, oauth: {tokenUrl: 'https://id.test/token', clientId: app, clientSecret: {env: ACME_PASSWORD}}}")
	s.run(printACLs+"kafka-acls", exitFailed, "--principal User:headgate")
	s.run(printACLs+"kafka-acls --principal User:app", exitOK, "--allow-principal User:app ")
	s.run(printACLs+"kafka-acls --principal app", exitUsage, "needs a type and a name")
}

func TestAPrincipalIsGivenForOneCluster(t *testing.T) {
	s := newShell(t)
	s.edit("clusters:", "clusters:\n  other: {bootstrap: ['other.test:9092']}")
	s.edit("    listeners:", "    listeners:\n      second: {cluster: other, bind: '127.0.0.1:2000', ports: {host: 127.0.0.1, first: 2001, brokerIds: 0-3}}")
	s.run(printACLs+"json", exitOK, `"name": "main"`, `"name": "other"`)
	s.run(printACLs+"json --principal User:a", exitFailed, "choose one with --cluster: main, other")
	s.run(printACLs+"json --cluster third", exitFailed, "choose one of: main, other")
	if printed := s.run(printACLs+"json --principal User:a --cluster other", exitOK, `"principal": "User:a"`); strings.Contains(printed, "main") {
		t.Errorf("got:\n%s", printed)
	}
}

func TestTheACLsFlagsAreRefusedWhereTheyWouldDoNothing(t *testing.T) {
	s := newShell(t)
	s.run(printACLs+"yaml", exitUsage, "use text, json or kafka-acls")
	s.run(printACLs+"text --principal User:a", exitUsage, "need -o json")
	s.run(printACLs+"json --kafka-acls x", exitUsage, "needs -o kafka-acls")
	s.run(printACLs+"json --against examples/minimal.yaml", exitUsage, "only text")
}
