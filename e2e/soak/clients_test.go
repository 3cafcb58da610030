//go:build e2e

package soak

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headgate/headgate/internal/testbed"
)

// transactionTimeout outlasts any fault that the test would wait for.
const transactionTimeout = 3 * testbed.Timeout

// A client is one application. A record is written as partition:value.
type client interface {
	Send(topic string, records []string) error
	Poll() ([]string, error)
	begin() error
	end(commit bool) error
}

// A role is an idempotent producer, a transactional one, or a consumer of committed records in a consumer group of its own.
type role struct {
	name, subscription string
	transactional      bool
	consumes           string
}

// A library has a subscription of its own name.
type library struct {
	name string
	// launch starts a process that any number of applications can share.
	launch func(*testing.T, *testbed.Authority) func(role) client
}

var libraries = []library{{"franz-go", launchFranz}, {"java", launchJava}, {"librdkafka", launchLibrdkafka}}

func launchJava(t *testing.T, trusted *testbed.Authority) func(role) client {
	java := testbed.Launch(t, testbed.Java(t, "Client")...)
	return func(r role) client {
		return drive(t, java.Connect(t, testbed.JavaAccess(strings.Join(bootstraps(), ","), trusted, r.subscription)...), r, "lz4")
	}
}

func launchLibrdkafka(t *testing.T, trusted *testbed.Authority) func(role) client {
	python := testbed.Launch(t, testbed.Librdkafka(t)...)
	return func(r role) client {
		return drive(t, python.Connect(t, testbed.LibrdkafkaAccess(strings.Join(bootstraps(), ","), trusted, r.subscription)...), r, "zstd")
	}
}

type drivenClient struct{ *testbed.Application }

// drive leaves requests' timeouts and retries as each library has them.
func drive(t *testing.T, a *testbed.Application, r role, codec string) client {
	t.Helper()
	switch {
	case r.consumes != "":
		protocol := map[string]string{orders: "classic", events: "consumer"}[r.consumes]
		a.MustCall(t, "consumer", r.consumes, "group.id="+r.name, "group.protocol="+protocol, "auto.offset.reset=earliest", "isolation.level=read_committed")
	case r.transactional:
		a.MustCall(t, "producer", "transactional.id="+r.name, fmt.Sprint("transaction.timeout.ms=", transactionTimeout.Milliseconds()))
	default:
		a.MustCall(t, "producer", "enable.idempotence=true", "compression.type="+codec)
	}
	return drivenClient{a}
}

func (c drivenClient) begin() error { return c.Do("begin") }

func (c drivenClient) end(commit bool) error {
	if commit {
		return c.Do("commitTransaction")
	}
	return c.Do("abortTransaction")
}

type franzClient struct{ testbed.Franz }

func launchFranz(t *testing.T, trusted *testbed.Authority) func(role) client {
	return func(r role) client {
		options := []kgo.Opt{
			kgo.SeedBrokers(bootstraps()...), kgo.DialTLSConfig(trusted.TLS()), testbed.As(testbed.ScramSHA512, r.subscription).Option(),
			kgo.RecordPartitioner(kgo.ManualPartitioner()),
			kgo.AlwaysRetryEOF(), // the tap, like a balancer, accepts and closes while its gateway is dead
		}
		switch {
		case r.consumes != "":
			options = append(options, kgo.ConsumeTopics(r.consumes), kgo.ConsumerGroup(r.name), kgo.FetchIsolationLevel(kgo.ReadCommitted()))
		case r.transactional:
			options = append(options, kgo.TransactionalID(r.name), kgo.TransactionTimeout(transactionTimeout))
		}
		opened, err := kgo.NewClient(options...)
		testbed.Must(t, err)
		t.Cleanup(opened.Close)
		return franzClient{testbed.Franz{Client: opened}}
	}
}

func (c franzClient) begin() error { return c.BeginTransaction() }

func (c franzClient) end(commit bool) error {
	ctx, cancel := context.WithTimeout(context.Background(), testbed.Timeout)
	defer cancel()
	return c.EndTransaction(ctx, kgo.TransactionEndTry(commit))
}
