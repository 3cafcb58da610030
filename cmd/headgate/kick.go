package main

import (
	"cmp"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/headgate/headgate/admin"
	"github.com/headgate/headgate/api"
)

func kickCommand() *cobra.Command {
	var flags operatorFlags
	request := &api.KickRequest{Selector: &api.ClientSelector{}}
	cmd := &cobra.Command{
		Use:   "kick --subscription NAME " + targetUsage,
		Short: "End clients' connections",
		Long: `End the connections that match all of --subscription, --username and --address; give at least one.
Their clients may reconnect and authenticate again. To keep one out, remove its credential.`,
		Example: `  headgate kick -c headgate.yaml --subscription acme --address 198.51.100.0/24`,
		Args:    checkSelectorArgs,
		PreRunE: func(cmd *cobra.Command, _ []string) error {
			_, err := admin.NewKickSelector(request.GetSelector())
			return cmp.Or(err, flags.check(cmd))
		},
		RunE: func(cmd *cobra.Command, _ []string) error {
			request.Group = flags.group
			return callAndPrint(cmd, &flags, target.Kick, request, showKicked)
		},
	}
	flags.register(cmd)
	registerSelector(cmd, request.GetSelector())
	registerReason(cmd, &request.Reason)
	return cmd
}

func showKicked(out io.Writer, response *api.KickResponse) {
	if len(response.GetClients()) == 0 {
		fmt.Fprintln(out, "No connection matches.")
		return
	}
	fmt.Fprintln(out, "Kicked:")
	showConnections(out, response.GetClients())
}
