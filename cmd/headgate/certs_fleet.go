package main

import (
	"github.com/spf13/cobra"

	"github.com/headgate/headgate/internal/certs"
)

// fleetFolder keeps a fleet's authority apart from the one for trials, which clients are given.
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
