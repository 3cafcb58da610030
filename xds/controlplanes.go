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
	tlsv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/transport_sockets/tls/v3"
	httpv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/upstreams/http/v3"
	matcherv3 "github.com/envoyproxy/go-control-plane/envoy/type/matcher/v3"
	"google.golang.org/protobuf/types/known/anypb"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/internal/certs"
)

const (
	// PingInterval is how often each end asks whether the other is still there, and how long it waits for the answer.
	PingInterval = 10 * time.Second

	// A gateway that has lost its control plane tries the next after a random delay, which grows between these.
	firstRedial, longestRedial = 100 * time.Millisecond, 2 * time.Second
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

// controlPlanes is one cluster for them all. Each attempt goes to the next in turn, which is the failover.
func (t *translator) controlPlanes(join *api.Join) *clusterv3.Cluster {
	if len(join.GetControlPlanes()) == 0 {
		t.check(errors.New("a gateway needs a control plane"))
	}
	var addresses []*corev3.Address
	for _, text := range join.GetControlPlanes() {
		address, err := controlPlaneAddress(text, join.GetStandalone())
		t.check(err)
		addresses = append(addresses, address)
	}
	cluster := &clusterv3.Cluster{
		Name:                          controlPlaneCluster,
		ClusterDiscoveryType:          &clusterv3.Cluster_Type{Type: clusterv3.Cluster_STATIC},
		ConnectTimeout:                durationpb.New(connectTimeout),
		TypedExtensionProtocolOptions: map[string]*anypb.Any{"envoy.extensions.upstreams.http.v3.HttpProtocolOptions": t.extension(http2())},
	}
	assign(cluster, addresses...)
	if !join.GetStandalone() {
		cluster.TransportSocket = t.controlPlaneTLS(join)
	}
	return cluster
}

func controlPlaneAddress(text string, standalone bool) (*corev3.Address, error) {
	if path, ok := strings.CutPrefix(text, "unix:"); ok && standalone {
		return &corev3.Address{Address: &corev3.Address_Pipe{Pipe: &corev3.Pipe{Path: path}}}, nil
	}
	host, digits, _ := net.SplitHostPort(text) // A failure leaves no port.
	port, badPort := strconv.ParseUint(digits, 10, 16)
	_, notIP := netip.ParseAddr(host)
	if badPort != nil || port == 0 || notIP != nil && !hostName.MatchString(host) {
		return nil, fmt.Errorf("%q is not a control plane's address; write it as host:port", text)
	}
	return hostAddress(host, uint16(port)), nil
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

// controlPlaneTLS accepts only a control plane's certificate, so no gateway or operator of the fleet can pose as one.
func (t *translator) controlPlaneTLS(join *api.Join) *corev3.TransportSocket {
	validation := authorities(fileSource(join.GetCa()))
	validation.MatchTypedSubjectAltNames = []*tlsv3.SubjectAltNameMatcher{{
		SanType: tlsv3.SubjectAltNameMatcher_URI,
		Matcher: &matcherv3.StringMatcher{MatchPattern: &matcherv3.StringMatcher_Exact{Exact: certs.Identity{Role: certs.ControlPlane}.String()}},
	}}
	return t.tlsSocket(&tlsv3.UpstreamTlsContext{CommonTlsContext: &tlsv3.CommonTlsContext{
		TlsParams:             tlsParameters(),
		TlsCertificates:       []*tlsv3.TlsCertificate{{CertificateChain: fileSource(join.GetCert()), PrivateKey: fileSource(join.GetKey())}},
		ValidationContextType: trustInline(validation),
		AlpnProtocols:         []string{"h2"},
	}})
}
