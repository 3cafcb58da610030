package main

import (
	"crypto/rand"
	"fmt"
	"log/slog"
	"net/netip"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/time/rate"

	"github.com/headgate/headgate/admin"
	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/controlplane/config"
	"github.com/headgate/headgate/controlplane/fleet"
	"github.com/headgate/headgate/internal/secret"
)

// consoleServerFlags describe a control plane's admin address.
type consoleServerFlags struct{ bind, tokenFile string }

func (f *consoleServerFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.bind, "admin-bind", "127.0.0.1:9640", "the IP `address` and port of the console, health checks and metrics")
	cmd.Flags().StringVar(&f.tokenFile, "admin-token-file", "", "the `file` of the console's password, in place of a generated link")
}

// token reads the file on every call, so that the password can be changed without a restart.
func (f *consoleServerFlags) token() (string, error) {
	if f.tokenFile == "" {
		return "", nil
	}
	token, err := secret.Read(&api.Secret{Source: &api.Secret_File{File: f.tokenFile}})
	if err == nil {
		err = config.CheckPassword(token)
	}
	if err != nil {
		return "", fmt.Errorf("--admin-token-file: %w", err)
	}
	return token, nil
}

// tokenSource returns a function that reads the current password. While the file is unusable, no password is accepted.
func (f *consoleServerFlags) tokenSource(log *slog.Logger) func() string {
	logSometimes := rate.Sometimes{Interval: time.Minute}
	return func() string {
		token, err := f.token()
		if err != nil {
			logSometimes.Do(func() { log.Error("the console accepts no password until this error is fixed", "error", err) })
			return rand.Text() // an empty password would let the generated token open the console
		}
		return token
	}
}

// serve starts the console's server. If the default address is taken it serves no console, so that control planes can share a
// host.
func (f *consoleServerFlags) serve(cmd *cobra.Command, gateways *fleet.Fleet, commandFlags []string, log *slog.Logger) (stop func(), err error) {
	if _, err := netip.ParseAddrPort(f.bind); err != nil {
		return nil, fmt.Errorf("--admin-bind: %q is not an IP address and port; write it as 127.0.0.1:9640", f.bind)
	}
	refusals := rate.Sometimes{First: 10, Interval: time.Second}
	token := f.tokenSource(log)
	token() // This logs any error now. It does not stop the start, because gateways need their control plane even if it has no console.
	consoleServer := &admin.Server{
		Ready:   func() error { return nil }, // it starts only once a configuration is being served
		Metrics: gateways.Metrics(), Console: gateways.Console(commandFlags...), Log: log,
		Token: token,
		Record: func(c admin.Command) {
			if c.Refusal != nil {
				refusals.Do(func() { log.Warn("refused the console", "client", c.Caller.Address, "reason", c.Refusal.Reason) })
			}
		},
	}
	gateways.ServeLink(consoleServer)
	listener, err := admin.ListenTCP(f.bind)
	if err != nil && cmd.Flags().Changed("admin-bind") {
		return nil, fmt.Errorf("%w; choose another address with --admin-bind", err)
	} else if err != nil {
		log.Warn("serving no console; give this control plane an --admin-bind of its own", "error", err)
		return func() {}, nil
	}
	stop = consoleServer.Serve(listener)
	link, _ := consoleServer.Link(cmd.Context(), &api.LinkRequest{}) // it fails only with no address
	announceConsole(cmd.ErrOrStderr(), link)
	return stop, nil
}
