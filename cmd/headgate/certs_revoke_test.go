package main

import (
	"regexp"
	"strings"
	"testing"
)

func TestACertificateIsRevokedByItsFileOrByTheSerialNumberThatWasPrinted(t *testing.T) {
	s := newShell(t)
	s.run("headgate certs --revoke 0A", exitFailed, "--dir")
	first := regexp.MustCompile(`serial number is (\w+)`).FindStringSubmatch(s.run("headgate certs --operator bob", exitOK))[1]
	s.run("headgate certs --operator bob --force", exitOK, "The one that it replaces, "+first)
	s.run("headgate certs --revoke "+strings.ToLower(first), exitOK, "Added serial number "+first)
	s.run("headgate certs --revoke fleet/operator-bob.pem", exitOK, "Added")
	s.run("headgate certs --revoke fleet/operator-bob.pem", exitOK, "already")
	if printed := s.run("headgate certs --operator bob --force", exitOK); strings.Contains(printed, "works until") {
		t.Errorf("it says that a revoked certificate works:\n%s", printed)
	}
	if list := s.read("fleet/revoked.txt"); strings.Count(list, "\n") != 2 || !strings.Contains(list, "headgate://operator/bob") {
		t.Errorf("the list is %q", list)
	}
	s.run("headgate certs --control-plane", exitOK)
	s.run("headgate certs --revoke fleet/control-plane.pem", exitFailed, "change the authority")
	s.run("headgate certs --revoke fleet/ca.pem", exitFailed, "not the certificate of a gateway or an operator")
	s.run("headgate certs --revoke fleet/missing.pem", exitFailed, "or its serial number")
	s.run("headgate serve -c examples/minimal.yaml --revoked missing.txt", exitFailed, "the list of revoked certificates cannot be read")
}
