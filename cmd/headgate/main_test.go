package main

import (
	"strings"
	"testing"
)

func TestAWrongCommandLineExitsWith2AndPointsToTheHelp(t *testing.T) {
	s := newShell(t)
	for line, says := range map[string]string{
		"valdate":                                 "Did you mean this?\n\tvalidate",
		"validate":                                `"config" not set`,
		"validate examples/minimal.yaml":          "give the file with -c",
		"validate -c x --timeout 0s":              "--timeout must be",
		"run -c x --workers -1":                   "--workers",
		"run -c x --envoy-log-level loud":         "use one of trace, debug",
		"render -c x --module a --module-by-name": "module-by-name",
		"drain --socket x --timeout 0s":           "--timeout must be",
		"drain --socket x --group a":              "add -c FILE",
		"validate -c a -c b":                      "--config is given 2 times",
		"run -c a --config=b":                     "--config is given 2 times",
		"kick -c a --username b --username c":     "--username is given 2 times",
		"credential":                              "give one username",
		"credential a -o xml":                     "use text or json",
		"credential a --listener external/public": "add -c FILE",
		"credential a --bootstrap nowhere":        "takes a host:port",
		"certs":                                   "[name config control-plane gateway operator revoke]",
		"certs --name a --listener x":             "add -c FILE",
	} {
		s.run("headgate "+line, exitUsage, says, "--help`")
	}
}

func TestEveryCommandReportsAnErrorAsAnEditorExpects(t *testing.T) {
	s := newShell(t)
	s.edit("bind:", "bnid:")
	for _, command := range []string{"validate", "render", "run", "certs", "credential acme"} {
		printed := s.run("headgate "+command+" -c examples/minimal.yaml 2>&1 >stdout", exitFailed)
		if !strings.HasPrefix(printed, "examples/minimal.yaml:13:9: ") || strings.Count(printed, "\n") != 1 || s.read("stdout") != "" {
			t.Errorf("%s printed:\n%s%s", command, printed, s.read("stdout"))
		}
		s.run("headgate "+command+" -c absent.yaml", exitFailed, "absent.yaml: no such file")
	}
}

func TestOutputThatCannotBeWrittenIsAFailure(t *testing.T) {
	s := newShell(t)
	for _, command := range []string{"validate", "render", "credential acme"} {
		s.run("headgate "+command+" -c examples/minimal.yaml >/dev/full", exitFailed, "no space left")
	}
}
