package certs

import (
	"bytes"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/big"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"
)

// RevokedFile is the name of the list of revoked certificates, in the folder of the authorities. It has a serial number on each
// line, or CRLs in PEM. It needs no signature, so it also works for an authority whose key is not available.
const RevokedFile = "revoked.txt"

var crlPEM = regexp.MustCompile(`(?s)-----BEGIN X509 CRL-----.*?-----END X509 CRL-----`)

// RevocationList follows a file of revoked certificates. It never forgets an entry, so a revoked certificate stays revoked if
// the file is truncated, unreadable or deleted.
type RevocationList struct {
	path string

	mutex    sync.Mutex
	required bool // the file was asked for by name, or has been seen
	text     []byte
	parseErr error // of text
	serials  map[string]bool
}

// FollowRevocations fails unless the list loads whole. With no path, it follows [RevokedFile] beside the authorities,
// which need not exist yet.
func (f Files) FollowRevocations() (*RevocationList, error) {
	list := &RevocationList{path: f.Revoked, required: f.Revoked != "", serials: map[string]bool{}}
	if f.Revoked == "" {
		list.path = Folder(filepath.Dir(f.CA)).RevokedPath()
	}
	return list, list.Refresh()
}

// Refresh reads the file again. If the file has errors, it still adds every entry that it can parse.
func (l *RevocationList) Refresh() error {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	text, err := os.ReadFile(l.path)
	if errors.Is(err, fs.ErrNotExist) && !l.required && !isLink(l.path) {
		return nil
	}
	l.required = true
	if err != nil {
		// Not wrapped: a missing list must not be taken for a missing certificate.
		return errors.New("the list of revoked certificates cannot be read: " + err.Error())
	}
	if !bytes.Equal(text, l.text) {
		var serials []string
		serials, l.parseErr = parseRevoked(l.path, text)
		l.text = text
		for _, serial := range serials {
			l.serials[serial] = true
		}
	}
	return l.parseErr
}

func isLink(path string) bool {
	_, err := os.Readlink(path)
	return err == nil
}

// Check fails if any certificate of the chain was on the list at any Refresh.
func (l *RevocationList) Check(chain []*x509.Certificate) error {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	for _, certificate := range chain {
		if serial := FormatSerial(certificate.SerialNumber); l.serials[serial] {
			return fmt.Errorf("the certificate with serial number %s has been revoked", serial)
		}
	}
	return nil
}

// Len is how many certificates are revoked.
func (l *RevocationList) Len() int {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return len(l.serials)
}

// parseRevoked returns every serial number that it finds, and the first error.
func parseRevoked(path string, content []byte) (serials []string, parseErr error) {
	text := strings.ReplaceAll(string(content), "\ufeff", "")
	for _, crl := range crlPEM.FindAllString(text, -1) {
		entries, err := parseCRL(crl)
		if err != nil && parseErr == nil {
			parseErr = fmt.Errorf("%s: a CRL in it does not parse: %w", path, err)
		}
		for _, entry := range entries {
			serials = append(serials, FormatSerial(entry.SerialNumber))
		}
	}
	// The line ends stay, so that an error has the right line number.
	text = crlPEM.ReplaceAllStringFunc(text, func(crl string) string { return strings.Repeat("\n", strings.Count(crl, "\n")) })
	for i, line := range strings.Split(text, "\n") {
		entry, _, _ := strings.Cut(line, "#")
		entry = strings.TrimSpace(entry)
		serial, ok := ParseSerial(entry)
		switch {
		case ok:
			serials = append(serials, FormatSerial(serial))
		case entry != "" && parseErr == nil:
			parseErr = fmt.Errorf("%s:%d: write one serial number in hexadecimal on each line, or a CRL in PEM, and save it as ASCII", path, i+1)
		}
	}
	return serials, parseErr
}

func parseCRL(text string) ([]x509.RevocationListEntry, error) {
	block, _ := pem.Decode([]byte(NormalizePEM(text)))
	if block == nil {
		return nil, errors.New("its PEM is damaged")
	}
	crl, err := x509.ParseRevocationList(block.Bytes)
	if err != nil {
		return nil, err
	}
	return crl.RevokedCertificateEntries, nil
}

// RevokedPath is where the folder keeps its list of revoked certificates.
func (f Folder) RevokedPath() string { return filepath.Join(string(f), RevokedFile) }

// IsRevoked reports whether the folder's list can be read and has a serial number, in the form of [FormatSerial].
func (f Folder) IsRevoked(serial string) bool {
	text, _ := os.ReadFile(f.RevokedPath())
	serials, _ := parseRevoked(f.RevokedPath(), text)
	return slices.Contains(serials, serial)
}

// Revoke adds a serial number to the folder's list, with a note for people. It reports false if it was there already.
func (f Folder) Revoke(serial *big.Int, holder string) (added bool, err error) {
	file, err := os.OpenFile(f.RevokedPath(), os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o644) //nolint:gosec // It holds no secret, and a service's user reads it.
	if err != nil {
		return false, err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	text, err := io.ReadAll(file)
	if err != nil {
		return false, err
	}
	serials, err := parseRevoked(file.Name(), text)
	if err != nil || slices.Contains(serials, FormatSerial(serial)) {
		return false, err
	}
	line := strings.TrimSpace(fmt.Sprintf("%s # %s %s", FormatSerial(serial), time.Now().UTC().Format(time.DateOnly), holder)) + "\n"
	if len(text) > 0 && !bytes.HasSuffix(text, []byte("\n")) {
		line = "\n" + line
	}
	// One appending write, so that two commands at once lose neither entry.
	_, err = file.WriteString(line)
	return true, err
}
