package main

import (
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/headgate/headgate/internal/testbed"
)

// serve runs the minimal example until the test ends, with one client authenticated.
func (s *shell) serve() {
	j := s.start("exec headgate run -c examples/minimal.yaml --workers 1")
	j.await("is ready")
	s.t.Cleanup(func() {
		j.signal(syscall.SIGTERM)
		j.wait(exitOK)
	})
	conn := testbed.Connect(s.t, s.localize("127.0.0.1:9192"), nil)
	testbed.Must(s.t, conn.Authenticate(testbed.Credential{Mechanism: testbed.Plain, Username: "acme", Password: password}, 1))
}

func TestTheOperatorsCommandsPrintWhatTheManualShowsWithNoSettings(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	s.run("headgate clients -c examples/minimal.yaml", exitFailed, "no gateway answers", "Is it running?")
	s.serve()
	s.run("unset ACME_PASSWORD; headgate clients -c examples/minimal.yaml --username nobody -o json", exitOK, `"clients": []`)
	for _, block := range blocks(t, "docs/guides/operations.md", "console") {
		for _, step := range regexp.MustCompile(`(?m)^\$ `).Split(block, -1)[1:] {
			command, output, _ := strings.Cut(step, "\n")
			s.replay(command, output)
		}
	}
	s.run("headgate unlock acne -c examples/minimal.yaml", exitFailed, `no credential has the username "acne"`)
}

func TestTheManualsSettings(t *testing.T) {
	t.Parallel()
	s, address := newShell(t), testbed.Loopback(testbed.FreePorts(t, 1))
	settings := strings.NewReplacer("\n", "\n    ", "127.0.0.1:9644", address).Replace(blocks(t, "docs/guides/operations.md", "yaml")[0])
	s.edit("listeners:", settings+"listeners:")
	s.write("examples/secrets/admin-token", "\ufeffcorrect-horse\r\n")
	s.serve()
	s.run("headgate clients -c examples/minimal.yaml", exitOK, "acme")
	s.run("headgate clients --socket examples/admin.sock", exitOK, "acme")
	s.run("headgate clients --admin "+address, exitOK, "acme")
	s.run("headgate topology --admin "+address, exitFailed, "has no placement")
	s.run("headgate console --admin "+address, exitOK, address+"/\n")
	s.run("headgate kick --username acme --admin "+address, exitFailed, "--token-file")
	s.run("headgate kick --username acme --token-file examples/secrets/admin-token --admin "+address, exitOK, "Kicked:")
	s.run("HEADGATE_ADMIN_TOKEN=correct-horse headgate kick --username nobody --admin "+address, exitOK, "No connection matches.")
}

func TestAWrongOperatorsCommandLineReachesNoGateway(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	for line, says := range map[string]string{
		"clients":                                    "say where the gateway is",
		"clients -c x --socket y":                    "say where the gateway is",
		"clients --admin http://x":                   "takes a host:port",
		"clients --socket x --group g":               "add -c FILE",
		"clients -c x --token-file y":                "goes with --admin",
		"clients -c x -o xml":                        "use text or json",
		"clients -c x --address nowhere":             "is not an address",
		"kick -c x":                                  "say which clients",
		"kick -c x acme":                             "--subscription, --username or --address",
		"kick -c x --subscription acme --address ''": "--address is empty",
		"kick --username a --control-plane x:1 --cert y --group ''": "--group is empty",
		"clients --control-plane x:1":                               "headgate certs --operator",
		"clients --socket x --cert y":                               "go with --control-plane",
		"status":                                                    "--control-plane",
		"status --control-plane x --cert y":                         "takes a host:port",
		"status -c x --admin y:1":                                   "say where the gateway is",
		"topology --socket x --admin y:1":                           "say where the gateway is",
		"drain --admin x:1":                                         "only on the gateway's own host",
		"drain --control-plane x:1 --cert y":                        "only on the gateway's own host",
		"forget west -c x":                                          "only a fleet's control planes",
		"forget --control-plane x:1 --cert y":                       "or --all",
		"forget '' --control-plane x:1 --cert y":                    "or --all",
		"trace -c x":                                                "say which clients to trace",
		"unlock -c x":                                               "give one username",
	} {
		s.run("headgate "+line, exitUsage, says)
	}
}

func TestATableQuotesWhatATerminalWouldActOn(t *testing.T) {
	var out strings.Builder
	showTable(&out, [][]string{{"a\tb\x1b[2J", "é"}})
	if out.String() != `"a\tb\x1b[2J"  é`+"\n" {
		t.Errorf("got %q", out.String())
	}
}

func TestClientsSaysThatASubscriptionDoesNotExist(t *testing.T) {
	t.Parallel()
	const command = "headgate clients -c examples/minimal.yaml --subscription "
	s := newShell(t)
	s.serve()
	s.run(command+"acne", exitOK, `no gateway serves the subscription "acne"`)
	s.run(command+"acne -o json", exitOK, `"subscriptionNotServed": true`)
	if printed := s.run(command+"acme; "+command+"acme -o json", exitOK); strings.Contains(printed, "no gateway") || strings.Contains(printed, "NotServed") {
		t.Errorf("got:\n%s", printed)
	}
}
