package policy

import (
	"fmt"
	"net/netip"
	"testing"

	"github.com/headgate/headgate/policy/placement"
)

func advertised(r Routing, brokerID int32) string {
	host, port, ok := r.Advertise(brokerID, "real.internal", placement.Path{})
	if !ok {
		return "out of reach"
	}
	return fmt.Sprint(host, " ", port)
}

func TestPortsRoutingGivesEachBrokerInRangeItsOwnPort(t *testing.T) {
	r := compile(t, `"ports": {"host": "[2001:db8::1]", "brokerIds": "10-12", "advertisedFirst": 443}`).Routing
	for id, want := range map[int32]string{9: "out of reach", 10: "2001:db8::1 443", 12: "2001:db8::1 445", 13: "out of reach"} {
		expect(t, "advertised", advertised(r, id), want)
	}
	for port, want := range map[uint16]int32{9192: AnyBroker, 9193: 10, 9195: 12, 9196: AnyBroker, 443: AnyBroker} {
		expect(t, "routed", r.Route(port, "").BrokerID, want)
	}
}

func TestSNIRoutingFindsTheBrokerInTheServerName(t *testing.T) {
	r := compile(t, `"sni": {"brokers": "b{id}-{zone}.kafka.example:9092"}`).Routing
	expect(t, "advertised", advertised(r, 1001), "b1001-default.kafka.example 9092")
	for name, want := range map[string]int32{
		"b1001-default.kafka.example": 1001, "B0-east-1.Kafka.Example.": 0,
		"kafka.example": AnyBroker, "": AnyBroker, "b1-default.kafkaxexample": AnyBroker, "xb1-default.kafka.example": AnyBroker,
		"b1-default.kafka.example.org": AnyBroker, "b4294967297-default.kafka.example": AnyBroker,
	} {
		expect(t, name, r.Route(9092, name).BrokerID, want)
	}
}

func TestASidecarAlwaysLeadsToItsOwnBroker(t *testing.T) {
	r := compile(t, `"sidecar": {"broker": "127.0.0.1:9093", "brokers": "{host}:9292"}`).Routing
	expect(t, "advertised", advertised(r, 7), "real.internal 9292")
	if got := r.Route(9292, "any"); got != (Route{AnyBroker, netip.MustParseAddrPort("127.0.0.1:9093")}) {
		t.Errorf("routed to %v", got)
	}
}
