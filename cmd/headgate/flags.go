package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/headgate/headgate/cmd/headgate/internal/standalone"
	"github.com/headgate/headgate/controlplane/config"
)

const moduleUsage = "`path` of libheadgate.so (default: $HEADGATE_MODULE, else beside headgate or in ../lib)"

// gatewayFlags choose one group of a configuration file.
type gatewayFlags struct {
	file, group string
}

func (f *gatewayFlags) register(cmd *cobra.Command) {
	f.registerOptional(cmd)
	cobra.CheckErr(cmd.MarkFlagRequired("config"))
}

func (f *gatewayFlags) registerOptional(cmd *cobra.Command) {
	registerConfig(cmd, &f.file, "the configuration `file`")
	cmd.Flags().StringVar(&f.group, "group", "", "the group's `name`, when the configuration has several")
}

func registerConfig(cmd *cobra.Command, file *string, usage string) {
	cmd.Flags().StringVarP(file, "config", "c", "", usage)
	cobra.CheckErr(cmd.MarkFlagFilename("config", "yaml", "yml"))
}

func checkTimeout(timeout time.Duration) error {
	if timeout <= 0 {
		return errors.New("--timeout must be above zero, as in 30s")
	}
	return nil
}

// rejectFileArgument rejects a positional argument, which is most likely the configuration file.
func rejectFileArgument(_ *cobra.Command, args []string) error {
	if len(args) > 0 {
		return fmt.Errorf("unexpected argument %q; give the file with -c", args[0])
	}
	return nil
}

func (f *gatewayFlags) loadToRender(cmd *cobra.Command) (*config.Group, error) {
	loaded, err := config.LoadToRender(f.file, f.group)
	if err != nil {
		return nil, err
	}
	warn(cmd.ErrOrStderr(), loaded, nil)
	return loaded.Groups[0], nil
}

// registerPrograms adds the flags that say where Envoy and the module are.
func registerPrograms(cmd *cobra.Command, options *standalone.Options) {
	cmd.Flags().StringVar(&options.Envoy, "envoy", "", "`path` of Envoy (default: $HEADGATE_ENVOY, else envoy on the PATH)")
	cmd.Flags().StringVar(&options.Module, "module", "", moduleUsage)
}

func checkListenerFlag(file, listener string) error {
	if listener != "" && file == "" {
		return errors.New("--listener needs the configuration; add -c FILE")
	}
	return nil
}

// outlineListener reads no secret, since the commands that use it create those secrets.
func outlineListener(file, name string) (*config.Listener, error) {
	outline, err := config.LoadWithoutSecrets(file)
	if err != nil {
		return nil, err
	}
	return outline.Listener(name)
}
