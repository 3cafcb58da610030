package certs

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// AuthorityFile is the name under which a Folder keeps its authority.
const AuthorityFile = "ca"

// Folder keeps an authority and the certificates that it signed, each as NAME.pem and NAME.key.
type Folder string

// CertPath is where the named certificate is kept.
func (f Folder) CertPath(name string) string { return filepath.Join(string(f), name+".pem") }

// KeyPath is where the named certificate's key is kept.
func (f Folder) KeyPath(name string) string { return filepath.Join(string(f), name+".key") }

// Issued says what Issue did.
type Issued struct {
	Authority    *Authority
	NewAuthority bool // the folder had none before
}

// Issue writes a certificate for names, signed by the folder's authority, which it makes when there is none.
// Unless replace is set, a certificate that is already there gives an error that is fs.ErrExist. An authority is
// never replaced, since every client that trusts it would stop working.
func (f Folder) Issue(file string, names []string, replace bool) (Issued, error) {
	return f.add(file, replace, "Headgate trial authority", func(a *Authority) (Pair, error) { return a.Issue(names...) })
}

// Enrol is [Folder.Issue] for a member of a fleet.
func (f Folder) Enrol(file string, identity Identity, replace bool) (Issued, error) {
	return f.add(file, replace, "Headgate fleet authority", func(a *Authority) (Pair, error) { return a.Enrol(identity) })
}

// Files returns the paths that the holder of the named certificate needs.
func (f Folder) Files(name string) Files {
	return Files{Cert: f.CertPath(name), Key: f.KeyPath(name), CA: f.CertPath(AuthorityFile)}
}

func (f Folder) add(file string, replace bool, authorityName string, sign func(*Authority) (Pair, error)) (Issued, error) {
	if strings.EqualFold(file, AuthorityFile) || file == "" || file != filepath.Base(file) {
		return Issued{}, fmt.Errorf("%q cannot name a certificate: use a plain file name other than %q", file, AuthorityFile)
	}
	if path, taken := f.findExisting(file); taken && !replace {
		return Issued{}, fmt.Errorf("%s: %w", path, fs.ErrExist)
	}
	issued, err := f.authority(authorityName)
	if err != nil {
		return Issued{}, err
	}
	pair, err := sign(issued.Authority)
	if err != nil {
		return Issued{}, err
	}
	if issued.NewAuthority {
		if err := f.write(AuthorityFile, issued.Authority.Pair); err != nil {
			return Issued{}, err
		}
	}
	return issued, f.write(file, pair)
}

// findExisting returns the path of the named certificate or of its key, if either exists.
func (f Folder) findExisting(name string) (path string, found bool) {
	for _, path := range []string{f.CertPath(name), f.KeyPath(name)} {
		if _, err := os.Lstat(path); err == nil {
			return path, true
		}
	}
	return "", false
}

func (f Folder) authority(newName string) (Issued, error) {
	if _, found := f.findExisting(AuthorityFile); !found {
		authority, err := NewAuthority(newName)
		return Issued{Authority: authority, NewAuthority: true}, err
	}
	cert, certErr := readPEM(f.CertPath(AuthorityFile))
	key, keyErr := readPEM(f.KeyPath(AuthorityFile))
	if err := errors.Join(certErr, keyErr); err != nil {
		return Issued{}, fmt.Errorf("the authority in %s cannot be used: %w", f, err)
	}
	authority, err := ParseAuthority(Pair{CertPEM: cert, KeyPEM: key})
	if err != nil {
		return Issued{}, fmt.Errorf("%s: %w", f.CertPath(AuthorityFile), err)
	}
	return Issued{Authority: authority}, nil
}

func (f Folder) write(name string, pair Pair) error {
	if err := os.MkdirAll(string(f), 0o750); err != nil {
		return err
	}
	if err := replaceFile(f.KeyPath(name), pair.KeyPEM, 0o600); err != nil {
		return err
	}
	return replaceFile(f.CertPath(name), pair.CertPEM, 0o644)
}

// replaceFile writes a new file and renames it over path, so that a key never inherits a looser mode from the old file.
func replaceFile(path string, data []byte, mode fs.FileMode) error {
	file, err := os.CreateTemp(filepath.Dir(path), ".certs-*")
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	err = errors.Join(err, file.Chmod(mode), file.Close())
	if err == nil {
		err = os.Rename(file.Name(), path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(file.Name()))
	}
	return nil
}
