package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/headgate/headgate/cmd/headgate/internal/standalone"
	"github.com/headgate/headgate/controlplane/config"
	"github.com/headgate/headgate/policy"
)

// defaultDrainTimeout ends within the 30 s that Kubernetes gives a pod.
const defaultDrainTimeout = 25 * time.Second

var envoyLogLevels = []string{"trace", "debug", "info", "warn", "error"}

func runCommand() *cobra.Command {
	var (
		flags     gatewayFlags
		zone      zoneFlag
		bootstrap string
		options   standalone.Options
		workers   uint16
	)
	cmd := &cobra.Command{
		Use:   "run (-c FILE | --bootstrap FILE)",
		Short: "Run one gateway",
		Long: `Start Envoy with the listeners of one group, say on stderr when they accept connections, and follow the
file's changes. With --bootstrap, the gateway takes all that from its control planes instead. SIGINT or SIGTERM
fails readiness, drains the connections and stops it. Envoy never outlives this command.`,
		Example: `  headgate run -c headgate.yaml --group external
  headgate run --bootstrap envoy.yaml`,
		Args: rejectFileArgument,
		PreRunE: func(*cobra.Command, []string) error {
			if level := options.EnvoyLogLevel; level != "" && !slices.Contains(envoyLogLevels, level) {
				return fmt.Errorf("there is no log level %q; use one of %s", level, strings.Join(envoyLogLevels, ", "))
			}
			if options.DrainTimeout < 0 {
				return errors.New("--drain-timeout cannot be negative; 0 closes connections at once")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			ctx, stop := untilSignal(cmd.Context())
			defer stop()
			options.Workers = int(workers)
			options.Log = cmd.ErrOrStderr()
			var gateway *standalone.Gateway
			if cmd.Flags().Changed("bootstrap") {
				gateway, err = startJoined(ctx, bootstrap, options)
			} else {
				gateway, err = startStandalone(ctx, flags, zone, options)
			}
			if err != nil {
				return unlessStopped(ctx, err)
			}
			return gateway.Wait()
		},
	}
	flags.registerOptional(cmd)
	zone.register(cmd)
	registerPrograms(cmd, &options)
	cmd.Flags().StringVar(&bootstrap, "bootstrap", "", "join the control planes of this `file`, from headgate bootstrap")
	cmd.Flags().DurationVar(&options.DrainTimeout, "drain-timeout", defaultDrainTimeout, "how long connections get to finish when the gateway stops")
	cmd.Flags().Uint16Var(&workers, "workers", 0, "the `number` of Envoy's worker threads (default: one for each CPU)")
	cmd.Flags().StringVar(&options.EnvoyLogLevel, "envoy-log-level", "",
		"Envoy's own log `level`: "+strings.Join(envoyLogLevels, ", ")+" (default: warn)")
	cmd.MarkFlagsOneRequired("config", "bootstrap")
	for _, flag := range []string{"config", "group", "module", "zone"} {
		cmd.MarkFlagsMutuallyExclusive("bootstrap", flag)
	}
	return cmd
}

func startStandalone(ctx context.Context, flags gatewayFlags, zone zoneFlag, options standalone.Options) (*standalone.Gateway, error) {
	// The module reads the variables itself. Checking them here reports a bad one sooner and more clearly.
	overrides, err := policy.Overrides(os.Getenv)
	if err != nil {
		return nil, err
	}
	options.Zone = zone.value()
	options.Loaded = func(loaded *config.Config) {
		warn(options.Log, loaded, overrides)
		zone.warn(options.Log, loaded.Groups[0])
	}
	gateway, err := standalone.Start(ctx, flags.file, flags.group, options)
	if err == nil {
		announceGatewayConsole(ctx, options.Log, gateway)
		announce(options.Log, gateway)
	}
	return gateway, err
}

func startJoined(ctx context.Context, file string, options standalone.Options) (*standalone.Gateway, error) {
	bootstrap, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	if len(bootstrap) == 0 { // Envoy would run, and do nothing.
		return nil, fmt.Errorf("%s is empty; write it with `headgate bootstrap`", file)
	}
	// There is nothing to reload, but a service manager's SIGHUP must not stop the gateway.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP)
	gateway, err := standalone.Join(ctx, bootstrap, options)
	if err == nil {
		fmt.Fprintf(options.Log, "headgate: the gateway has started, and serves what its control planes send (Envoy %s, pid %d)\n",
			gateway.Version, gateway.PID())
	}
	return gateway, err
}

// announce writes once, so that Envoy's lines cannot come between its own.
func announce(out io.Writer, gateway *standalone.Gateway) {
	var text strings.Builder
	for _, listener := range gateway.Group.Listeners {
		transport := "TLS"
		if listener.TLS == nil {
			transport = "plaintext"
		}
		fmt.Fprintf(&text, "headgate: listener %s: bootstrap at %s, %s", listener.Policy.GetListener(), listener.Bind, transport)
		if ports := listener.BrokerPorts; len(ports) > 0 {
			fmt.Fprintf(&text, ", brokers on ports %d-%d", ports[0], ports[len(ports)-1])
		}
		text.WriteString("\n")
	}
	warnOfUnusableListeners(&text, gateway.Group)
	fmt.Fprintf(&text, "headgate: up to %d client connections\n", gateway.MaxClients)
	fmt.Fprintf(out, "%sheadgate: group %s is ready (Envoy %s, pid %d)\n", &text, gateway.Group.Name, gateway.Version, gateway.PID())
}

// warnOfUnusableListeners names the listeners that accept connections but that no client can use.
func warnOfUnusableListeners(out io.Writer, group *config.Group) {
	unusable := 0
	for _, listener := range group.Listeners {
		if reason := listener.Policy.GetUnusable(); reason != "" {
			unusable++
			fmt.Fprintf(out, "headgate: warning: no client can use listener %s, since %s; `headgate validate` says what is wrong\n", listener.Policy.GetListener(), reason)
		}
	}
	if unusable > 0 && unusable == len(group.Listeners) {
		fmt.Fprintln(out, "headgate: warning: /readyz fails until a listener can be used")
	}
}
