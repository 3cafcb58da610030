package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/controlplane/fleet"
	"github.com/headgate/headgate/internal/controlplaneconn"
)

func forgetCommand() *cobra.Command {
	var (
		flags operatorFlags
		all   bool
	)
	cmd := &cobra.Command{
		Use:   "forget (GATEWAY | --all) --control-plane HOST:PORT --cert FILE",
		Short: "Stop listing a gateway that is gone",
		Long: `Drop a gateway that is no longer connected from the status and the console. Each control plane keeps its own
list, so this tells every address behind the name in --control-plane. Repeat it for control planes with other names.`,
		Example: `  headgate forget dmz-2 --control-plane localhost:9645 --cert fleet/operator-alice.pem`,
		Args: func(_ *cobra.Command, args []string) error {
			if all && len(args) == 0 || !all && len(args) == 1 && args[0] != "" {
				return nil
			}
			return errors.New("give one gateway's name, or --all")
		},
		PreRunE: func(cmd *cobra.Command, _ []string) error {
			if flags.controlPlane == "" {
				return errors.New("only a fleet's control planes remember gateways that are gone; use --control-plane HOST:PORT")
			}
			return flags.check(cmd)
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			request := &api.ForgetRequest{Group: flags.group}
			if !all {
				request.Id = args[0]
			}
			ctx, cancel := context.WithTimeout(cmd.Context(), commandTimeout)
			defer cancel()
			response, err := forget(ctx, &flags, request)
			if err != nil && len(response.GetGateways()) == 0 {
				return err
			}
			printErr := printAs(cmd, flags.output, response, showForgotten)
			return errors.Join(printErr, err)
		},
	}
	flags.register(cmd)
	cmd.Flags().BoolVar(&all, "all", false, "forget every gateway that is gone")
	return cmd
}

// forget continues after a control plane that fails, and lists each gateway once.
func forget(ctx context.Context, flags *operatorFlags, request *api.ForgetRequest) (*api.ForgetResponse, error) {
	addresses, err := controlplaneconn.Resolve(ctx, flags.controlPlane)
	if err != nil {
		return nil, err
	}
	all := &api.ForgetResponse{}
	var failures, unknown error
	for _, address := range addresses {
		client, err := flags.connectFleet(address)
		if err != nil {
			return nil, err
		}
		response, err := client.Forget(ctx, request)
		client.Close()
		if errors.Is(err, fleet.ErrNotFound) { // it may have started after the gateway left
			unknown = err
		} else if err != nil {
			failures = errors.Join(failures, err)
		}
		for _, g := range response.GetGateways() {
			if !slices.ContainsFunc(all.GetGateways(), func(o *api.GatewayStatus) bool { return o.GetId() == g.GetId() && o.GetGroup() == g.GetGroup() }) {
				all.Gateways = append(all.Gateways, g)
			}
		}
	}
	if len(all.GetGateways()) == 0 {
		return all, cmp.Or(failures, unknown)
	}
	return all, failures
}

func showForgotten(out io.Writer, response *api.ForgetResponse) {
	if len(response.GetGateways()) == 0 {
		fmt.Fprintln(out, "No gateway is gone.")
	}
	for _, g := range response.GetGateways() {
		fmt.Fprintf(out, "Forgot %s of group %s.\n", printable(g.GetId()), g.GetGroup())
	}
}
