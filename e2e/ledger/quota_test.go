//go:build e2e

package ledger

import (
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/headgate/headgate/filter/ledgerproto"
	"github.com/headgate/headgate/internal/testbed"
)

// adjusting is how long shares usually take to follow a change in demand.
const adjusting = 3 * time.Second

func TestAQuotaAppliesAcrossThreeGatewaysThroughLedgerOutages(t *testing.T) {
	t.Parallel()
	valkey := startServer(t, testbed.ValkeyServer)
	s := startScenario(t, 3, valkey, "even", "skewed", "readers")
	even := s.offer("even", 2.0/3, 2.0/3, 2.0/3)
	skewed := s.offer("skewed", 1.8, 0.1, 0.1)
	readers := s.read("readers")
	time.Sleep(adjusting)

	sinceReaders := readers.measure()
	var measuring sync.WaitGroup
	measuring.Go(func() { even.wantTotal("with the ledger", 1) })
	if each := skewed.wantTotal("with the ledger", 1); each[1]+each[2] < 0.18 {
		t.Errorf("the lightly loaded gateways get %.3f, and offer 0.1 each", each[1:])
	}
	measuring.Wait()

	sinceEven := even.measure()
	valkey.Kill()
	s.awaitOutput("without its ledger it keeps to 1/3 of each limit", 3, "status")
	time.Sleep(ledgerproto.GrantTimeout)
	skewed.wantTotal("without the ledger", 1.0/3+0.2)
	s.awaitSharing(valkey.StartAgain)
	time.Sleep(adjusting)
	_, sum := sinceEven("from the kill until after the restart")
	wantWithinATenth(t, "through a kill and a restart", sum, 1)
	skewed.wantTotal("after the restart", 1)
	_, sum = sinceReaders("through it all")
	wantWithinATenth(t, "consumers", sum, 1)

	testbed.Must(t, syscall.Kill(valkey.PID(), syscall.SIGSTOP))
	even.wantTotal("with the ledger frozen", 1)
}

func TestAKilledGatewaysConnectionSlotsAndQuotaSharesExpire(t *testing.T) {
	t.Parallel()
	s := startScenario(t, 2, startServer(t, testbed.ValkeyServer), "acme", "globex")
	load := s.offer("acme", 2, 2)
	for range perSubLimit {
		s.mustConnect(1, "globex")
	}
	s.wantRefusal(0, "globex")

	s.gateways[1].Kill()
	killed := time.Now()
	s.awaitConnectionSlot(0, "globex")
	t.Logf("its connection slots were free after %v", time.Since(killed).Round(ledgerproto.Interval))
	time.Sleep(adjusting)
	load.wantTotal("with one gateway left", 1)
}

func TestALedgerIsAddedChangedAndRemovedUnderOpenConnections(t *testing.T) {
	t.Parallel()
	s := startScenario(t, 2, nil, "acme")
	load := s.offer("acme", 2, 2)
	s.awaitOutput("Its limits apply to each gateway separately", 1, "status")

	for _, program := range []string{testbed.ValkeyServer, testbed.RedisServer} {
		ledger := startServer(t, program)
		s.group()["ledger"] = ledger.Settings
		s.awaitSharing(func() { s.Save(s.document) })
		s.awaitOutput("through the ledger at "+ledger.Address, 1, "status")
		time.Sleep(adjusting)
		load.wantTotal("on "+program, 1)
	}

	delete(s.group(), "ledger")
	s.Save(s.document)
	s.awaitOutput("Its limits apply to each gateway separately", 1, "status")
	s.awaitOutput(" current ", 2, "status")
	time.Sleep(time.Second)
	load.wantTotal("with no ledger", 2)
}
