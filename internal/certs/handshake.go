package certs

import "crypto/tls"

// Envoy and the directory offer the same algorithms, so that either both can reach a broker or neither can.

// Curves are for the key exchange, and CurveNames the same ones as Envoy names them. Its defaults end at P-256.
var (
	Curves     = []tls.CurveID{tls.X25519, tls.CurveP256, tls.CurveP384, tls.CurveP521}
	CurveNames = []string{"X25519", "P-256", "P-384", "P-521"}
)

// CipherSuites are Envoy's defaults for TLS 1.2.
var CipherSuites = []uint16{
	tls.TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256, tls.TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384, tls.TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256,
	tls.TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256, tls.TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384, tls.TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305_SHA256,
}

// SignatureAlgorithms are Go's, under Envoy's names. Envoy's defaults lack P-521 and Ed25519.
var SignatureAlgorithms = []string{
	"ecdsa_secp256r1_sha256", "rsa_pss_rsae_sha256", "rsa_pkcs1_sha256",
	"ecdsa_secp384r1_sha384", "rsa_pss_rsae_sha384", "rsa_pkcs1_sha384",
	"ecdsa_secp521r1_sha512", "rsa_pss_rsae_sha512", "rsa_pkcs1_sha512",
	"ed25519",
}
