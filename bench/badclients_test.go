package main

import (
	"strings"
	"testing"
	"time"

	"github.com/headgate/headgate/internal/testbed"
	"github.com/headgate/headgate/internal/testbed/badclients"
)

func TestEveryKindOfBadClientActsInASmallRun(t *testing.T) {
	t.Parallel()
	cluster := testbed.StartFake(t, 1)
	plan := badClientPlan{kinds: badclients.Kinds(sinkTopic, subscription), quiet: 50 * time.Millisecond, length: 6 * time.Second}
	for i := range plan.kinds {
		plan.kinds[i].Clients = 1
	}

	r := measureAmongBadClients(t, newCluster(t, cluster.ListenAddrs()[0]), cluster.Accepted, plan) // It fails unless every kind has acted.

	if churned := int(r.stats[0].Actions.Load()); r.seen < churned || r.amongBadClients.requests == 0 {
		t.Errorf("the broker saw %d connections after %d visits, and the good client made %d requests", r.seen, churned, r.amongBadClients.requests)
	}
}

func TestTheBadClientReportChecksEachTarget(t *testing.T) {
	churners := &badclients.Stats{Kind: badclients.Kind{Name: "churners", Clients: 2, Hosts: 1}}
	churners.Connections.Store(400)
	r := badClientResult{
		alone:           sample{requests: 1000, elapsed: 2 * time.Second, latencies: []time.Duration{time.Millisecond}},
		amongBadClients: sample{requests: 1900, elapsed: 4 * time.Second, latencies: []time.Duration{3 * time.Millisecond}},
		stats:           []*badclients.Stats{churners}, seen: 2, memory: []int{100, 90, 120},
	}
	var out strings.Builder

	testbed.Must(t, reportBadClients(&out, r))

	wantRows(t, out.String(),
		"throughput kept 95.0% at least 90% met",
		"p99 as a multiple 3.00 at most 2 MISSED",
		"bad connections that the broker saw 0.50% (2 of 400) under 1% met",
		"memory's late peak as a multiple 1.20 at most 1.1 MISSED")
}
