//go:build e2e

// Package kafka tests whole gateways against a real three-broker Kafka, with clients in three languages.
package kafka

import (
	"context"
	"os"
	"testing"

	"github.com/headgate/headgate/internal/testbed"
)

const brokers = 3

// One cluster serves all tests, one after another. Each has its own gateway, topics and subscriptions.
var (
	cluster *testbed.Kafka
	// hidden is published by no gateway.
	hidden = testbed.Topic{Name: "payroll"}
)

func TestMain(m *testing.M) {
	passed := testbed.Scope(context.Background(), func(t testbed.T) {
		cluster = testbed.StartKafka(t, testbed.KafkaOptions{Brokers: brokers, Properties: []string{principalMapping}})
		hidden.ID = cluster.CreateTopic(t, hidden.Name, 1, 1)
		if m.Run() != 0 {
			t.Fatalf("some tests failed")
		}
	})
	if !passed {
		os.Exit(1)
	}
}
