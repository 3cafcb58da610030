package main

import (
	"crypto/x509"
	"net"
	"net/netip"
	"os"
	"slices"
	"strings"

	"github.com/headgate/headgate/controlplane/console"
	"github.com/headgate/headgate/internal/certs"
)

// operatorFlagsFor are the flags with which an operator's command reaches this control plane, for the console to show.
func operatorFlagsFor(bound net.Addr, files certs.Files) []string {
	text, _ := os.ReadFile(files.Cert) // it has just been loaded, and if this fails the bound address is used
	certificate := &x509.Certificate{}
	if chain := certs.Parse(certs.NormalizePEM(string(text))); len(chain) > 0 {
		certificate = chain[0]
	}
	return []string{"--control-plane", dialAddress(bound.String(), certificate), "--cert", console.OperatorCertificate}
}

// dialAddress names a bound address by a host in its certificate, since a command accepts no other.
func dialAddress(bound string, certificate *x509.Certificate) string {
	host, port, _ := net.SplitHostPort(bound) // a TCP listener's address has both
	if certificate.VerifyHostname(host) == nil {
		return bound
	}
	hosts := slices.DeleteFunc(slices.Clone(certificate.DNSNames), func(name string) bool { return strings.HasPrefix(name, "*") })
	for _, ip := range certificate.IPAddresses {
		hosts = append(hosts, ip.String())
	}
	if len(hosts) == 0 {
		return bound
	}
	best := slices.IndexFunc(hosts, func(name string) bool { return namesLoopback(name) == namesLoopback(host) })
	return net.JoinHostPort(hosts[max(best, 0)], port)
}

func namesLoopback(host string) bool {
	address, _ := netip.ParseAddr(host) // the zero address is not loopback
	return host == "localhost" || address.IsLoopback()
}
