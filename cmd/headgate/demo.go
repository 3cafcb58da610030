package main

import (
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/headgate/headgate/cmd/headgate/internal/demo"
)

func demoCommand() *cobra.Command {
	var options demo.Options
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Take a tour of a gateway; it needs no Kafka",
		Long: `Start a real Envoy in front of a built-in Kafka cluster, on free loopback ports, and show what a partner
can and cannot do. On a terminal it then stays up for your own clients, until Ctrl-C.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx, stop := untilSignal(cmd.Context())
			defer stop()
			return unlessStopped(ctx, demo.Run(ctx, cmd.OutOrStdout(), options))
		},
	}
	registerPrograms(cmd, &options.Gateway)
	cmd.Flags().BoolVar(&options.Stay, "stay", term.IsTerminal(int(os.Stdout.Fd())), "stay up after the tour; on by default on a terminal")
	return cmd
}
