//go:build e2e

// Package zones tests a group over three zones, each with a real broker and two gateways on machines of their own.
package zones

import (
	"context"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/headgate/headgate/internal/testbed"
)

var soak = flag.Bool("soak", false, "try every fault, by kill and by dropped packets")

const (
	holdDown, moveBack, brokerSilence = 4 * time.Second, 2 * time.Second, 3 * time.Second

	domain, namesPort, hostsPort = "kafka.test", 9443, 9192
	user                         = "acme"
)

// Broker 1 is in the first zone, and so on.
var zones = []string{"a", "b", "c"}

// One rig serves all tests. Those that disturb it run one after another, and each restores it.
var (
	network   *testbed.Network
	cluster   *testbed.Kafka
	fleet     *testbed.Fleet
	gateways  = map[string][]*gateway{} // by zone
	authority *testbed.Authority
	// served is the control planes' file.
	served testbed.Object
	// The programs run applications of Java's client and of librdkafka.
	java, librdkafka testbed.Program
)

type gateway struct {
	*testbed.Member
	*testbed.Machine
}

func TestMain(m *testing.M) {
	passed := testbed.Scope(context.Background(), func(t testbed.T) {
		testbed.Isolate(t)
		startRig(t)
		if m.Run() != 0 {
			t.Fatalf("some tests failed")
		}
	})
	if !passed {
		os.Exit(1)
	}
}

func startRig(t testbed.T) {
	network = testbed.NewNetwork(t, zones, 3)
	authority = testbed.NewAuthority(t)
	options := testbed.KafkaOptions{Brokers: len(zones)}
	var names []string
	for _, zone := range zones {
		options.Machines = append(options.Machines, brokerMachine(zone))
		for _, machine := range network.Machines[zone][1:] {
			names = append(names, fmt.Sprintf("%s %s.%s bootstrap.%[2]s.%[3]s b1.%[2]s.%[3]s b2.%[2]s.%[3]s b3.%[2]s.%[3]s", machine.IP, zone, domain))
		}
	}
	network.SetHosts(names)
	cluster = testbed.StartKafka(t, options)
	cluster.CreateTopicWith(t, "orders", 3, 3, map[string]*string{"min.insync.replicas": new("2")})
	cluster.CreateTopicWith(t, "demanding", 1, 3, map[string]*string{"min.insync.replicas": new("3")})
	cluster.CreateTopic(t, "clicks", 3, 1)
	cluster.CreateTopic(t, "racked", 1, 3)

	served = document(t, servedGroup(t), "orders", "racked", "clicks", "demanding")
	fleet = testbed.StartFleetAt(t, testbed.Hub, served, 2)
	for _, zone := range zones {
		for i, machine := range network.Machines[zone][1:] {
			gateways[zone] = append(gateways[zone], &gateway{fleet.JoinOn(machine, "external", fmt.Sprint(zone, i+1)), machine})
		}
	}
	java = testbed.Launch(t, testbed.Java(t, "Client")...)
	librdkafka = testbed.Launch(t, testbed.Librdkafka(t)...)
	awaitHealthy(t)
}

func brokerMachine(zone string) *testbed.Machine { return network.Machines[zone][0] }

func brokerOf(zone string) int32 { return int32(slices.Index(zones, zone) + 1) }

// gatewaysOutside lists the gateways of all other zones.
func gatewaysOutside(lost string) (all []*gateway) {
	for _, zone := range zones {
		if zone != lost {
			all = append(all, gateways[zone]...)
		}
	}
	return all
}

func allGateways() []*gateway { return gatewaysOutside("") }

// servedGroup lists no gateways, so all come from the control planes. One listener names a zone, and one a gateway.
func servedGroup(t testbed.T) testbed.Object {
	var names []string
	for _, zone := range zones {
		names = append(names, "*."+zone+"."+domain)
		for _, machine := range network.Machines[zone][1:] {
			names = append(names, machine.IP)
		}
	}
	tls := authority.Settings(names...)
	return testbed.Object{
		"placement": placement(func(string) []string { return nil }),
		"listeners": testbed.Object{
			"names": testbed.Object{
				"cluster": "main", "bind": fmt.Sprint("0.0.0.0:", namesPort), "tls": tls,
				"sni": testbed.Object{"brokers": fmt.Sprintf("b{id}.{zone}.%s:%d", domain, namesPort)},
			},
			"hosts": testbed.Object{
				"cluster": "main", "bind": fmt.Sprint("0.0.0.0:", hostsPort), "tls": tls,
				"ports": testbed.Object{"host": "{gateway}", "first": hostsPort + 1, "brokerIds": "1-3"},
			},
		},
		// Nothing listens there, so all that the tests show holds with the ledger down.
		"ledger": testbed.Object{"valkey": []string{testbed.Hub + ":6379"}, "password": testbed.Secret(t, "unused")},
		// All clients come from one address, and come back at once after each fault.
		"security": testbed.Object{"connection": testbed.Object{"closeDelayMs": 0, "closeJitterMs": 0}},
	}
}

func placement(gatewaysOf func(zone string) []string) testbed.Object {
	byName := testbed.Object{}
	for _, zone := range zones {
		settings := testbed.Object{"location": "/test/" + zone, "racks": []string{testbed.Rack(zone)}}
		if hosts := gatewaysOf(zone); hosts != nil {
			settings["gateways"] = hosts
		}
		byName[zone] = settings
	}
	return testbed.Object{
		"zones": byName, "holdDownMs": holdDown.Milliseconds(), "moveBackMs": moveBack.Milliseconds(), "brokerSilenceMs": brokerSilence.Milliseconds(),
	}
}

// document publishes each topic under its own name, and takes only writes with acks=all.
func document(t testbed.T, group testbed.Object, topics ...string) testbed.Object {
	var brokers []string
	for _, zone := range zones {
		brokers = append(brokers, cluster.Address(brokerOf(zone), testbed.Plaintext))
	}
	published := testbed.Object{}
	for _, topic := range topics {
		published[topic] = testbed.Object{
			"cluster": "main", "source": topic, "groups": []string{"external"}, "produce": testbed.Object{"acks": "all"}, "consume": testbed.Object{},
		}
	}
	credential := testbed.Object{"username": user, "password": testbed.Secret(t, testbed.Password(user))}
	return testbed.Object{
		"clusters":      testbed.Object{"main": testbed.Object{"bootstrap": brokers}},
		"groups":        testbed.Object{"external": group},
		"virtualTopics": published,
		"subscriptions": testbed.Object{user: testbed.Object{"credentials": []testbed.Object{credential}, "produce": topics, "consume": topics}},
	}
}

// bootstraps has every zone's address on each listener.
func bootstraps() map[string]string {
	var names, hosts []string
	for _, zone := range zones {
		names = append(names, fmt.Sprintf("bootstrap.%s.%s:%d", zone, domain, namesPort))
		hosts = append(hosts, fmt.Sprint(gateways[zone][0].IP, ":", hostsPort))
	}
	return map[string]string{"names": strings.Join(names, ","), "hosts": strings.Join(hosts, ",")}
}
