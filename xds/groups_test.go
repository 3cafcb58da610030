package xds

import (
	"net/netip"
	"path/filepath"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/controlplane/config"
	"github.com/headgate/headgate/policy"
)

// host is what differs between the golden files and the machine that runs Envoy.
type host struct {
	folder, broker string
	Options
}

var goldenHost = host{
	folder:  "/etc/headgate",
	broker:  "10.0.0.1:9093",
	Options: Options{Module: "/usr/lib/libheadgate.so", SystemCA: "/etc/ssl/certs/ca-certificates.crt"},
}

func (h host) file(name string) *api.Secret {
	return &api.Secret{Source: &api.Secret_File{File: filepath.Join(h.folder, name)}}
}

func env(name string) *api.Secret {
	return &api.Secret{Source: &api.Secret_Env{Env: name}}
}

// groups cover every choice that the translation makes, by the name of their golden file.
func (h host) groups() map[string]*config.Group {
	return map[string]*config.Group{
		"ports":   {Listeners: []*config.Listener{h.ports()}},
		"tls":     {Listeners: []*config.Listener{h.sni("b2b", 9443, h.file("ca.pem")), h.sni("public", 9092, nil)}},
		"proxied": {Listeners: []*config.Listener{restricted(h.sni("b2b", 9443, nil)), restricted(h.ports())}},
		"sidecar": {Listeners: []*config.Listener{h.sidecar()}},
	}
}

// restricted puts a listener behind a proxy, with a setting that is zero and one that is off.
func restricted(listener *config.Listener) *config.Listener {
	listener.Policy.VirtualTopics, listener.Policy.Subscriptions = nil, nil
	listener.Policy.ProxyProtocol = &api.ProxyProtocol{Trusted: []string{"10.0.0.0/24"}}
	listener.Policy.Security = &api.Security{
		Connection: &api.ConnectionSecurity{CloseDelayMs: proto.Int64(0), ChurnBudget: proto.Int64(-1)},
	}
	return listener
}

func (h host) ports() *config.Listener {
	listener := h.listener("public", "127.0.0.1:9192")
	listener.BrokerPorts = []uint16{9193, 9194}
	listener.Policy.Routing = &api.Policy_Ports{Ports: &api.PortsRouting{Host: "127.0.0.1", First: 9193, BrokerIds: "1-2"}}
	listener.Policy.VirtualTopics = map[string]*api.PolicyTopic{
		"orders":   {Source: "internal.orders.v3", Produce: &api.ProduceControls{}, Consume: &api.ConsumeControls{}},
		"team-a.*": {Source: "team-a.*", Consume: &api.ConsumeControls{}},
	}
	listener.Policy.Subscriptions = map[string]*api.PolicySubscription{"acme": {
		Credentials: []*api.PolicyCredential{{
			Username: "acme",
			Verifier: policy.NewVerifier("acme", "secret").String(),
			Expires:  timestamppb.New(time.Date(2040, 1, 1, 0, 0, 0, 0, time.UTC)),
		}},
		Produce: []string{"orders"},
		Consume: []string{"orders", "team-a.*"},
		KeepIds: []string{"billing"},
	}}
	return listener
}

func (h host) sni(name string, port uint16, clientCA *api.Secret) *config.Listener {
	bind := netip.AddrPortFrom(netip.IPv6Unspecified(), port)
	listener := h.listener(name, bind.String())
	listener.TLS = &api.ListenerTls{Cert: h.file("gateway.pem"), Key: env("GATEWAY_KEY"), ClientCa: clientCA}
	listener.Policy.Routing = &api.Policy_Sni{Sni: &api.SniRouting{Brokers: "b{id}.kafka.example.com:9092"}}
	listener.Policy.Cluster.Tls = &api.ClusterTls{Ca: h.file("ca.pem"), Cert: h.file("gateway.pem"), Key: h.file("gateway.key")}
	listener.Policy.Cluster.Sasl = &api.ClusterSasl{Mechanism: "PLAIN", Username: "headgate", Password: env("KAFKA_PASSWORD")}
	return listener
}

func (h host) sidecar() *config.Listener {
	listener := h.listener("beside", "[::1]:9292")
	listener.Policy.Routing = &api.Policy_Sidecar{Sidecar: &api.SidecarRouting{Broker: h.broker, Brokers: "{host}:9292"}}
	listener.Policy.Cluster.Tls = &api.ClusterTls{}
	return listener
}

func (h host) listener(name, bind string) *config.Listener {
	return &config.Listener{
		Name:        name,
		ClusterName: "main",
		Bind:        netip.MustParseAddrPort(bind),
		Policy:      &api.Policy{Listener: "external/" + name, Cluster: &api.Cluster{Bootstrap: []string{h.broker}}},
	}
}
