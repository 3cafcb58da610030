package certs

import (
	"bytes"
	"crypto/x509"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func read(f Folder, name string) Pair {
	return Pair{CertPEM: must(os.ReadFile(f.CertPath(name))), KeyPEM: must(os.ReadFile(f.KeyPath(name)))}
}

func TestFolderKeepsItsAuthority(t *testing.T) {
	folder := Folder(filepath.Join(t.TempDir(), "tls"))
	first := must(folder.Issue("gateway", []string{"localhost"}, false))
	second := must(folder.Issue("client", []string{"acme"}, true))
	if !first.NewAuthority || second.NewAuthority {
		t.Errorf("new authority: first %t, second %t", first.NewAuthority, second.NewAuthority)
	}
	if err := verify(read(folder, "client"), first.Authority, "acme", x509.ExtKeyUsageClientAuth); err != nil {
		t.Error(err)
	}
}

func TestAnAuthorityWithAByteOrderMarkIsNamed(t *testing.T) {
	folder := Folder(t.TempDir())
	must(folder.Issue("gateway", []string{"localhost"}, false))
	path := folder.KeyPath(AuthorityFile)
	if err := os.WriteFile(path, append([]byte("\ufeff"), read(folder, AuthorityFile).KeyPEM...), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := folder.Issue("client", []string{"acme"}, false); err == nil || !strings.Contains(err.Error(), path+" has a byte-order mark") {
		t.Errorf("got %v", err)
	}
}

func TestCertificateIsReplacedOnlyOnRequestAndKeysStayPrivate(t *testing.T) {
	folder := Folder(t.TempDir())
	must(folder.Issue("gateway", []string{"localhost"}, false))
	before := read(folder, "gateway")

	if _, err := folder.Issue("gateway", []string{"other"}, false); !errors.Is(err, fs.ErrExist) {
		t.Errorf("got %v, want fs.ErrExist", err)
	}
	if !bytes.Equal(read(folder, "gateway").KeyPEM, before.KeyPEM) {
		t.Error("the key was overwritten")
	}

	if err := os.Chmod(folder.KeyPath("gateway"), 0o644); err != nil {
		t.Fatal(err)
	}
	issued := must(folder.Issue("gateway", []string{"other"}, true))
	if err := verify(read(folder, "gateway"), issued.Authority, "other", x509.ExtKeyUsageServerAuth); err != nil {
		t.Error(err)
	}
	for _, name := range []string{AuthorityFile, "gateway"} {
		if mode := must(os.Stat(folder.KeyPath(name))).Mode(); mode != 0o600 {
			t.Errorf("%s.key has mode %v", name, mode)
		}
	}
}

func TestAuthorityWithoutItsKeyIsLeftAlone(t *testing.T) {
	folder := Folder(t.TempDir())
	issued := must(folder.Issue("gateway", []string{"localhost"}, false))
	if err := os.Remove(folder.KeyPath(AuthorityFile)); err != nil {
		t.Fatal(err)
	}
	if _, err := folder.Issue("gateway", []string{"localhost"}, true); err == nil {
		t.Error("issued a certificate without the authority's key")
	}
	if !bytes.Equal(must(os.ReadFile(folder.CertPath(AuthorityFile))), issued.Authority.CertPEM) {
		t.Error("the authority was replaced")
	}
}

func TestRefusedRequestWritesNothing(t *testing.T) {
	folder := Folder(t.TempDir())
	for file, name := range map[string]string{"ca": "a", "CA": "a", "../up": "a", "": "a", "gateway": "not a name"} {
		if _, err := folder.Issue(file, []string{name}, true); err == nil {
			t.Errorf("issued %q for %q", file, name)
		}
	}
	if left := must(os.ReadDir(string(folder))); len(left) > 0 {
		t.Errorf("left %v behind", left)
	}
}
