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

	"github.com/headgate/headgate/admin"
	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/controlplane/diagnosis"
	"github.com/headgate/headgate/controlplane/fleet"
)

// shortVersion is as much of a version as a table shows.
const shortVersion = 8

func statusCommand() *cobra.Command {
	var flags operatorFlags
	cmd := &cobra.Command{
		Use:   "status " + targetUsage,
		Short: "Show whether a gateway or a fleet has the current configuration",
		Long: `List a fleet's gateways, or one gateway, with the version of the configuration that each has accepted or why it
refused, and the control plane's own problems with the file. It fails unless the whole file is in force on every gateway
that is not gone.`,
		Example: `  headgate status -c headgate.yaml
  headgate status --control-plane localhost:9645 --cert fleet/operator-alice.pem`,
		Args:    rejectFileArgument,
		PreRunE: func(cmd *cobra.Command, _ []string) error { return flags.check(cmd) },
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx, cancel := context.WithTimeout(cmd.Context(), commandTimeout)
			defer cancel()
			response, err := call(ctx, &flags, target.Status, &api.StatusRequest{Group: flags.group})
			if err != nil {
				return err
			}
			err = printAs(cmd, flags.output, response, showStatus)
			if flags.controlPlane != "" {
				warnOfEmptyGroups(cmd.ErrOrStderr(), response, flags.group)
			}
			return errors.Join(err, checkInForce(response))
		},
	}
	flags.register(cmd)
	return cmd
}

// checkInForce returns an error unless the whole configuration is in force on every gateway. It ignores gateways that are gone, or
// a script that waits for success would wait for ever.
func checkInForce(response *api.StatusResponse) error {
	var problems []string
	if own := response.GetControlPlane(); own.GetRefused() || len(own.GetHeldBack())+len(own.GetProblems()) > 0 {
		problems = append(problems, "the configuration has problems")
	}
	if !slices.ContainsFunc(response.GetGateways(), func(g *api.GatewayStatus) bool { return g.GetState() != fleet.Gone }) {
		problems = append(problems, "no gateway is connected")
	}
	for _, g := range response.GetGateways() {
		if !slices.Contains([]string{fleet.Current, fleet.Gone, admin.StateStatic}, g.GetState()) {
			problems = append(problems, fmt.Sprintf("%s: %s", printable(g.GetId()), g.GetState()))
		}
	}
	if len(problems) == 0 {
		return nil
	}
	return errors.New(strings.Join(problems, "; "))
}

// warnOfEmptyGroups names the requested groups that have no gateway, which a table of healthy gateways would hide.
func warnOfEmptyGroups(out io.Writer, response *api.StatusResponse, only string) {
	for _, group := range slices.Sorted(maps.Keys(response.GetControlPlane().GetVersions())) {
		served := slices.ContainsFunc(response.GetGateways(), func(g *api.GatewayStatus) bool {
			return g.GetGroup() == group && g.GetState() != fleet.Gone
		})
		if !served && (only == "" || only == group) {
			fmt.Fprintf(out, "warning: group %s has no gateway\n", group)
		}
	}
}

func showStatus(out io.Writer, response *api.StatusResponse) {
	if own := response.GetControlPlane(); own != nil {
		showControlPlane(out, own)
	} else {
		fmt.Fprintln(out, "This is one gateway's own status. It does not know whether the configuration's files have problems.")
	}
	showGateways(out, response)
	showCertificates(out, response)
}

func showGateways(out io.Writer, response *api.StatusResponse) {
	if len(response.GetGateways()) == 0 {
		return
	}
	rows := [][]string{{"GATEWAY", "GROUP", "ZONE", "STATE", "VERSION", "READY", "CLIENTS", "ENVOY", "HEADGATE"}}
	var problems []string
	for _, g := range response.GetGateways() {
		rows = append(rows, gatewayRow(g))
		for _, problem := range problemsOf(g) {
			problems = append(problems, printable(g.GetId())+": "+printable(problem))
		}
	}
	fmt.Fprintln(out)
	showTable(out, rows)
	if len(problems) > 0 {
		fmt.Fprintf(out, "\n%s\n", strings.Join(problems, "\n"))
	}
}

func gatewayRow(g *api.GatewayStatus) []string {
	var ready, clients string
	if g.GetState() != fleet.Silent && g.GetState() != fleet.Gone {
		ready = map[bool]string{true: "yes", false: "no"}[g.GetReady()]
		clients = fmt.Sprint(g.GetConnections())
	}
	row := []string{g.GetId(), g.GetGroup(), g.GetZone(), g.GetState(), shortenVersion(g.GetVersion()), ready, clients, g.GetEnvoyRelease(), g.GetRelease()}
	for i := range row {
		row[i] = cmp.Or(row[i], "-")
	}
	return row
}

// problemsOf returns the details that the console shows for the gateway too.
func problemsOf(status *api.GatewayStatus) []string {
	gateway := diagnosis.DiagnoseGateway(status)
	if gateway.Health == diagnosis.Gone {
		return append(gateway.Details, "it is listed until it returns or is replaced, or until `headgate forget`")
	}
	return gateway.Details
}

func showControlPlane(out io.Writer, own *api.ControlPlaneStatus) {
	fmt.Fprintf(out, "Control plane %s loaded its configuration %s ago.\n", own.GetRelease(), wholeSeconds(time.Since(own.GetLoaded().AsTime())))
	for _, group := range slices.Sorted(maps.Keys(own.GetVersions())) {
		limits := "to each gateway separately, since it has no ledger"
		if ledger := own.GetLedgers()[group]; ledger != "" {
			limits = "across its gateways, through the ledger at " + printable(ledger)
		}
		fmt.Fprintf(out, "Group %s is at version %s. Its limits apply %s.\n", group, shortenVersion(own.GetVersions()[group]), limits)
	}
	if own.GetRefused() {
		fmt.Fprintln(out, "All or part of the configuration cannot be served until its errors are fixed.")
	}
	if held := own.GetHeldBack(); len(held) > 0 {
		fmt.Fprintf(out, "Subscriptions held back: %s.\n", printable(strings.Join(held, ", ")))
	}
	for _, problem := range own.GetProblems() {
		fmt.Fprintln(out, " ", printable(problem))
	}
}

func shortenVersion(version string) string { return version[:min(len(version), shortVersion)] }
