package main

import (
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/headgate/headgate/api"
)

func unlockCommand() *cobra.Command {
	var flags operatorFlags
	request := &api.UnlockRequest{}
	cmd := &cobra.Command{
		Use:     "unlock USERNAME " + targetUsage,
		Short:   "End a username's lock",
		Long:    "End the lock that failed authentication attempts have put on a username, and clear those failures at every address.",
		Example: "  headgate unlock acme -c headgate.yaml",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("give one username")
			}
			return nil
		},
		PreRunE: func(cmd *cobra.Command, _ []string) error { return flags.check(cmd) },
		RunE: func(cmd *cobra.Command, args []string) error {
			request.Username, request.Group = args[0], flags.group
			return callAndPrint(cmd, &flags, target.Unlock, request, func(out io.Writer, response *api.UnlockResponse) {
				if len(response.GetLocks()) == 0 {
					fmt.Fprintf(out, "%q was not locked. Its failed authentication attempts have been cleared.\n", request.GetUsername())
					return
				}
				fmt.Fprintln(out, "Unlocked:")
				showLocks(out, response.GetLocks())
			})
		},
	}
	flags.register(cmd)
	registerReason(cmd, &request.Reason)
	return cmd
}
