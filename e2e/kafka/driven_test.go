//go:build e2e

package kafka

import (
	"fmt"
	"testing"

	"github.com/headgate/headgate/internal/testbed"
)

// A drivenClient is an application in another language, as a client of these tests.
type drivenClient struct{ *testbed.Application }

func launchJava(t *testing.T) opener {
	t.Helper()
	java := testbed.Launch(t, testbed.Java(t, "Client")...)
	return func(t *testing.T, bootstrap string, r role) client {
		return startRole(t, java.Connect(t, testbed.JavaAccess(bootstrap, cluster.Authority, r.subscription)...), r)
	}
}

// startJava returns an application with no role, for the admin client's commands.
func startJava(t *testing.T, bootstrap, subscription string) *testbed.Application {
	t.Helper()
	return testbed.Launch(t, testbed.Java(t, "Client")...).Connect(t, testbed.JavaAccess(bootstrap, cluster.Authority, subscription)...)
}

func launchLibrdkafka(t *testing.T) opener {
	t.Helper()
	python := testbed.Launch(t, testbed.Librdkafka(t)...)
	return func(t *testing.T, bootstrap string, r role) client {
		settings := append(testbed.LibrdkafkaAccess(bootstrap, cluster.Authority, r.subscription), "reconnect.backoff.max.ms=1000")
		return startRole(t, python.Connect(t, settings...), r)
	}
}

// startRole starts the producer and the consumer of a role. Both libraries know these settings by the same names.
func startRole(t *testing.T, a *testbed.Application, r role) client {
	t.Helper()
	if r.delivery != noProducer {
		settings := map[delivery][]string{
			plain:          {"enable.idempotence=false", "acks=1"},
			idempotent:     {"enable.idempotence=true", "compression.type=lz4"},
			unacknowledged: {"enable.idempotence=false", "acks=0"},
			transactional:  {"transactional.id=" + r.transactionalID},
		}[r.delivery]
		if r.batchBytes > 0 {
			settings = append(settings, fmt.Sprint("batch.size=", r.batchBytes))
		}
		a.MustCall(t, "producer", settings...)
	}
	if r.group != "" {
		a.MustCall(t, "consumer", r.topic, "group.id="+r.group, "group.protocol=classic", "heartbeat.interval.ms=500",
			"enable.auto.commit=false", "auto.offset.reset=earliest", "isolation.level=read_committed")
	}
	return drivenClient{a}
}

func (c drivenClient) send(topic string, records []string) error { return c.Send(topic, records) }
func (c drivenClient) poll() ([]string, error)                   { return c.Poll() }
func (c drivenClient) assignment() ([]string, error)             { return c.Call("assignment") }
func (c drivenClient) commitOffsets() error                      { return c.Do("commitOffsets") }
func (c drivenClient) begin() error                              { return c.Do("begin") }
func (c drivenClient) leave() error                              { return c.Do("leave") }

func (c drivenClient) end(commit bool) error {
	if commit {
		return c.Do("end", "commit")
	}
	return c.Do("end", "abort")
}
