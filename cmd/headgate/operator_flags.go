package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/headgate/headgate/admin"
	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/controlplane/config"
	"github.com/headgate/headgate/controlplane/fleet"
	"github.com/headgate/headgate/internal/secret"
)

const (
	tokenVariable = "HEADGATE_ADMIN_TOKEN"
	// targetUsage stands for the flags of [operatorFlags] in a command's usage line.
	targetUsage = "(-c FILE | --socket PATH | --admin HOST:PORT | --control-plane HOST:PORT --cert FILE)"
)

// target is a running gateway or fleet.
type target interface {
	admin.Service
	admin.Inspector
	api.ConsoleServiceServer
	Close()
}

// operatorFlags say where a running gateway or fleet is, and how to print its answer. Every operator's command has them.
type operatorFlags struct {
	file, socket, address, controlPlane string
	group, tokenFile                    string
	operator                            memberFlags
	output                              outputFlag
}

func (f *operatorFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	registerConfig(cmd, &f.file, "the configuration `file` of a gateway that this user runs on this host")
	flags.StringVar(&f.socket, "socket", "", "the `path` of the gateway's admin socket")
	flags.StringVar(&f.address, "admin", "", "the gateway's admin address, as `host:port`")
	flags.StringVar(&f.controlPlane, "control-plane", "", "any one of a fleet's control planes, as `host:port`")
	flags.StringVar(&f.group, "group", "", "the group's `name`: with -c, when the file has several; with --control-plane, in place of all")
	flags.StringVar(&f.tokenFile, "token-file", "",
		"the `file` that holds the token for --admin (default: $"+tokenVariable+", else the one generated for this user on this host)")
	f.operator.register(cmd, "")
	f.output.register(cmd)
}

func (f *operatorFlags) check(cmd *cobra.Command) error {
	return cmp.Or(f.checkTarget(), f.checkFleetFlags(cmd), f.output.check())
}

// checkTarget requires exactly one way to reach a gateway or a fleet, and only the flags that go with it.
func (f *operatorFlags) checkTarget() error {
	ways := 0
	for _, way := range []string{f.file, f.socket, f.address, f.controlPlane} {
		if way != "" {
			ways++
		}
	}
	_, _, addressErr := net.SplitHostPort(f.address)
	switch {
	case ways != 1:
		return errors.New("say where the gateway is with one of -c FILE, --socket PATH and --admin HOST:PORT, or reach a fleet with --control-plane HOST:PORT")
	case f.address != "" && (addressErr != nil || strings.Contains(f.address, "/")):
		return fmt.Errorf("--admin takes a host:port, such as %s", api.Default_Admin_Bind)
	case f.group != "" && f.file == "" && f.controlPlane == "":
		return errors.New("--group needs the configuration or a fleet; add -c FILE or --control-plane HOST:PORT")
	case f.tokenFile != "" && f.address == "":
		return errors.New("--token-file goes with --admin; no other way needs a token")
	case f.controlPlane == "" && f.operator != memberFlags{}:
		return errors.New("--cert, --key and --ca go with --control-plane")
	}
	return nil
}

func (f *operatorFlags) checkFleetFlags(cmd *cobra.Command) error {
	if f.controlPlane == "" {
		return nil
	}
	host, _, _ := net.SplitHostPort(f.controlPlane) // empty if it fails
	switch {
	case host == "" || strings.Contains(f.controlPlane, "/"):
		return errors.New("--control-plane takes a host:port, such as localhost:9645")
	case f.operator.Cert == "":
		return errors.New("add --cert FILE, with a certificate from `headgate certs --operator NAME`")
	case cmd.Flags().Changed("group") && f.group == "":
		return errors.New("--group is empty; leave it out to mean every group")
	}
	return nil
}

func (f *operatorFlags) connect(ctx context.Context) (target, error) {
	if f.controlPlane != "" {
		return f.connectFleet(f.controlPlane)
	}
	return f.connectGateway(ctx)
}

func (f *operatorFlags) connectFleet(controlPlane string) (*fleet.Client, error) {
	files, err := f.operator.files()
	if err != nil {
		return nil, err
	}
	client, err := fleet.NewClient(controlPlane, files)
	return client, withCertsAdvice(err, "--operator NAME")
}

func (f *operatorFlags) connectGateway(ctx context.Context) (*admin.Client, error) {
	switch {
	case f.socket != "":
		return admin.OverSocket(f.socket), nil
	case f.file != "":
		socket, err := findSocket(f.file, f.group)
		return admin.OverSocket(socket), err
	case f.tokenFile != "":
		token, err := secret.Read(&api.Secret{Source: &api.Secret_File{File: f.tokenFile}})
		return admin.OverTCP(f.address, token), err
	case os.Getenv(tokenVariable) != "":
		return admin.OverTCP(f.address, os.Getenv(tokenVariable)), nil
	}
	return admin.OverTCP(admin.FindToken(ctx, f.address)), nil
}

// findSocket returns the admin socket of the gateway that runs a group of that file.
func findSocket(file, name string) (string, error) {
	// A gateway runs despite errors inside subscriptions, so those errors must not stop a command from finding it.
	outline, err := config.LoadForComparison(file, file)
	if problems, ok := errors.AsType[config.Problems](err); ok {
		return "", errors.New("the file has errors, so the gateway's socket cannot be found from it; use --socket or --admin\n" + problems.Error())
	} else if err != nil {
		return "", err
	}
	group, err := outline.Group(name)
	if err != nil {
		return "", err
	}
	return admin.FindSocket(group.Policies())
}
