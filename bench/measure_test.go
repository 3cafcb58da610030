package main

import (
	"testing"
	"time"

	"github.com/headgate/headgate/internal/testbed"
)

func TestCasesCarryTheSameBytesPerRequestThroughBothProxies(t *testing.T) {
	t.Parallel()
	chosen, err := parseOptions([]string{
		"-rounds", "2", "-seconds", "0.001", "-cases",
		"^(bulk-fetch/tls/name|control/bulk-produce|floor/one-record-fetch/tls|topics/10/produce/id|latency/one-record-fetch|sign-in/tls/certificate|schema/(from-json|redact-avro)/lz4.*)$",
	})
	testbed.Must(t, err)
	chosen.warmUp, chosen.brokerWarmUp = 0, 0
	if len(chosen.cases) != 8 {
		t.Fatalf("%d cases were chosen", len(chosen.cases))
	}
	kafka := newCluster(t, testbed.StartFake(t, 1).ListenAddrs()[0])

	for _, c := range chosen.cases {
		t.Run(c.name, func(t *testing.T) {
			sum := total(c.run(t, kafka, chosen).rounds)

			gateway, tcpProxy := sum.gateway, sum.tcpProxy
			if gateway.bytes/gateway.requests != tcpProxy.bytes/tcpProxy.requests || gateway.cpu <= 0 || tcpProxy.cpu <= 0 {
				t.Errorf("the gateway's sample is %+v, and tcp_proxy's is %+v", gateway, tcpProxy)
			}
		})
	}
}

func TestAPacedClientMakesUpForAStallAndCountsTheWait(t *testing.T) {
	const stall = 20 * time.Millisecond
	c := &client{}
	c.exchange = func() (int, error) {
		if c.done.requests == 0 {
			time.Sleep(stall)
		}
		return 0, nil
	}
	start := time.Now()

	testbed.Must(t, c.run(start, start.Add(9*time.Millisecond), time.Millisecond))

	if c.done.requests != 10 || c.done.latencies[1] < stall-time.Millisecond {
		t.Errorf("the latencies are %v, want 10 that include the stall", c.done.latencies)
	}
}
