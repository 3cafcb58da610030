// Command headgate opens a private Kafka cluster to partners and the public through a stock Envoy.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/headgate/headgate/cmd/headgate/internal/supervisor"
	"github.com/headgate/headgate/controlplane/config"
	"github.com/headgate/headgate/internal/release"
)

// Scripts and service managers depend on these.
const (
	exitOK     = 0
	exitFailed = 1
	exitUsage  = 2
	exitDied   = 3
)

func main() {
	os.Exit(execute(context.Background(), rootCommand()))
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "headgate",
		Short: "A Kafka gateway that runs inside Envoy",
		Long: `Headgate opens a private Kafka cluster to partners and the public. Clients speak plain Kafka to a
stock Envoy, where a filter authenticates them and shows them only their own virtual topics.

Exit codes: 0 done, or stopped by a signal; 1 failed; 2 wrong command line; 3 a running gateway's Envoy died.`,
		Example: `  headgate demo                         take the tour; it needs no Kafka
  headgate validate -c headgate.yaml    check a configuration
  headgate run -c headgate.yaml         serve it`,
		Version:       release.Name(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetVersionTemplate("headgate {{.Version}}\n")
	root.AddCommand(
		bootstrapCommand(),
		certsCommand(),
		clientsCommand(),
		consoleCommand(),
		credentialCommand(),
		demoCommand(),
		drainCommand(),
		forgetCommand(),
		kickCommand(),
		renderCommand(),
		runCommand(),
		serveCommand(),
		statusCommand(),
		topologyCommand(),
		traceCommand(),
		unlockCommand(),
		validateCommand(),
		versionCommand(),
	)
	refuseRepeatedFlags(root)
	return root
}

// execute runs the command line, reports any error and returns the exit code.
func execute(ctx context.Context, root *cobra.Command) int {
	// Cobra has no type for a wrong command line. It is any error that comes before a command starts.
	started := false
	for _, command := range root.Commands() {
		if run := command.RunE; run != nil {
			command.RunE = func(cmd *cobra.Command, args []string) error {
				started = true
				return run(cmd, args)
			}
		}
	}
	command, err := root.ExecuteContextC(ctx)
	if err == nil {
		return exitOK
	}
	if problems, ok := errors.AsType[config.Problems](err); ok {
		// Each line starts with a file name and a position, as editors expect.
		fmt.Fprintln(root.ErrOrStderr(), problems)
		return exitFailed
	}
	fmt.Fprintln(root.ErrOrStderr(), "headgate:", err)
	switch {
	case !started:
		fmt.Fprintf(root.ErrOrStderr(), "See `%s --help`.\n", command.CommandPath())
		return exitUsage
	case errors.Is(err, supervisor.ErrDied):
		return exitDied
	default:
		return exitFailed
	}
}

// untilSignal ends the context on SIGINT or SIGTERM. A second signal ends the process at once.
func untilSignal(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	return ctx, stop
}

// unlessStopped drops the error of work that a signal cut short.
func unlessStopped(ctx context.Context, err error) error {
	select {
	case <-ctx.Done():
		return nil
	default:
		return err
	}
}
