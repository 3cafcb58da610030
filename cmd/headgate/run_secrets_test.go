package main

import (
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/headgate/headgate/internal/testbed"
)

func TestAClustersPasswordChangesUnderAClientAndIsNeverLogged(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	guarded := testbed.StartFake(t, brokers, kfake.SeedTopics(brokers, source), kfake.EnableSASL(),
		kfake.Superuser(testbed.Plain, "blue", "blue-secret"), kfake.Superuser(testbed.Plain, "green", "green-secret"))
	s.write("examples/kafka-password", "blue-secret")
	s.edit(s.cluster.ListenAddrs()[0]+"]", guarded.ListenAddrs()[0]+"]\n    sasl: {mechanism: PLAIN, username: blue, password: {file: kafka-password}}")
	gateway, _ := s.startGateway()
	conn := s.authenticate("127.0.0.1:9192", "acme", nil)
	s.wantOpen(conn)

	s.write("examples/kafka-password", "green-secret")
	gateway.await("cannot reach or authenticate to the cluster")
	s.roundTrip("acme", password)
	s.edit("username: blue", "username: green")
	gateway.await("(?s)cannot reach or authenticate.*reached the cluster")
	s.wantOpen(conn)
	s.wantOpen(s.authenticate("127.0.0.1:9192", "acme", nil))
	if printed := gateway.printed(); strings.Contains(printed, "-secret") {
		t.Errorf("the log has a password:\n%s", printed)
	}
}

func TestARemovedListenerEndsItsIdleConnections(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	s.startGateway()
	conn := s.authenticate("127.0.0.1:9192", "acme", nil)
	s.wantOpen(conn)
	s.edit("      public:", "      renamed:")
	conn.AwaitClose(t)
	s.wantOpen(s.authenticate("127.0.0.1:9192", "acme", nil))
}
