package main

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/headgate/headgate/internal/certs"
)

// fleetFolder keeps a fleet's authority separate from the one for testing, which clients are given.
const fleetFolder = "fleet"

// identityFlags say which member of a fleet a new certificate is for.
type identityFlags struct {
	controlPlane      bool
	gateway, operator string
}

func (f *identityFlags) register(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.controlPlane, "control-plane", false, "make a control plane's certificate")
	cmd.Flags().StringVar(&f.gateway, "gateway", "", "make the certificate of a `group`'s gateways")
	cmd.Flags().StringVar(&f.operator, "operator", "", "make the certificate of the operator with that `name`")
}

func (f *identityFlags) identity(cmd *cobra.Command) (certs.Identity, bool) {
	switch {
	case cmd.Flags().Changed("gateway"):
		return certs.Identity{Role: certs.Gateway, Name: f.gateway}, true
	case cmd.Flags().Changed("operator"):
		return certs.Identity{Role: certs.Operator, Name: f.operator}, true
	}
	return certs.Identity{Role: certs.ControlPlane}, f.controlPlane
}

// issueToMember prints the serial numbers too, since a certificate whose file is gone can be revoked only by that.
func issueToMember(w io.Writer, folder certs.Folder, name string, identity certs.Identity, force bool) error {
	replaced := serialIn(folder.CertPath(name))
	issued, err := folder.Enrol(name, identity, force)
	err = reportIssued(w, folder, name, identity.String(), issued, err)
	if err != nil || identity.Role == certs.ControlPlane {
		return err
	}
	text := fmt.Sprintf("Its serial number is %s.\n", serialIn(folder.CertPath(name)))
	if replaced != "" && !folder.IsRevoked(replaced) {
		text += fmt.Sprintf("The one that it replaces, %s, works until it expires or is revoked with --revoke.\n", replaced)
	}
	_, err = io.WriteString(w, text)
	return err
}
