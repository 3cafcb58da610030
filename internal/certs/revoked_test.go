package certs

import (
	"crypto"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"math/big"
	"os"
	"strings"
	"testing"
	"time"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func isRevoked(list *RevocationList, serial int64) bool {
	return list.Check([]*x509.Certificate{{SerialNumber: big.NewInt(serial)}}) != nil
}

func crlOf(t *testing.T, serial int64) string {
	authority, err := NewAuthority("outside")
	check(t, err)
	authority.cert.KeyUsage |= x509.KeyUsageCRLSign
	der, err := x509.CreateRevocationList(rand.Reader, &x509.RevocationList{
		Number: big.NewInt(1), RevokedCertificateEntries: []x509.RevocationListEntry{{SerialNumber: big.NewInt(serial), RevocationTime: time.Now()}},
	}, authority.cert, authority.key.(crypto.Signer))
	check(t, err)
	return string(pem.EncodeToMemory(&pem.Block{Type: "X509 CRL", Bytes: der}))
}

func TestTheListOfRevokedCertificatesLoadsAsPeopleWriteIt(t *testing.T) {
	crl := crlOf(t, 0x0ABC)
	for text, parseErr := range map[string]string{
		"0ABC": "", "abc # stolen\n": "", "\ufeff# list\r\n00:0a:bc\r\n": "", "serial=0ABC\n": "",
		crl: "", "01\n" + strings.ReplaceAll(crl, "\n", "\r\n"): "",
		"0ABC\nalice\n": "revoked.txt:2:", crl[:100] + "\n0ABC": "revoked.txt:1:", "\xff\xfe0\x001\x00\n0ABC": "ASCII",
	} {
		folder := Folder(t.TempDir())
		check(t, os.WriteFile(folder.RevokedPath(), []byte(text), 0o600))
		list, err := folder.Files("any").FollowRevocations()
		if (err == nil) != (parseErr == "") || err != nil && !strings.Contains(err.Error(), parseErr) {
			t.Errorf("%q: got %v, want %q", text, err, parseErr)
		}
		if !isRevoked(list, 0x0ABC) || isRevoked(list, 0x0ABD) {
			t.Errorf("%q must revoke 0ABC and not 0ABD", text)
		}
	}
}

func TestARevokedCertificateStaysRevokedWhateverHappensToTheList(t *testing.T) {
	folder := Folder(t.TempDir())
	list, err := folder.Files("any").FollowRevocations()
	check(t, err)
	check(t, os.WriteFile(folder.RevokedPath(), []byte("01"), 0o600))
	_, err = folder.Revoke(big.NewInt(2), "")
	check(t, err)
	check(t, list.Refresh())
	check(t, os.Truncate(folder.RevokedPath(), 0))
	check(t, list.Refresh())
	check(t, os.Remove(folder.RevokedPath()))
	if list.Refresh() == nil || !isRevoked(list, 1) || !isRevoked(list, 2) {
		t.Error("a list that has vanished must be reported, and its entries must stay")
	}
}

func TestAListThatIsExpectedMustExistAtTheStart(t *testing.T) {
	folder := Folder(t.TempDir())
	if _, err := (Files{Revoked: folder.RevokedPath()}).FollowRevocations(); err == nil {
		t.Error("a named list may be missing")
	}
	check(t, os.Symlink("gone", folder.RevokedPath()))
	if _, err := folder.Files("any").FollowRevocations(); err == nil {
		t.Error("a link to the list may lead nowhere")
	}
}
