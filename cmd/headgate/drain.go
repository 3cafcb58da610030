package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/headgate/headgate/admin"
)

func drainCommand() *cobra.Command {
	var (
		flags   gatewayFlags
		socket  string
		timeout time.Duration
	)
	cmd := &cobra.Command{
		Use:   "drain (-c FILE | --socket PATH)",
		Short: "Take a gateway on this host out of service",
		Long: `Have a gateway fail its health checks, so that its group and its balancer stop naming it, and close each of
its connections between two requests. It returns when none is left. Only a restart undoes it.`,
		Example: `  headgate drain --socket /run/headgate/admin.sock`,
		Args:    fileByFlag,
		PreRunE: func(*cobra.Command, []string) error { return checkTimeout(timeout) },
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if socket == "" {
				if socket, err = findSocket(flags.file, flags.group); err != nil {
					return err
				}
			}
			ctx, cancel := context.WithTimeout(cmd.Context(), timeout)
			defer cancel()
			if err := admin.OverSocket(socket).Drain(ctx); errors.Is(err, context.DeadlineExceeded) {
				return fmt.Errorf("the gateway still has connections after %v; the drain goes on", timeout)
			} else if err != nil {
				return err
			}
			_, err = fmt.Fprintln(cmd.OutOrStdout(), "The gateway has drained.")
			return err
		},
	}
	flags.registerOptional(cmd)
	cmd.Flags().StringVar(&socket, "socket", "", "the `path` of the gateway's admin socket")
	cmd.Flags().DurationVar(&timeout, "timeout", time.Minute, "how long to wait")
	cmd.MarkFlagsOneRequired("config", "socket")
	cmd.MarkFlagsMutuallyExclusive("config", "socket")
	cmd.MarkFlagsMutuallyExclusive("group", "socket")
	return cmd
}
