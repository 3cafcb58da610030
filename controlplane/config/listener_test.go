package config_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/headgate/headgate/internal/certs"
	"github.com/headgate/headgate/internal/testbed"
)

func sidecar(name, bind string) string {
	return fmt.Sprintf(`%s: {cluster: main, bind: %q, plaintext: true, sidecar: {broker: 10.0.0.1:9093, brokers: "{host}:9292"}}`, name, bind)
}

func TestAListenerThatCouldNotServeIsRejected(t *testing.T) {
	const secured = gatewayTLS + inListener
	newFolder(t).rejects(t, []change{
		{"name to bind", bindLine, "bind: localhost:9192 #!", "is not an IP address and port; write 127.0.0.1:9192"},
		{"port alone", bindLine, "bind: 9192 #!", "is not an IP address and port"},
		{"port 0", bindLine, "bind: 127.0.0.1:0 #!", "is not an IP address and port"},
		{"plaintext on every interface", bindLine, "bind: 0.0.0.0:9192 #!", "add tls, or plaintext: true"},
		{"plaintext on IPv6", bindLine, `bind: "[::]:9192" #!`, "add tls, or plaintext: true"},
		{"plaintext denied", bindLine, "bind: 10.0.0.2:9192 #!" + inListener + "plaintext: false", "add tls, or plaintext: true"},
		{"plaintext with TLS", portsLine, secured + portsLine + inListener + "plaintext: true #!", "contradicts tls"},
		{"server names without TLS", portsLine, `sni: {brokers: "b{id}.example:9092"} #!`, "needs tls"},
		{"server names without an id", portsLine, secured + `sni: {brokers: "kafka.example:9092"} #!`, "holds {id} once"},
		{"unknown placeholder", portsLine, secured + `sni: {brokers: "b{node}.example:9092"} #!`, `write it as "b{id}.kafka.example.com:9092"`},
		{"sidecar's broker by name", portsLine, `sidecar: {broker: kafka:9093, brokers: "{host}:9292"} #!`, "write it as 127.0.0.1:9093"},
		{"advertising every interface", portsLine, "ports: {host: 0.0.0.0, first: 9193, brokerIds: 0-3} #!", "clients cannot dial 0.0.0.0"},
		{"range backwards", "0-3}", "3-0} #!", "write it as 1-12"},
		{"range too wide", "0-3}", "0-1024} #!", "more than 1024 ports"},
		{"ports past the last", "9193, brokerIds: 0-3}", "65534, brokerIds: 0-3} #!", "from 1 to 65532"},
		{"advertised past the last", "0-3}", "0-3, advertisedFirst: 70000} #!", "advertisedFirst must be a port"},
	})
}

func TestConflictingPortsAreRejectedWithTheOtherLine(t *testing.T) {
	another := func(bind string) string { return portsLine + inGroup + sidecar("second", bind) + " #!" }
	newFolder(t).rejects(t, []change{
		{"with its own bind", "9193, brokerIds: 0-3}", "9190, brokerIds: 0-3} #!", "port 9192 is already bound on 127.0.0.1 by groups.external.listeners.public.bind (line 9)"},
		{"with another bind", portsLine, another("127.0.0.1:9192"), "public.bind (line 9); choose a free port"},
		{"with the last broker's", portsLine, another("127.0.0.1:9196"), "public.ports.first (line 10)"},
		{"on every interface", portsLine, another("0.0.0.0:9192"), "port 9192 is already bound"},
		{"on every interface of both families", portsLine, another("[::]:9192"), "port 9192 is already bound"},
		{"with the broker", portsLine, `sidecar: {broker: 127.0.0.1:9292, brokers: "{host}:1"}` + inGroup +
			`second: {cluster: main, bind: 127.0.0.1:9093, sidecar: {broker: 127.0.0.1:9093, brokers: "{host}:1"}} #!`, "would connect to itself"},
	})
}

func TestPortsOnOtherAddressesOrInOtherGroupsDoNotConflict(t *testing.T) {
	f := newFolder(t)
	for _, more := range []string{
		inGroup + sidecar("next", "127.0.0.1:9197"),
		inGroup + sidecar("elsewhere", "127.0.0.2:9192"),
		inGroups + "other: {listeners: {" + sidecar("public", "127.0.0.1:9192") + "}}",
	} {
		f.load(t, edited(t, portsLine, portsLine+more))
	}
}

func TestAListenersBootstrapAddressAndCertificateNames(t *testing.T) {
	f := newFolder(t)
	_, err := certs.Folder(f).Issue("gateway", []string{"localhost", "::1", "*.default.example", "kafka.b0.example"}, true)
	testbed.Must(t, err)
	for _, c := range []struct {
		routing, bootstrap string
		names              []string
		ports              []uint16
	}{
		{portsLine, "localhost:9192", []string{"localhost"}, []uint16{9193, 9194, 9195, 9196}},
		{`ports: {host: "[::1]", first: 1, brokerIds: 7}`, "[::1]:9192", []string{"::1"}, []uint16{1}},
		{`sni: {brokers: "b{id}.{zone}.example:443"}`, "bootstrap.default.example:443", []string{"*.default.example"}, nil},
		{`sni: {brokers: "kafka.b{id}.example:443"}`, "kafka.bootstrap.example:443", nil, nil},
		{`sidecar: {broker: 10.0.0.1:9093, brokers: "{host}:9292"}`, "{host}:9292", nil, nil},
	} {
		l := f.load(t, edited(t, portsLine, gatewayTLS+inListener+c.routing)).Groups[0].Listeners[0]
		if l.Bootstrap() != c.bootstrap || !slices.Equal(l.CertificateNames(), c.names) || !slices.Equal(l.BrokerPorts, c.ports) {
			t.Errorf("%s: got %s, %q and %v", c.routing, l.Bootstrap(), l.CertificateNames(), l.BrokerPorts)
		}
	}
}
