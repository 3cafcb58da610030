package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/cmd/headgate/internal/compare"
	"github.com/headgate/headgate/cmd/headgate/internal/explain"
	"github.com/headgate/headgate/controlplane/config"
	"github.com/headgate/headgate/policy"
)

type validateFlags struct {
	gatewayFlags
	acls    aclFlags
	against string
	connect bool
	timeout time.Duration
}

func validateCommand() *cobra.Command {
	var flags validateFlags
	cmd := &cobra.Command{
		Use:   "validate -c FILE",
		Short: "Check a configuration, and say what it enforces and needs",
		Long: `Check a configuration and the secrets that it names, and report every error at once. Then say what
each listener enforces and needs: ports, DNS and certificate names, and the gateway's Kafka ACLs.
Each security setting is shown with its origin: the default, the group, the listener or a variable.

It uses no network unless --connect is given. With --group it reads only that group's secrets.

With -o it prints only the ACLs, as JSON or as kafka-acls commands for a shell.

With --against it says instead what moving from an older file would do: which listeners would drain,
which clients would lose access and which consumers would lose their offsets. It reads none of the older file's secrets.`,
		Example: `  headgate validate -c headgate.yaml
  headgate validate -c headgate.yaml --group external --connect
  headgate validate -c headgate.yaml -o kafka-acls --kafka-acls 'kafka-acls.sh --command-config admin.properties' | sh -e
  headgate validate -c proposed.yaml --against headgate.yaml`,
		Args: rejectFileArgument,
		PreRunE: func(cmd *cobra.Command, _ []string) error {
			if cmd.Flags().Changed("against") && flags.against == "" {
				return errors.New("--against needs the older file")
			}
			if flags.against != "" && flags.acls.wanted() {
				return errors.New("--against prints only text")
			}
			return errors.Join(flags.acls.check(), checkTimeout(flags.timeout))
		},
		RunE: func(cmd *cobra.Command, _ []string) error { return flags.validate(cmd) },
	}
	flags.register(cmd)
	flags.acls.register(cmd)
	cmd.Flags().Lookup("group").Usage = "describe only the group of this `name`, and read only its secrets"
	cmd.Flags().StringVar(&flags.against, "against", "", "say what would change from this older `file`")
	cmd.Flags().BoolVar(&flags.connect, "connect", false, "also try each ledger, registry, identity provider and cluster, its brokers, source topics and ACLs")
	cmd.Flags().DurationVar(&flags.timeout, "timeout", 15*time.Second, "how long --connect may take")
	return cmd
}

func (f *validateFlags) validate(cmd *cobra.Command) error {
	overrides, badVariables := policy.Overrides(os.Getenv)
	loaded, err := f.load()
	if err := errors.Join(err, badVariables); err != nil {
		return err
	}
	report := cmd.OutOrStdout()
	if f.acls.wanted() {
		report = cmd.ErrOrStderr() // standard output is for a program
		err = f.acls.print(cmd, loaded)
	} else {
		err = f.describe(report, loaded, overrides)
	}
	if err != nil {
		return err
	}
	warn(cmd.ErrOrStderr(), loaded, overrides)
	if f.connect {
		if err := f.tryConnecting(cmd.Context(), report, loaded); err != nil {
			return err
		}
	}
	_, err = fmt.Fprintln(report, f.file, "is valid.")
	return err
}

func (f *validateFlags) load() (*config.Config, error) {
	if f.group == "" {
		return config.Load(f.file)
	}
	return config.LoadGroup(f.file, f.group)
}

func (f *validateFlags) describe(w io.Writer, loaded *config.Config, overrides *api.Security) error {
	if f.against == "" {
		if err := explain.Groups(w, loaded, overrides); err != nil {
			return err
		}
		return explain.Suspended(w, loaded)
	}
	old, err := config.LoadForComparison(f.against, f.file)
	if err != nil {
		return err
	}
	return compare.Configs(old, loaded, f.group).Print(w, f.against)
}
