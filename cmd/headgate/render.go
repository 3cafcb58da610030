package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/headgate/headgate/internal/release"
	"github.com/headgate/headgate/xds"
)

func renderCommand() *cobra.Command {
	var (
		flags    gatewayFlags
		host     hostFlags
		zone     zoneFlag
		fragment bool
	)
	cmd := &cobra.Command{
		Use:   "render -c FILE",
		Short: "Print a group's Envoy configuration",
		Long: `Print a whole configuration for envoy -c, or with --fragment the listeners and clusters to add to an
Envoy that you already run. Passwords appear as salted verifiers, and other secrets as the files and
environment variables that hold them. Variables that override security settings are left to the module,
which reads them when Envoy starts.`,
		Example: `  headgate render -c headgate.yaml > envoy.yaml
  envoy -c envoy.yaml`,
		Args: rejectFileArgument,
		RunE: func(cmd *cobra.Command, _ []string) error {
			group, err := flags.loadToRender(cmd)
			if err != nil {
				return err
			}
			options, err := host.options()
			if err != nil {
				return err
			}
			options.Zone = zone.value()
			zone.warn(cmd.ErrOrStderr(), group)
			resources, err := xds.Translate(group, options)
			if err != nil {
				return err
			}
			marshal, use := resources.Bootstrap, "Run it with envoy -c, and --disable-hot-restart if the host has another Envoy."
			if fragment {
				marshal, use = resources.Fragment, "Add these listeners and clusters to your Envoy's own."
			}
			text, err := marshal()
			if err != nil {
				return err
			}
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "# Group %q, from headgate render, for Envoy %s.\n# %s\n%s", group.Name, release.Envoy, use, text)
			return err
		},
	}
	flags.register(cmd)
	cmd.Flags().BoolVar(&fragment, "fragment", false, "print only the listeners and clusters")
	host.register(cmd)
	zone.register(cmd)
	return cmd
}
