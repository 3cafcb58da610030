// Package standalone runs a gateway on this host: one that is its own control plane, or one that joins others.
package standalone

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"runtime"
	"syscall"
	"time"

	"github.com/headgate/headgate/cmd/headgate/internal/supervisor"
	"github.com/headgate/headgate/controlplane/config"
	"github.com/headgate/headgate/internal/certs"
	"github.com/headgate/headgate/xds"
)

// Options say where the gateway's parts are and how to run them.
type Options struct {
	Envoy, Module string // Paths. If one is empty, the usual locations are searched.
	Workers       int
	EnvoyLogLevel string
	Zone          string // of a gateway that is its own control plane
	Log           io.Writer
	// Terminal, if set, gets a warning about the Envoy found in place of Log.
	Terminal io.Writer
	// Withheld are environment variables to keep from the gateway, besides those that hold clients' passwords.
	Withheld []string
	// DrainTimeout is how long connections get to finish when the gateway stops.
	DrainTimeout time.Duration
	// Loaded, if set, is called with the configuration that the gateway will start with.
	Loaded func(*config.Config)
}

// Gateway is a running Envoy.
type Gateway struct {
	*supervisor.Process
	Version supervisor.Version
	// Group is what it started with, and MaxClients how many client connections it can hold. [Join] knows neither.
	Group      *config.Group
	MaxClients int64
}

// ThisHost describes an Envoy that is started here with so many workers, or with 0 one for each CPU. It names no module.
func ThisHost(workers int) (xds.Options, error) {
	var limit syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit); err != nil {
		return xds.Options{}, fmt.Errorf("reading the limit on open files: %w", err)
	}
	// Envoy raises its soft limit to the hard one as it starts.
	return xds.Options{SystemCA: certs.FindSystemCA(), OpenFiles: limit.Max, Workers: cmp.Or(workers, runtime.NumCPU())}, nil
}

// Join starts the gateway of a bootstrap. It does not wait for a control plane, which may be down for long.
// The gateway drains and stops when ctx ends.
func Join(ctx context.Context, bootstrap []byte, options Options) (*Gateway, error) {
	return launch(ctx, supervisor.Options{Config: bootstrap, SkipListenerWait: true}, options)
}

func launch(ctx context.Context, how supervisor.Options, options Options) (*Gateway, error) {
	path, err := supervisor.Find(options.Envoy)
	if err != nil {
		return nil, err
	}
	version, err := supervisor.CheckVersion(ctx, path)
	if err != nil {
		return nil, err
	}
	if version.Untested() {
		fmt.Fprintln(cmp.Or(options.Terminal, options.Log), "headgate: warning:", version.Warning())
	}
	how.Path = path
	how.Workers = options.Workers
	how.LogLevel = options.EnvoyLogLevel
	how.Log = options.Log
	how.Withheld = append(how.Withheld, options.Withheld...)
	how.DrainTimeout = options.DrainTimeout
	process, err := supervisor.Start(ctx, how)
	if err != nil {
		return nil, err
	}
	return &Gateway{Process: process, Version: version}, nil
}
