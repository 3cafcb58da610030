package xds

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"strconv"
	"strings"
	"time"

	clusterv3 "github.com/envoyproxy/go-control-plane/envoy/config/cluster/v3"
	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	httpv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/upstreams/http/v3"
	"google.golang.org/protobuf/types/known/anypb"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/internal/privatesocket"
	"github.com/headgate/headgate/policy"
)

const (
	// PingInterval is how often each end pings the other, and how long it waits for the reply.
	PingInterval = 10 * time.Second

	// A gateway that has lost its control plane tries the next after a random delay, which grows between these.
	firstRedial, longestRedial = 100 * time.Millisecond, 2 * time.Second
	// usualFileLimit is the lowest limit on open files that systems give by default.
	usualFileLimit = 1024
)

var hostName = regexp.MustCompile(`^[\w-]+(\.[\w-]+)*\.?$`)

func deltaADS() *corev3.ApiConfigSource {
	return &corev3.ApiConfigSource{
		ApiType:                   corev3.ApiConfigSource_DELTA_GRPC,
		SetNodeOnFirstMessageOnly: true,
		GrpcServices: []*corev3.GrpcService{{TargetSpecifier: &corev3.GrpcService_EnvoyGrpc_{EnvoyGrpc: &corev3.GrpcService_EnvoyGrpc{
			ClusterName: controlPlaneCluster,
			RetryPolicy: &corev3.RetryPolicy{RetryBackOff: &corev3.BackoffStrategy{
				BaseInterval: durationpb.New(firstRedial), MaxInterval: durationpb.New(longestRedial),
			}},
		}}}},
	}
}

// controlPlanes is the ADS cluster. It connects to a private socket: that of `headgate run -c`, or the module's, which adds TLS
// and fails over between control planes.
func (t *translator) controlPlanes(join *api.Join) *clusterv3.Cluster {
	path := privatesocket.Path(int(join.GetAdsDescriptor()))
	for _, text := range join.GetControlPlanes() {
		if socket, ok := strings.CutPrefix(text, "unix:"); ok && join.GetStandalone() {
			path = socket
		} else {
			t.check(checkControlPlaneAddress(text))
		}
	}
	if len(join.GetControlPlanes()) == 0 {
		t.check(errors.New("a gateway needs a control plane"))
	}
	cluster := &clusterv3.Cluster{
		Name:                          controlPlaneCluster,
		ClusterDiscoveryType:          &clusterv3.Cluster_Type{Type: clusterv3.Cluster_STATIC},
		ConnectTimeout:                durationpb.New(connectTimeout),
		TypedExtensionProtocolOptions: map[string]*anypb.Any{"envoy.extensions.upstreams.http.v3.HttpProtocolOptions": t.extension(http2())},
	}
	setEndpoints(cluster, &corev3.Address{Address: &corev3.Address_Pipe{Pipe: &corev3.Pipe{Path: path}}})
	return cluster
}

// adsDescriptor picks a file descriptor number above all that Envoy has open when it loads the module, and within the limit on
// open files.
func adsDescriptor(options Options) uint32 {
	descriptor := max(usualFileLimit-1, policy.ReservedFiles(options.Workers, 0))
	if options.OpenFiles > 0 {
		descriptor = min(descriptor, options.OpenFiles-1)
	}
	return uint32(descriptor)
}

func checkControlPlaneAddress(text string) error {
	host, digits, _ := net.SplitHostPort(text) // A failure leaves no port.
	port, badPort := strconv.ParseUint(digits, 10, 16)
	_, notIP := netip.ParseAddr(host)
	if badPort != nil || port == 0 || notIP != nil && !hostName.MatchString(host) {
		return fmt.Errorf("%q is not a control plane's address; write it as host:port", text)
	}
	return nil
}

func http2() *httpv3.HttpProtocolOptions {
	return &httpv3.HttpProtocolOptions{UpstreamProtocolOptions: &httpv3.HttpProtocolOptions_ExplicitHttpConfig_{
		ExplicitHttpConfig: &httpv3.HttpProtocolOptions_ExplicitHttpConfig{
			ProtocolConfig: &httpv3.HttpProtocolOptions_ExplicitHttpConfig_Http2ProtocolOptions{
				Http2ProtocolOptions: &corev3.Http2ProtocolOptions{ConnectionKeepalive: &corev3.KeepaliveSettings{
					Interval: durationpb.New(PingInterval), Timeout: durationpb.New(PingInterval),
				}},
			},
		},
	}}
}
