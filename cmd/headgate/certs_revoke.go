package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/big"
	"os"

	"github.com/headgate/headgate/internal/certs"
)

// revoke adds a certificate, given by its file or its serial number, to the folder's list.
func revoke(out io.Writer, folder certs.Folder, target string) error {
	serial, subject, err := certificateToRevoke(target)
	if err != nil {
		return err
	}
	added, err := folder.Revoke(serial, subject)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("there is no folder %s; name the one with the fleet's ca.pem with --dir", folder)
	} else if err != nil {
		return err
	}
	if !added {
		_, err = fmt.Fprintf(out, "Serial number %s is in %s already.\n", certs.FormatSerial(serial), folder.RevokedPath())
		return err
	}
	_, err = fmt.Fprintf(out, "Added serial number %s to %s.\nEvery control plane needs that file beside its ca.pem, and follows it with no restart.\n"+
		"Start them with --revoked FILE, so that none starts without it.\n",
		certs.FormatSerial(serial), folder.RevokedPath())
	return err
}

func certificateToRevoke(target string) (serial *big.Int, subject string, err error) {
	text, err := os.ReadFile(target)
	if serial, ok := certs.ParseSerial(target); ok && errors.Is(err, fs.ErrNotExist) {
		return serial, "", nil
	}
	if err != nil {
		return nil, "", fmt.Errorf("--revoke takes a certificate's file, or its serial number in hexadecimal: %w", err)
	}
	chain := certs.Parse(certs.NormalizePEM(string(text)))
	if len(chain) == 0 {
		return nil, "", fmt.Errorf("%s holds no certificate in PEM", target)
	}
	identity, err := certs.Identify(chain[0])
	if err != nil {
		return nil, "", fmt.Errorf("%s is not the certificate of a gateway or an operator", target)
	}
	if identity.Role == certs.ControlPlane {
		return nil, "", errors.New("only control planes read the list, so a control plane's own certificate cannot be revoked; change the authority")
	}
	return chain[0].SerialNumber, identity.String(), nil
}

// serialIn returns the serial number of the certificate in a file, or "" if there is none.
func serialIn(path string) string {
	text, _ := os.ReadFile(path)
	chain := certs.Parse(string(text))
	if len(chain) == 0 {
		return ""
	}
	return certs.FormatSerial(chain[0].SerialNumber)
}
