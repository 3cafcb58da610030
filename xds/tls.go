package xds

import (
	"errors"

	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	tlsv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/transport_sockets/tls/v3"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/internal/certs"
)

// ErrNoSystemCA means that a cluster's TLS names no authority, and Options.SystemCA names none either.
var ErrNoSystemCA = errors.New("its cluster's tls has no ca, and this host has no bundle of authorities: set tls.ca, or SSL_CERT_FILE")

func (t *translator) downstreamTLS(owner string, from *api.ListenerTls) *corev3.TransportSocket {
	context := &tlsv3.DownstreamTlsContext{CommonTlsContext: t.commonTLS(owner, from.GetCert(), from.GetKey())}
	if ca := from.GetClientCa(); ca != nil {
		t.trust(context.CommonTlsContext, owner, ca)
		context.RequireClientCertificate = wrapperspb.Bool(true)
		// Envoy does not verify the certificate of a resumed session, which would outlive it.
		context.DisableStatefulSessionResumption = true
		context.SessionTicketKeysType = &tlsv3.DownstreamTlsContext_DisableStatelessSessionResumption{DisableStatelessSessionResumption: true}
	}
	return t.tlsSocket(context)
}

// upstreamTLS checks the broker's chain. The filter adds the name to check, which differs for each connection.
func (t *translator) upstreamTLS(owner string, from *api.ClusterTls) *corev3.TransportSocket {
	common := t.commonTLS(owner, from.GetCert(), from.GetKey())
	switch {
	case from.GetCa() != nil:
		t.trust(common, owner, from.GetCa())
	case t.served != nil:
		// Only the gateway knows where its bundle is. If its bootstrap has none, Envoy refuses the cluster.
		common.ValidationContextType = trustSecret(&tlsv3.SdsSecretConfig{Name: systemCASecret})
	case t.SystemCA != "":
		common.ValidationContextType = trustInline(authorities(fileSource(t.SystemCA)))
	default:
		t.check(ErrNoSystemCA) // Given no authority, Envoy would accept any certificate.
	}
	return t.tlsSocket(&tlsv3.UpstreamTlsContext{
		CommonTlsContext: common,
		// A resumed session shows no certificate, so a session from one broker could skip another's name check.
		MaxSessionKeys: wrapperspb.UInt32(0),
	})
}

func (t *translator) tlsSocket(context validated) *corev3.TransportSocket {
	return &corev3.TransportSocket{
		Name:       "envoy.transport_sockets.tls",
		ConfigType: &corev3.TransportSocket_TypedConfig{TypedConfig: t.extension(context)},
	}
}

func tlsParameters() *tlsv3.TlsParameters {
	return &tlsv3.TlsParameters{
		TlsMinimumProtocolVersion: tlsv3.TlsParameters_TLSv1_2,
		TlsMaximumProtocolVersion: tlsv3.TlsParameters_TLSv1_3,
		EcdhCurves:                certs.CurveNames,
		SignatureAlgorithms:       certs.SignatureAlgorithms,
	}
}

// commonTLS presents cert, which may be nil, for the listener or cluster named owner.
func (t *translator) commonTLS(owner string, cert, key *api.Secret) *tlsv3.CommonTlsContext {
	common := &tlsv3.CommonTlsContext{TlsParams: tlsParameters()}
	switch {
	case cert == nil:
	case t.served != nil:
		common.TlsCertificateSdsSecretConfigs = []*tlsv3.SdsSecretConfig{t.serveCertificate(owner, cert, key)}
	default:
		common.TlsCertificates = []*tlsv3.TlsCertificate{{CertificateChain: secretSource(cert), PrivateKey: secretSource(key)}}
	}
	return common
}

func (t *translator) trust(common *tlsv3.CommonTlsContext, owner string, ca *api.Secret) {
	if t.served != nil {
		common.ValidationContextType = trustSecret(t.serveAuthorities(owner, ca))
	} else {
		common.ValidationContextType = trustInline(authorities(secretSource(ca)))
	}
}

func authorities(ca *corev3.DataSource) *tlsv3.CertificateValidationContext {
	return &tlsv3.CertificateValidationContext{TrustedCa: ca}
}

func trustInline(context *tlsv3.CertificateValidationContext) *tlsv3.CommonTlsContext_ValidationContext {
	return &tlsv3.CommonTlsContext_ValidationContext{ValidationContext: context}
}

func trustSecret(secret *tlsv3.SdsSecretConfig) *tlsv3.CommonTlsContext_ValidationContextSdsSecretConfig {
	return &tlsv3.CommonTlsContext_ValidationContextSdsSecretConfig{ValidationContextSdsSecretConfig: secret}
}

// secretSource has Envoy read the secret itself, so that its value appears in no resource.
func secretSource(ref *api.Secret) *corev3.DataSource {
	if name := ref.GetEnv(); name != "" {
		return &corev3.DataSource{Specifier: &corev3.DataSource_EnvironmentVariable{EnvironmentVariable: name}}
	}
	return fileSource(ref.GetFile())
}

func fileSource(path string) *corev3.DataSource {
	return &corev3.DataSource{Specifier: &corev3.DataSource_Filename{Filename: path}}
}
