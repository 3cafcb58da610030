//go:build e2e

// Package shield shows that under default settings no authenticated client can hurt a broker, a gateway or a neighbour.
package shield

import (
	"context"
	"os"
	"testing"

	"github.com/headgate/headgate/internal/testbed"
	"github.com/headgate/headgate/internal/testbed/hostile"
)

const mebibyte = 1 << 20

// One broker serves all tests. Each has its own gateways, subscriptions and topics.
var cluster *hostile.Cluster

func TestMain(m *testing.M) {
	passed := testbed.Scope(context.Background(), func(t testbed.T) {
		cluster = hostile.StartCluster(t, false)
		if m.Run() != 0 {
			t.Fatalf("some tests failed")
		}
	})
	if !passed {
		os.Exit(1)
	}
}
