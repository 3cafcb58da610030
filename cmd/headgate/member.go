package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/headgate/headgate/internal/certs"
)

// memberFlags name the files with which a command takes part in a fleet.
type memberFlags certs.Files

func (f *memberFlags) register(cmd *cobra.Command, defaultCert string) {
	cmd.Flags().StringVar(&f.Cert, "cert", defaultCert, "the `file` of the certificate, from headgate certs")
	cmd.Flags().StringVar(&f.Key, "key", "", "the `file` of its key (default: the certificate's name, ending in .key)")
	cmd.Flags().StringVar(&f.CA, "ca", "", "the `file` of the fleet's authorities (default: ca.pem beside the certificate)")
}

// files returns absolute paths.
func (f *memberFlags) files() (certs.Files, error) {
	cert, err := filepath.Abs(f.Cert)
	if err != nil {
		return certs.Files{}, err
	}
	beside := certs.Folder(filepath.Dir(cert)).Files(strings.TrimSuffix(filepath.Base(cert), filepath.Ext(cert)))
	key, keyErr := filepath.Abs(cmp.Or(f.Key, beside.Key))
	ca, caErr := filepath.Abs(cmp.Or(f.CA, beside.CA))
	return certs.Files{Cert: cert, Key: key, CA: ca, Revoked: f.Revoked}, errors.Join(keyErr, caErr)
}

// withCertsAdvice says how to make a member's files, if one is missing.
func withCertsAdvice(err error, flags string) error {
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%w\nMake the files with `headgate certs %s`, or name them with --cert, --key and --ca", err, flags)
	}
	return err
}
