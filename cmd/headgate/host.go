package main

import (
	"cmp"

	"github.com/spf13/cobra"

	"github.com/headgate/headgate/cmd/headgate/internal/standalone"
	"github.com/headgate/headgate/cmd/headgate/internal/supervisor"
	"github.com/headgate/headgate/xds"
)

// hostFlags describe the Envoy that a printed configuration is for.
type hostFlags struct {
	module    string
	byName    bool
	openFiles uint64
	workers   uint16
}

func (f *hostFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.module, "module", "", moduleUsage)
	cmd.Flags().BoolVar(&f.byName, "module-by-name", false, "name no path: Envoy finds the module in $ENVOY_DYNAMIC_MODULES_SEARCH_PATH")
	cmd.Flags().Uint64Var(&f.openFiles, "open-files", 0, "the `number` of files that Envoy may open, which caps its clients (default: ulimit -Hn here)")
	cmd.Flags().Uint16Var(&f.workers, "workers", 0, "the `number` of Envoy worker threads to reserve file descriptors for (default: one for each CPU here)")
	cmd.MarkFlagsMutuallyExclusive("module", "module-by-name")
}

func (f *hostFlags) options() (xds.Options, error) {
	options, err := standalone.ThisHost(int(f.workers))
	if err != nil {
		return options, err
	}
	options.OpenFiles = cmp.Or(f.openFiles, options.OpenFiles)
	if !f.byName {
		options.Module, err = supervisor.FindModule(f.module)
	}
	return options, err
}
