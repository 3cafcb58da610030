//go:build e2e

package tls

import (
	"crypto/tls"
	"errors"
	"net"
	"strconv"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headgate/headgate/internal/testbed"
)

func TestATransactionOfFranzGoWithOnlyACertificateWaitsForItsBroker(t *testing.T) {
	t.Parallel()
	const host = "127.0.79.1"
	ca := newAuthority(t, "usual")
	port := testbed.FreePorts(t, 1)
	front := net.JoinHostPort(host, strconv.Itoa(port))
	cluster := testbed.StartKafka(t, testbed.KafkaOptions{Brokers: 1, Front: front})
	cluster.CreateTopic(t, topic, 1, 1)
	s := certified(t, ca.issue(t, named(p256, gatewayNames)), ca.cert, "CN=app")
	s.Cluster = object{"bootstrap": []string{front}}
	proxy := startBalancer(t, host, port, cluster.BehindFront)
	testbed.Run(t, s.Config)

	secure := &tls.Config{RootCAs: ca.pool(), Certificates: []tls.Certificate{ca.issue(t, request{key: p256, subject: "/CN=app"}).parsed(t)}}
	client, err := kgo.NewClient(kgo.SeedBrokers(s.ports.Bootstrap()), kgo.DialTLSConfig(secure), kgo.TransactionalID("writer"))
	testbed.Must(t, err)
	defer client.Close()
	testbed.Must(t, client.Ping(testbed.Context(t)))
	testbed.Must(t, proxy.Close())
	outcome := make(chan error, 1)
	go func() {
		ctx := t.Context()
		outcome <- errors.Join(client.BeginTransaction(), client.ProduceSync(ctx, &kgo.Record{Topic: topic}).FirstErr(), client.EndTransaction(ctx, kgo.TryCommit))
	}()
	select {
	case err := <-outcome:
		t.Fatalf("the transaction ended while its broker was away: %v", err)
	case <-time.After(refusalTime):
	}
	startBalancer(t, host, port, cluster.BehindFront)
	testbed.Must(t, <-outcome)
}
