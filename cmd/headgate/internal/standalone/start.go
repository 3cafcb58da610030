package standalone

import (
	"context"
	"fmt"
	"log/slog"
	"path/filepath"
	"runtime/debug"
	"slices"

	"github.com/headgate/headgate/admin"
	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/cmd/headgate/internal/supervisor"
	"github.com/headgate/headgate/controlplane/config"
	"github.com/headgate/headgate/controlplane/fleet"
	"github.com/headgate/headgate/xds"
	"github.com/headgate/headgate/xds/ads"
)

// Start serves one group of a configuration file, and follows the file's changes. An empty name means the only
// group. It returns once the listeners accept connections. The gateway drains and stops when ctx ends.
func Start(ctx context.Context, file, group string, options Options) (*Gateway, error) {
	// The control plane outlasts ctx, so that a revocation still reaches a gateway that is draining.
	serving, stopServing := context.WithCancel(context.WithoutCancel(ctx))
	server, err := follow(serving, file, group, options)
	var gateway *Gateway
	if err == nil {
		context.AfterFunc(serving, server.Stop)
		gateway, err = startEnvoy(ctx, server, options)
	}
	if err != nil {
		stopServing()
		return nil, err
	}
	debug.FreeOSMemory() // Loading a large file leaves hundreds of MiB behind.
	go func() {
		_ = gateway.Wait() // The caller reports how it ended.
		stopServing()
	}()
	return gateway, nil
}

// follow returns a control plane that has published the file, and is not serving yet.
func follow(ctx context.Context, file, group string, options Options) (*ads.Server, error) {
	// With one gateway, its connections and disconnections are not worth logging.
	warnings := slog.New(slog.NewTextHandler(options.Log, &slog.HandlerOptions{Level: slog.LevelWarn}))
	server := ads.NewPrivate(warnings)
	gateways := fleet.Register(server, warnings)
	gateways.ServeConsoleToGateway(operatorFlags(file, group)...)
	// The caller prints the first load's warnings, so they are not logged.
	var level slog.LevelVar
	level.Set(slog.LevelError)
	log := slog.New(slog.NewTextHandler(options.Log, &slog.HandlerOptions{Level: &level}))
	err := server.Follow(func(onLoad func(*config.Config)) error {
		watcher, err := config.WatchGroup(ctx, file, group, log, onLoad)
		gateways.Watch(watcher)
		return err
	})
	if err != nil {
		return nil, err
	}
	level.Set(slog.LevelInfo)
	loaded, _ := server.Config()
	if options.Loaded != nil {
		options.Loaded(loaded)
	}
	return server, nil
}

// operatorFlags are those with which a command reaches this gateway from any directory, for the console to show.
func operatorFlags(file, group string) []string {
	flags := []string{"-c", file}
	if absolute, err := filepath.Abs(file); err == nil {
		flags[1] = absolute
	}
	if group != "" {
		flags = append(flags, "--group", group)
	}
	return flags
}

func startEnvoy(ctx context.Context, server *ads.Server, options Options) (*Gateway, error) {
	loaded, _ := server.Config()
	group := loaded.Groups[0]
	resources, err := join(group, options)
	if err != nil {
		return nil, err
	}
	bootstrap, err := resources.Bootstrap()
	if err != nil {
		return nil, err
	}
	socket, err := supervisor.Listen()
	if err != nil {
		return nil, err
	}
	go func() {
		if err := server.Serve(socket); err != nil && ctx.Err() == nil {
			fmt.Fprintf(options.Log, "headgate: changes no longer reach the gateway: %v\n", err)
		}
	}()
	gateway, err := launch(ctx, supervisor.Options{
		Config: bootstrap, Socket: socket, Ready: accepted(server), Withheld: slices.Clone(group.PasswordVariables),
	}, options)
	if err != nil {
		return nil, err
	}
	gateway.Group, gateway.MaxClients = group, resources.MaxClients
	return gateway, nil
}

func join(group *config.Group, options Options) (*xds.Resources, error) {
	host, err := ThisHost(options.Workers)
	if err != nil {
		return nil, err
	}
	host.Module, err = supervisor.FindModule(options.Module)
	if err != nil {
		return nil, err
	}
	for _, listener := range group.Listeners {
		// Envoy would reject the cluster with a message that does not say how to fix it.
		if tls := listener.Policy.GetCluster().GetTls(); tls != nil && tls.GetCa() == nil && host.SystemCA == "" {
			return nil, fmt.Errorf("listener %s: %w", listener.Policy.GetListener(), xds.ErrNoSystemCA)
		}
	}

	return xds.Join(&api.Join{
		ControlPlanes: []string{"unix:" + supervisor.SocketPath}, Id: admin.StandaloneName(group.Name), Group: group.Name, Zone: options.Zone, Standalone: true,
	}, xds.Ports(group), host)
}

// accepted returns a readiness check. Envoy's own is not enough: it reports ready even when it has rejected everything that it was
// sent.
func accepted(server *ads.Server) func() (bool, error) {
	return func() (bool, error) {
		for _, state := range server.Envoys() {
			if len(state.Refusals) > 0 {
				return false, fmt.Errorf("%w: %w", supervisor.ErrRefused, state.Refusals[0])
			}
			if state.Current() {
				return true, nil
			}
		}
		return false, nil
	}
}
