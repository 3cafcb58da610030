package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/headgate/headgate/api"
)

func drainCommand() *cobra.Command {
	var (
		flags   operatorFlags
		timeout time.Duration
	)
	cmd := &cobra.Command{
		Use:   "drain (-c FILE | --socket PATH)",
		Short: "Take a gateway on this host out of service",
		Long: `Have a gateway fail its health checks, so that its group and its load balancer stop sending clients to it, and close each of
its connections between two requests. It returns when none is left. Only a restart undoes it.`,
		Example: `  headgate drain --socket /run/headgate/admin.sock`,
		Args:    rejectFileArgument,
		PreRunE: func(cmd *cobra.Command, _ []string) error {
			if flags.address != "" || flags.controlPlane != "" {
				return errors.New("only a restart undoes a drain, so it is accepted only on the gateway's own host; use -c FILE or --socket PATH there")
			}
			return cmp.Or(checkTimeout(timeout), flags.check(cmd))
		},
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx, cancel := context.WithTimeout(cmd.Context(), timeout)
			defer cancel()
			gateway, err := flags.connectGateway(ctx)
			if err != nil {
				return err
			}
			err = gateway.Drain(ctx)
			if errors.Is(err, context.DeadlineExceeded) {
				return fmt.Errorf("the gateway still has connections after %v; the drain continues", timeout)
			} else if err != nil {
				return err
			}
			return printAs(cmd, flags.output, &api.DrainResponse{}, func(out io.Writer, _ *api.DrainResponse) {
				fmt.Fprintln(out, "The gateway has drained.")
			})
		},
	}
	flags.register(cmd)
	cmd.Flags().DurationVar(&timeout, "timeout", time.Minute, "how long to wait")
	return cmd
}
