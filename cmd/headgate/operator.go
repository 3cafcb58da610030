package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/proto"

	"github.com/headgate/headgate/admin"
	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/config"
	"github.com/headgate/headgate/internal/secret"
)

const (
	tokenVariable  = "HEADGATE_ADMIN_TOKEN"
	commandTimeout = 30 * time.Second
)

// operatorFlags say where a running gateway or fleet is, and how to print its answer.
type operatorFlags struct {
	fleetFlags
	file, socket, address, tokenFile string
}

func (f *operatorFlags) register(cmd *cobra.Command) {
	f.fleetFlags.register(cmd, "the group's `name`: with -c, when the file has several; with --control-plane, in place of all")
	flags := cmd.Flags()
	registerConfig(cmd, &f.file, "the configuration `file` of a gateway that this user runs on this host")
	flags.StringVar(&f.socket, "socket", "", "the `path` of the gateway's admin socket")
	flags.StringVar(&f.address, "admin", "", "the gateway's admin address, as `host:port`")
	flags.StringVar(&f.tokenFile, "token-file", "", "the `file` that holds the token for --admin (default: $"+tokenVariable+")")
}

func (f *operatorFlags) check(cmd *cobra.Command) error {
	ways := 0
	for _, way := range []string{f.file, f.socket, f.address, f.controlPlane} {
		if way != "" {
			ways++
		}
	}
	_, _, notAddress := net.SplitHostPort(f.address)
	switch {
	case ways != 1:
		return errors.New("say where the gateway is with one of -c FILE, --socket PATH and --admin HOST:PORT, or reach a fleet with --control-plane HOST:PORT")
	case f.address != "" && (notAddress != nil || strings.Contains(f.address, "/")):
		return fmt.Errorf("--admin takes a host:port, such as %s", api.Default_Admin_Bind)
	case f.group != "" && f.file == "" && f.controlPlane == "":
		return errors.New("--group needs the configuration or a fleet; add -c FILE or --control-plane HOST:PORT")
	case f.tokenFile != "" && f.address == "":
		return errors.New("--token-file goes with --admin; the socket needs no token")
	}
	return f.fleetFlags.check(cmd)
}

func (f *operatorFlags) connect() (admin.Service, error) {
	if f.controlPlane != "" {
		return f.fleetFlags.connect()
	}
	if f.address != "" {
		token, err := f.token()
		return admin.OverTCP(f.address, token), err
	}
	if f.socket != "" {
		return admin.OverSocket(f.socket), nil
	}
	socket, err := findSocket(f.file, f.group)
	return admin.OverSocket(socket), err
}

// findSocket looks where a gateway that runs a group of that file takes commands.
func findSocket(file, name string) (string, error) {
	outline, err := config.Outline(file)
	if err != nil {
		return "", err
	}
	group, err := outline.Group(name)
	if err != nil {
		return "", err
	}
	return admin.FindSocket(group.Policies())
}

func (f *operatorFlags) token() (string, error) {
	if f.tokenFile == "" {
		return os.Getenv(tokenVariable), nil
	}
	return secret.Read(&api.Secret{Source: &api.Secret_File{File: f.tokenFile}})
}

// outcome is the response to a command.
type outcome interface {
	proto.Message
	GetSilent() []*api.SilentGateway
}

// ask sends one command and prints the answer. It then fails if any gateway is missing from that.
func ask[Request any, Response outcome](
	cmd *cobra.Command, f *operatorFlags,
	method func(admin.Service, context.Context, Request) (Response, error), request Request, show func(io.Writer, Response),
) error {
	service, err := f.connect()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(cmd.Context(), commandTimeout)
	defer cancel()
	response, err := method(service, ctx, request)
	if refusal, ok := errors.AsType[*admin.Refusal](err); ok && refusal.Status == http.StatusUnauthorized {
		return fmt.Errorf("%w; give it with --token-file or $%s", err, tokenVariable)
	} else if err != nil {
		return err
	}
	return errors.Join(printAs(cmd, f.output, response, show), silence(response.GetSilent()))
}

func silence(gateways []*api.SilentGateway) error {
	if len(gateways) == 0 {
		return nil
	}
	lines := []string{"the command did not reach every gateway:"}
	for _, g := range gateways {
		lines = append(lines, fmt.Sprintf("  %s of group %s: %s", printable(g.GetGateway()), g.GetGroup(), printable(g.GetReason())))
	}
	return errors.New(strings.Join(lines, "\n"))
}

func registerSelector(cmd *cobra.Command, selector *api.ClientSelector) {
	cmd.Flags().StringVar(&selector.Subscription, "subscription", "", "only this subscription's `name`")
	cmd.Flags().StringVar(&selector.Username, "username", "", "only this user's `name`")
	cmd.Flags().StringVar(&selector.Address, "address", "", "only clients at this IP `address`, address:port or CIDR range")
}

// selectByFlag refuses an empty flag too, which would choose more clients than was meant.
func selectByFlag(cmd *cobra.Command, args []string) error {
	if len(args) > 0 {
		return fmt.Errorf("unexpected argument %q; choose clients with --subscription, --username or --address", args[0])
	}
	for _, name := range []string{"subscription", "username", "address"} {
		if flag := cmd.Flags().Lookup(name); flag.Changed && flag.Value.String() == "" {
			return fmt.Errorf("--%s is empty", name)
		}
	}
	return nil
}

func registerReason(cmd *cobra.Command, reason *string) {
	cmd.Flags().StringVar(reason, "reason", "", "the `text` that the audit log gives as the reason")
}
