package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"strconv"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/headgate/headgate/admin"
	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/cmd/headgate/internal/standalone"
	quoting "github.com/headgate/headgate/internal/shell"
)

func consoleCommand() *cobra.Command {
	var flags operatorFlags
	cmd := &cobra.Command{
		Use:   "console " + targetUsage,
		Short: "Print a link that opens the console",
		Long: `Print the link to the console of a running gateway or control plane. It holds a token, and works until that
process stops. Where an admin token is set, the link holds none, and the browser asks for that token.`,
		Example: `  headgate console -c headgate.yaml
  headgate console --admin 127.0.0.1:9640`,
		Args:    rejectFileArgument,
		PreRunE: func(cmd *cobra.Command, _ []string) error { return flags.check(cmd) },
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx, cancel := context.WithTimeout(cmd.Context(), commandTimeout)
			defer cancel()
			link, err := call(ctx, &flags, target.Link, &api.LinkRequest{})
			if err != nil {
				return err
			}
			return printAs(cmd, flags.output, link, func(out io.Writer, link *api.LinkResponse) {
				fmt.Fprintln(out, printable(admin.Link(flags.consoleAddress(link.GetAddress()), link.GetToken())))
			})
		},
	}
	flags.register(cmd)
	return cmd
}

// consoleAddress is where this host reaches a console that is bound to that address.
func (f *operatorFlags) consoleAddress(bound string) string {
	address, _ := netip.ParseAddrPort(bound)
	host, _, _ := net.SplitHostPort(f.controlPlane) // empty if it fails
	if host != "" && address.Addr().IsUnspecified() {
		return net.JoinHostPort(host, strconv.Itoa(int(address.Port())))
	}
	return cmp.Or(f.address, bound)
}

// announceGatewayConsole prints nothing on an error, since the gateway has already logged why it has no admin address or socket.
func announceGatewayConsole(ctx context.Context, out io.Writer, gateway *standalone.Gateway) {
	link, err := gateway.Link(ctx)
	if err == nil {
		announceConsole(out, link)
	}
}

// announceConsole prints the token only to a terminal. Any other output is probably a log, which others may read.
func announceConsole(out io.Writer, link *api.LinkResponse) {
	file, isFile := out.(*os.File)
	address := link.GetAddress()
	if link.GetToken() == "" || isFile && term.IsTerminal(int(file.Fd())) {
		fmt.Fprintf(out, "headgate: the console is at %s\n", admin.Link(address, link.GetToken()))
		return
	}

	fmt.Fprintf(out, "headgate: the console is at %s; open it with file://%s, or with the link that `headgate console --admin %s` prints\n",
		admin.Link(address, ""), admin.LinkFile(address), quoting.Quote(admin.Dialable(address)))
}
