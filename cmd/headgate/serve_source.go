package main

import (
	"context"
	"log/slog"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/headgate/headgate/controlplane/config"
	"github.com/headgate/headgate/controlplane/config/kube"
	"github.com/headgate/headgate/controlplane/fleet"
)

// sourceFlags say where a control plane's configuration is kept.
type sourceFlags struct {
	file       string
	kubernetes bool
	namespaces kube.Options
}

func (f *sourceFlags) register(cmd *cobra.Command) {
	registerConfig(cmd, &f.file, "the configuration `file`")
	cmd.Flags().BoolVar(&f.kubernetes, "kubernetes", false, "take the configuration from Kubernetes resources, in place of a file")
	cmd.Flags().StringVar(&f.namespaces.Namespace, "namespace", "", "the `namespace` of those resources (default: the pod's, or the kubeconfig's)")
	cmd.Flags().StringSliceVar(&f.namespaces.Teams, "team-namespace", nil, "a further `namespace` whose Subscriptions count")
	cmd.MarkFlagsOneRequired("config", "kubernetes")
	for _, flag := range []string{"kubernetes", "namespace", "team-namespace"} {
		cmd.MarkFlagsMutuallyExclusive("config", flag)
	}
}

func (f *sourceFlags) watch(ctx context.Context, log *slog.Logger, onLoad func(*config.Config)) (fleet.Source, error) {
	if f.kubernetes {
		signal.Ignore(syscall.SIGHUP) // There is nothing to reload, but SIGHUP must not stop the control plane.
		return kube.Watch(ctx, f.namespaces, log, onLoad)
	}
	return config.Watch(ctx, f.file, log, onLoad)
}
