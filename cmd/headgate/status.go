package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/fleet"
)

// shortVersion is as much of a version as a table shows.
const shortVersion = 8

func statusCommand() *cobra.Command {
	var flags fleetFlags
	cmd := &cobra.Command{
		Use:   "status --control-plane HOST:PORT --cert FILE",
		Short: "Show whether a fleet has the current configuration",
		Long: `List a fleet's gateways, each with the version of the configuration that it has accepted or why it
refused, and the control plane's own problems with the file. It fails unless the whole file is in force on every gateway.`,
		Example: `  headgate certs --operator alice
  headgate status --control-plane localhost:9645 --cert fleet/operator-alice.pem`,
		Args: cobra.NoArgs,
		PreRunE: func(cmd *cobra.Command, _ []string) error {
			if flags.controlPlane == "" {
				return errors.New("say where a control plane is with --control-plane HOST:PORT")
			}
			return flags.check(cmd)
		},
		RunE: func(cmd *cobra.Command, _ []string) error {
			client, err := flags.connect()
			if err != nil {
				return err
			}
			ctx, cancel := context.WithTimeout(cmd.Context(), commandTimeout)
			defer cancel()
			response, err := client.Status(ctx, &api.StatusRequest{Group: flags.group})
			if err != nil {
				return err
			}
			return errors.Join(printAs(cmd, flags.output, response, showStatus), shortfall(response))
		},
	}
	flags.register(cmd, "only this group's `name`")
	return cmd
}

// shortfall says why the file is not in force everywhere, if it is not.
func shortfall(response *api.StatusResponse) error {
	var faults []string
	if own := response.GetControlPlane(); own.GetRefused() || len(own.GetHeldBack())+len(own.GetProblems()) > 0 {
		faults = append(faults, "the configuration has problems")
	}
	if len(response.GetGateways()) == 0 {
		faults = append(faults, "no gateway is connected")
	}
	for _, g := range response.GetGateways() {
		if g.GetState() != fleet.Current {
			faults = append(faults, fmt.Sprintf("%s: %s", printable(g.GetId()), g.GetState()))
		}
	}
	if len(faults) == 0 {
		return nil
	}
	return errors.New(strings.Join(faults, "; "))
}

func showStatus(out io.Writer, response *api.StatusResponse) {
	defer showCertificates(out, response)
	showControlPlane(out, response.GetControlPlane())
	if len(response.GetGateways()) == 0 {
		return
	}
	rows, problems := [][]string{{"GATEWAY", "GROUP", "ZONE", "STATE", "VERSION", "READY", "CLIENTS", "ENVOY", "HEADGATE"}}, []string{}
	for _, g := range response.GetGateways() {
		ready, clients := map[bool]string{true: "yes", false: "no"}[g.GetReady()], fmt.Sprint(g.GetConnections())
		if g.GetState() == fleet.Silent {
			ready, clients = "", ""
		}
		row := []string{g.GetId(), g.GetGroup(), g.GetZone(), g.GetState(), abridge(g.GetVersion()), ready, clients, g.GetEnvoyRelease(), g.GetRelease()}
		for i := range row {
			row[i] = cmp.Or(row[i], "-")
		}
		rows = append(rows, row)
		for _, problem := range g.GetProblems() {
			problems = append(problems, printable(g.GetId())+": "+printable(problem))
		}
	}
	fmt.Fprintln(out)
	if showTable(out, rows); len(problems) > 0 {
		fmt.Fprintf(out, "\n%s\n", strings.Join(problems, "\n"))
	}
}

func showControlPlane(out io.Writer, own *api.ControlPlaneStatus) {
	fmt.Fprintf(out, "Control plane %s loaded its configuration %s ago.\n", own.GetRelease(), wholeSeconds(time.Since(own.GetLoaded().AsTime())))
	for _, group := range slices.Sorted(maps.Keys(own.GetVersions())) {
		limits := "on each gateway by itself, since it has no ledger"
		if ledger := own.GetLedgers()[group]; ledger != "" {
			limits = "across its gateways, through the ledger at " + printable(ledger)
		}
		fmt.Fprintf(out, "Group %s is at version %s. Its limits hold %s.\n", group, abridge(own.GetVersions()[group]), limits)
	}
	if own.GetRefused() {
		fmt.Fprintln(out, "The files have changed since, and cannot be served.")
	}
	if held := own.GetHeldBack(); len(held) > 0 {
		fmt.Fprintf(out, "Subscriptions held back: %s.\n", printable(strings.Join(held, ", ")))
	}
	for _, problem := range own.GetProblems() {
		fmt.Fprintln(out, " ", printable(problem))
	}
}

func abridge(version string) string { return version[:min(len(version), shortVersion)] }
