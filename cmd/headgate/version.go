package main

import (
	"fmt"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/headgate/headgate/internal/release"
)

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version, and the Envoy that it is for",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := fmt.Fprintf(cmd.OutOrStdout(), "headgate %s, for Envoy %s (%s, %s/%s)\n",
				release.Name(), release.Envoy, runtime.Version(), runtime.GOOS, runtime.GOARCH)
			return err
		},
	}
}
