//go:build e2e

package tls

import (
	"fmt"
	"io"
	"net"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/headgate/headgate/internal/testbed"
)

// balancer passes connections to a broker. Once closed it takes no more, and keeps those that it has.
type balancer struct {
	net.Listener

	accepted atomic.Int32
}

func startBalancer(t *testing.T, host string, port int, broker string) *balancer {
	listener, err := net.Listen("tcp", net.JoinHostPort(host, strconv.Itoa(port)))
	testbed.Must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	b := &balancer{Listener: listener}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			b.accepted.Add(1)
			go relay(client, broker)
		}
	}()
	return b
}

func relay(client net.Conn, broker string) {
	defer client.Close()
	server, err := net.Dial("tcp", broker)
	if err != nil {
		return
	}
	go func() {
		defer server.Close()
		_, _ = io.Copy(server, client)
	}()
	_, _ = io.Copy(client, server)
}

func TestNewClientsFollowABrokersNameToAnotherAddress(t *testing.T) {
	t.Parallel()
	const name, first, second, third = "moving.kafka.test", "127.0.78.1", "127.0.78.2", "127.0.78.3"
	point := func(addresses ...string) {
		lines := slices.Clone(hosts)
		for _, address := range addresses {
			lines = append(lines, address+" "+name)
		}
		network.SetHosts(lines)
	}
	port := testbed.FreePorts(t, 1)
	front := net.JoinHostPort(name, strconv.Itoa(port))
	cluster := testbed.StartKafka(t, testbed.KafkaOptions{Brokers: 1, Front: front})
	cluster.CreateTopic(t, topic, 1, 1)
	point(first)
	old := startBalancer(t, first, port, cluster.BehindFront)
	s := plan(t, object{"bootstrap": []string{front}})
	testbed.Run(t, s.Config)
	testbed.Must(t, s.write(t, testbed.Timeout, acme.Option()))

	t.Log("the name moves, while the old address still works")
	moved := startBalancer(t, second, port, cluster.BehindFront)
	point(second, third)
	testbed.Eventually(t, func() error {
		time.Sleep(time.Second)
		before := old.accepted.Load()
		testbed.Must(t, s.write(t, testbed.Timeout, acme.Option()))
		if more := old.accepted.Load() - before; more > 0 {
			return fmt.Errorf("the old address has had %d more connections", more)
		}
		return nil
	})

	t.Log("the address in use stops taking connections, and stays one of the name's")
	startBalancer(t, third, port, cluster.BehindFront)
	testbed.Must(t, moved.Close())
	testbed.Must(t, s.write(t, testbed.Timeout, acme.Option()))
	testbed.Must(t, testbed.Ready(s.admin))
}
