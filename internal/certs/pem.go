package certs

import (
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"regexp"
	"strings"
)

var (
	unescape = strings.NewReplacer("\ufeff", "", `\r`, "\r", `\n`, "\n")
	// joined matches the point where two blocks share a line.
	joined = regexp.MustCompile(`(-----END [A-Z0-9 ]+-----)[ \t]*(-----BEGIN )`)
	// looseBlock has any white space before it and inside it. A block with headers, which is encrypted, does not match.
	looseBlock = regexp.MustCompile(`(?m)^[ \t]*-----BEGIN ([A-Z0-9 ]+)-----([A-Za-z0-9+/=\s]*)-----END ([A-Z0-9 ]+)-----`)
)

// NormalizePEM rewrites text into the form that Go and Envoy read. It accepts the forms that configuration tools produce and
// Java accepts: with byte-order marks, indented, on one line, or with a literal \n for each line end. A damaged block stays
// damaged.
func NormalizePEM(text string) string {
	text = joined.ReplaceAllString(unescape.Replace(text), "$1\n$2")
	return looseBlock.ReplaceAllStringFunc(text, func(block string) string {
		parts := looseBlock.FindStringSubmatch(block)
		begin, body, end := parts[1], parts[2], parts[3]
		der, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(body), ""))
		if err != nil || begin != end {
			return block
		}
		return strings.TrimSuffix(string(pem.EncodeToMemory(&pem.Block{Type: begin, Bytes: der})), "\n")
	})
}

// Blocks returns the well-formed PEM blocks of text, without normalizing it.
func Blocks(text string) (blocks []*pem.Block) {
	for block, rest := pem.Decode([]byte(text)); block != nil; block, rest = pem.Decode(rest) {
		blocks = append(blocks, block)
	}
	return blocks
}

// Parse returns the certificates in text, without those that do not parse.
func Parse(text string) (certificates []*x509.Certificate) {
	for _, block := range Blocks(text) {
		if certificate, err := x509.ParseCertificate(block.Bytes); err == nil {
			certificates = append(certificates, certificate)
		}
	}
	return certificates
}
