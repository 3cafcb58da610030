package main

import (
	"cmp"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/headgate/headgate/admin"
	"github.com/headgate/headgate/api"
)

func clientsCommand() *cobra.Command {
	var flags operatorFlags
	request := &api.ClientsRequest{Selector: &api.ClientSelector{}}
	cmd := &cobra.Command{
		Use:   "clients " + targetUsage,
		Short: "List the clients of a gateway or a fleet",
		Long:  "List the authenticated connections of a running gateway or fleet, and the usernames that are locked.",
		Example: `  headgate clients -c headgate.yaml
  headgate clients --admin 127.0.0.1:9644 --subscription acme -o json
  headgate clients --control-plane localhost:9645 --cert fleet/operator-alice.pem --group external`,
		Args: checkSelectorArgs,
		PreRunE: func(cmd *cobra.Command, _ []string) error {
			_, err := admin.NewSelector(request.GetSelector())
			return cmp.Or(err, flags.check(cmd))
		},
		RunE: func(cmd *cobra.Command, _ []string) error {
			request.Group = flags.group
			return callAndPrint(cmd, &flags, target.Clients, request, func(out io.Writer, response *api.ClientsResponse) {
				if response.GetSubscriptionNotServed() {
					fmt.Fprintf(cmd.ErrOrStderr(), "headgate: no gateway serves the subscription %q: it does not exist, is suspended, or has no grant there\n",
						request.GetSelector().GetSubscription())
				}
				showClients(out, response)
			})
		},
	}
	flags.register(cmd)
	registerSelector(cmd, request.GetSelector())
	return cmd
}

func showClients(out io.Writer, response *api.ClientsResponse) {
	if len(response.GetClients()) == 0 {
		fmt.Fprintln(out, "No connections.")
	} else {
		showConnections(out, response.GetClients())
	}
	if len(response.GetLocks()) > 0 {
		fmt.Fprintln(out)
		showLocks(out, response.GetLocks())
	}
}
