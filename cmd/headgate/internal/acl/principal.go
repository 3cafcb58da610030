package acl

import (
	"crypto/x509"
	"encoding/asn1"
	"encoding/hex"
	"encoding/pem"
	"slices"
	"strings"

	"github.com/headgate/headgate/api"
)

// Anonymous is the principal of whoever does not authenticate.
const Anonymous = "User:ANONYMOUS"

// Principal is the gateway's user as a broker with default settings names it. It is empty if the gateway authenticates with a
// token, since only the broker knows it then. readSecret returns the value of tls.cert.
func Principal(cluster *api.Cluster, readSecret func(*api.Secret) string) string {
	switch sasl, cert := cluster.GetSasl(), cluster.GetTls().GetCert(); {
	case sasl.GetUsername() != "":
		return "User:" + sasl.GetUsername()
	case sasl != nil:
		return ""
	case cert != nil:
		return certificatePrincipal(readSecret(cert))
	default:
		return Anonymous
	}
}

// certificatePrincipal takes the chain's first certificate, which may follow a key in the same file.
func certificatePrincipal(chain string) string {
	block, rest := pem.Decode([]byte(chain))
	for block != nil && block.Type != "CERTIFICATE" {
		block, rest = pem.Decode(rest)
	}
	if block == nil {
		return ""
	}
	certificate, err := x509.ParseCertificate(block.Bytes)
	if err != nil {
		return ""
	}
	if name := javaName(certificate.RawSubject); name != "" {
		return "User:" + name
	}
	return ""
}

type attribute struct {
	Type  asn1.ObjectIdentifier
	Value asn1.RawValue
}

// attributeSET is one part of a name. Its suffix tells encoding/asn1 that it is a set.
type attributeSET []attribute

var keywords = map[string]string{
	"2.5.4.3": "CN", "2.5.4.6": "C", "2.5.4.7": "L", "2.5.4.8": "ST", "2.5.4.9": "STREET", "2.5.4.10": "O", "2.5.4.11": "OU",
	"0.9.2342.19200300.100.1.25": "DC", "0.9.2342.19200300.100.1.1": "UID",
}

// javaName formats a subject as Java's X500Principal.getName does, since Kafka compares principals as text. Go's pkix.Name differs
// from it in order, keywords and escapes.
func javaName(subject []byte) string {
	var sets []attributeSET
	if _, err := asn1.Unmarshal(subject, &sets); err != nil {
		return ""
	}
	var parts []string
	for _, set := range slices.Backward(sets) {
		var attributes []string
		for _, a := range set {
			attributes = append(attributes, a.String())
		}
		parts = append(parts, strings.Join(attributes, "+"))
	}
	return strings.Join(parts, ",")
}

func (a attribute) String() string {
	var value string
	_, err := asn1.Unmarshal(a.Value.FullBytes, &value)
	keyword, known := keywords[a.Type.String()]
	if !known {
		keyword = a.Type.String()
	}
	if !known || err != nil {
		return keyword + "=#" + hex.EncodeToString(a.Value.FullBytes)
	}
	start, end := len(value)-len(strings.TrimLeft(value, " ")), len(strings.TrimRight(value, " "))
	var escaped strings.Builder
	for i, c := range value {
		if i < start || i >= end || strings.ContainsRune(`,=+<>#;"\`, c) {
			escaped.WriteByte('\\')
		}
		escaped.WriteRune(c)
	}
	return keyword + "=" + escaped.String()
}
