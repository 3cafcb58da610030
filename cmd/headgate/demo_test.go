package main

import (
	"syscall"
	"testing"

	"github.com/headgate/headgate/internal/testbed"
)

func TestTheDemoStaysUpForTheLinesThatItPrintsAndLeavesNothing(t *testing.T) {
	s := newShell(t)
	demo := s.start("exec headgate demo --stay")
	pasted := demo.await(`(?s)kcat -b (\S+) .*?sasl.username=(\S+) -X sasl.password=(\S+) .*until Ctrl-C`)
	sasl := testbed.Credential{Mechanism: testbed.Plain, Username: pasted[2], Password: pasted[3]}
	testbed.RoundTrip(t, testbed.NewClient(t, pasted[1], sasl.Option()), "orders", 1)
	demo.signal(syscall.SIGINT)
	demo.wait(exitOK)
	s.run(`test -z "$(ls -A "$TMPDIR")"`, 0)
}
