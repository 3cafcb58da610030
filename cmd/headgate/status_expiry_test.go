package main

import (
	"testing"
	"time"

	"github.com/headgate/headgate/internal/testbed"
)

func TestValidateAndAStandaloneGatewayWarnBeforeACertificateExpires(t *testing.T) {
	s, now := newShell(t), time.Now()
	pair := testbed.SelfSigned(t, "gateway", now.AddDate(-1, 0, 0), now.Add(10*24*time.Hour+time.Hour))
	s.write("examples/ending.pem", string(pair.CertPEM))
	s.write("examples/ending.key", string(pair.KeyPEM))
	s.edit("        bind:", "        tls: {cert: {file: ending.pem}, key: {file: ending.key}}\n        bind:")
	s.run("headgate validate -c examples/minimal.yaml", exitOK, "warning: the certificate of listener external/public expires in 10 days")
	address := testbed.Loopback(testbed.FreePorts(t, 1))
	s.edit("    listeners:", "    admin: {bind: "+address+"}\n    listeners:")
	s.startGateway()
	awaitPage(t, address, "/metrics", `headgate_expiries{kind="listener_certificate",state="expiring"} 1`)
}
