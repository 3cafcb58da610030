package main

import (
	"context"
	"log/slog"

	"github.com/spf13/cobra"

	"github.com/headgate/headgate/config"
	"github.com/headgate/headgate/fleet"
)

// sourceFlags say where a control plane's configuration is kept.
type sourceFlags struct{ file string }

func (f *sourceFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringVarP(&f.file, "config", "c", "", "the configuration `file`")
	cobra.CheckErr(cmd.MarkFlagFilename("config", "yaml", "yml"))
	cobra.CheckErr(cmd.MarkFlagRequired("config"))
}

func (f *sourceFlags) watch(ctx context.Context, log *slog.Logger, onLoad func(*config.Config)) (fleet.Source, error) {
	return config.Watch(ctx, f.file, log, onLoad)
}
