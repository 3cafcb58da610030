//go:build e2e

package ledger

import (
	"testing"

	"github.com/headgate/headgate/internal/testbed"
)

func TestGatewaysThatStartWhileTheLedgerIsDownKeepToTheirFairShare(t *testing.T) {
	t.Parallel()
	valkey := startServer(t, testbed.ValkeyServer)
	valkey.Kill()
	s := startScenario(t, 0, valkey, "acme")
	s.gateways = []*testbed.Member{s.JoinBare(group, "first"), s.JoinBare(group, "second")}
	for _, g := range s.gateways {
		g.AwaitServing()
	}
	s.awaitOutput("without its ledger it keeps to 1/2 of each limit", 2, "status")
	for range perSubLimit / 2 {
		s.mustConnect(1, "acme")
	}
	if _, err := s.connect(1, as("acme")); err == nil {
		t.Error("one of two gateways serves more than half of perSubLimit")
	}
}
