package main

import (
	"context"
	"fmt"
	"log/slog"
	"net"

	"github.com/spf13/cobra"

	"github.com/headgate/headgate/controlplane/config"
	"github.com/headgate/headgate/controlplane/fleet"
	"github.com/headgate/headgate/internal/certs"
	"github.com/headgate/headgate/xds/ads"
)

func serveCommand() *cobra.Command {
	var (
		bind       string
		source     sourceFlags
		member     memberFlags
		adminFlags consoleServerFlags
	)
	cmd := &cobra.Command{
		Use:   "serve (-c FILE | --kubernetes)",
		Short: "Run a control plane",
		Long: `Serve each group's listeners, policies and certificates to the gateways that hold that group's
certificate, until SIGINT or SIGTERM. A change to the file, or to a file that it names, reaches them at once,
and with --kubernetes so does a change to a resource or its Secrets. Gateways keep serving while no control plane is up.`,
		Example: `  headgate certs --control-plane
  headgate serve -c headgate.yaml --bind 0.0.0.0:9645`,
		Args: rejectFileArgument,
		RunE: func(cmd *cobra.Command, _ []string) error {
			files, err := member.files()
			if err != nil {
				return err
			}
			log := slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil))
			server, err := ads.New(log, files)
			if err != nil {
				return withCertsAdvice(err, "--control-plane")
			}
			ctx, stop := untilSignal(cmd.Context())
			defer stop()
			gateways := fleet.Register(server, log)
			err = server.Follow(func(onLoad func(*config.Config)) error {
				watcher, err := source.watch(ctx, log, onLoad)
				if err == nil {
					gateways.Watch(watcher)
				}
				return err
			})
			if err != nil {
				return unlessStopped(ctx, err)
			}
			listener, err := net.Listen("tcp", bind)
			if err != nil {
				return fmt.Errorf("%w; choose another address with --bind", err)
			}
			stopConsole, err := adminFlags.serve(cmd, gateways, operatorFlagsFor(listener.Addr(), files), log)
			if err != nil {
				return err
			}
			defer stopConsole()
			fmt.Fprintf(cmd.ErrOrStderr(), "headgate: the control plane is ready at %s\n", listener.Addr())
			context.AfterFunc(ctx, server.Stop)
			return unlessStopped(ctx, server.Serve(listener))
		},
	}
	source.register(cmd)
	cmd.Flags().StringVar(&bind, "bind", "127.0.0.1:9645", "the `address` and port for gateways and operators")
	adminFlags.register(cmd)
	member.register(cmd, certs.Folder(fleetFolder).CertPath(string(certs.ControlPlane)))
	cmd.Flags().StringVar(&member.Revoked, "revoked", "", "the `file` of revoked certificates, which must exist (default: revoked.txt beside the authorities, if there is one)")
	return cmd
}
