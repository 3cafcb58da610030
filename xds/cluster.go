package xds

import (
	"time"

	clusterv3 "github.com/envoyproxy/go-control-plane/envoy/config/cluster/v3"
	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/policy"
)

// connectTimeout is less than the 10 s that Kafka's clients allow for a connection, so the gateway reports a dead broker before
// they time out.
const connectTimeout = 5 * time.Second

// cluster reaches every broker of a Kafka cluster: the filter names the address for each connection.
func (t *translator) cluster(name string, from *api.Cluster, placement *api.Placement) *clusterv3.Cluster {
	cluster := &clusterv3.Cluster{
		Name:                 name,
		ClusterDiscoveryType: &clusterv3.Cluster_Type{Type: clusterv3.Cluster_ORIGINAL_DST},
		LbPolicy:             clusterv3.Cluster_CLUSTER_PROVIDED,
		ConnectTimeout:       durationpb.New(connectTimeout),
		// Envoy's defaults would reset connection 1,025.
		CircuitBreakers: &clusterv3.CircuitBreakers{Thresholds: []*clusterv3.CircuitBreakers_Thresholds{{
			MaxConnections:     wrapperspb.UInt32(policy.MaxConnections),
			MaxPendingRequests: wrapperspb.UInt32(policy.MaxConnections),
		}}},
		UpstreamConnectionOptions: &clusterv3.UpstreamConnectionOptions{TcpKeepalive: keepalive()},
	}
	if from.GetTls() != nil {
		cluster.TransportSocket = t.upstreamTLS(name, from.GetTls())
	}
	if placement != nil {
		setBrokerTimeout(cluster, placement.GetBrokerSilenceMs())
	}
	t.check(cluster.ValidateAll())
	return cluster
}

// setBrokerTimeout has the kernel close a connection whose broker acknowledges nothing for that long, whether it was sent requests
// or only keepalive probes. By default Linux would retry for a quarter of an hour.
func setBrokerTimeout(cluster *clusterv3.Cluster, milliseconds int64) {
	const tcp, userTimeout = 6, 18 // Linux's IPPROTO_TCP and TCP_USER_TIMEOUT
	cluster.UpstreamBindConfig = &corev3.BindConfig{SocketOptions: []*corev3.SocketOption{{
		Description: "TCP_USER_TIMEOUT", Level: tcp, Name: userTimeout, Value: &corev3.SocketOption_IntValue{IntValue: milliseconds},
	}}}
	probes := cluster.GetUpstreamConnectionOptions().GetTcpKeepalive()
	probes.KeepaliveTime = wrapperspb.UInt32(min(probes.GetKeepaliveTime().GetValue(), uint32(milliseconds/2000)))
	probes.KeepaliveInterval = wrapperspb.UInt32(1)
}
