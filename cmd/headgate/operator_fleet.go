package main

import (
	"errors"
	"net"
	"strings"

	"github.com/spf13/cobra"

	"github.com/headgate/headgate/fleet"
)

// fleetFlags say where a control plane is, who asks it about which group, and how to print the answer.
type fleetFlags struct {
	controlPlane, group string
	output              outputFlag
	operator            memberFlags
}

func (f *fleetFlags) register(cmd *cobra.Command, groupUsage string) {
	cmd.Flags().StringVar(&f.controlPlane, "control-plane", "", "any one of a fleet's control planes, as `host:port`")
	cmd.Flags().StringVar(&f.group, "group", "", groupUsage)
	f.output.register(cmd)
	f.operator.register(cmd, "")
}

func (f *fleetFlags) check(cmd *cobra.Command) error {
	if err := f.output.check(); err != nil {
		return err
	}
	host, _, _ := net.SplitHostPort(f.controlPlane) // empty if it fails
	switch {
	case f.controlPlane == "" && f.operator != memberFlags{}:
		return errors.New("--cert, --key and --ca go with --control-plane")
	case f.controlPlane == "":
		return nil
	case host == "" || strings.Contains(f.controlPlane, "/"):
		return errors.New("--control-plane takes a host:port, such as localhost:9645")
	case f.operator.Cert == "":
		return errors.New("add --cert FILE, with a certificate from `headgate certs --operator NAME`")
	case cmd.Flags().Changed("group") && f.group == "":
		return errors.New("--group is empty; leave it out to mean every group")
	}
	return nil
}

func (f *fleetFlags) connect() (*fleet.Client, error) {
	files, err := f.operator.files()
	if err != nil {
		return nil, err
	}
	client, err := fleet.NewClient(f.controlPlane, files)
	return client, withCertsAdvice(err, "--operator NAME")
}
