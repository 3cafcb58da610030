package main

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/headgate/headgate/cmd/headgate/internal/credential"
	"github.com/headgate/headgate/internal/testbed"
	"github.com/headgate/headgate/policy"
)

func (s *shell) credential(line string) (made credential.Credential) {
	testbed.Must(s.t, json.Unmarshal([]byte(s.run(line+" -o json", exitOK)), &made))
	return made
}

func TestANewCredentialAuthenticates(t *testing.T) {
	s := newShell(t)
	made := s.credential("unset ACME_PASSWORD; headgate credential partner -c examples/minimal.yaml")
	s.edit("credentials:\n", "credentials:\n      "+strings.ReplaceAll(strings.TrimSpace(made.YAML()), "\n", "\n      ")+"\n")
	s.startGateway()
	s.roundTrip("partner", made.Password)
}

func TestAPasswordFromStandardInputGivesItsVerifierAndIsNotPrinted(t *testing.T) {
	s := newShell(t)
	const command = "headgate credential acme --password-stdin"
	made := s.credential(`printf '%s\r\n' "$ACME_PASSWORD" | ` + command)
	if made.Verifier != policy.NewVerifier("acme", password).String() {
		t.Errorf("got %s", made.Verifier)
	}
	if printed := s.run(`echo "$ACME_PASSWORD" | `+command, exitOK, "YOUR_PASSWORD"); strings.Contains(printed, password) {
		t.Error(printed)
	}
	s.run(command+" </dev/null", exitFailed, "standard input is empty")
}

func TestClientSettingsNeedOneListenerAndTakeAnotherAddress(t *testing.T) {
	s := newShell(t)
	const command = "headgate credential acme -c examples/full.yaml"
	s.run(command, exitFailed, "choose one with --listener: external/b2b, external/public")
	s.run(command+" --listener sidecar/beside", exitFailed, "checks no credential")
	s.run(command+" --listener internal/inside --bootstrap proxy:19192", exitOK, "bootstrap.servers=proxy:19192\nsecurity.protocol=SASL_PLAINTEXT")
}
