package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/controlplane/config"
	"github.com/headgate/headgate/gateway"
	"github.com/headgate/headgate/policy/placement"
	"github.com/headgate/headgate/xds"
)

type topologyFlags struct {
	operatorFlags
	timeout time.Duration
}

func topologyCommand() *cobra.Command {
	var flags topologyFlags
	cmd := &cobra.Command{
		Use:   "topology " + targetUsage,
		Short: "Show each broker's path, and what the loss of each zone would do",
		Long: `Draw a group's zones with their gateways and brokers, say through which zone each broker is advertised,
and name the source topics that would not survive the loss of a zone. With --control-plane this is what the
gateways see now, and with --socket or --admin what that gateway sees. With -c it needs no running gateway:
it asks the clusters itself, and assumes that every gateway in the file is serving.

It fails if a listener has fewer zones than minZones, or if something could not be looked up.`,
		Example: `  headgate topology -c headgate.yaml
  headgate topology --control-plane localhost:9645 --cert fleet/operator-alice.pem -o json`,
		Args: rejectFileArgument,
		PreRunE: func(cmd *cobra.Command, _ []string) error {
			return cmp.Or(checkTimeout(flags.timeout), flags.check(cmd))
		},
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx, cancel := context.WithTimeout(cmd.Context(), flags.timeout)
			defer cancel()
			response, err := flags.fetch(ctx)
			if err != nil {
				return err
			}
			err = printAs(cmd, flags.output, response, showTopology)
			return errors.Join(err, topologyErrors(response))
		},
	}
	flags.register(cmd)
	cmd.Flag("config").Usage = "the configuration `file`"
	cmd.Flags().DurationVar(&flags.timeout, "timeout", commandTimeout, "how long it may take")
	return cmd
}

func (f *topologyFlags) fetch(ctx context.Context) (*api.TopologyResponse, error) {
	if f.file != "" {
		return f.inspect(ctx)
	}
	return call(ctx, &f.operatorFlags, target.Topology, &api.TopologyRequest{Group: f.group})
}

// inspect reads no secret but the clusters' own.
func (f *topologyFlags) inspect(ctx context.Context) (*api.TopologyResponse, error) {
	outline, err := config.LoadWithoutSecrets(f.file)
	if err != nil {
		return nil, err
	}
	if f.group != "" {
		if _, err := outline.Group(f.group); err != nil {
			return nil, err
		}
	}
	response := &api.TopologyResponse{}
	for _, group := range outline.Groups {
		if group.Placement == nil || f.group != "" && f.group != group.Name {
			continue
		}
		topology, err := gateway.InspectTopology(ctx, group.Policies(), xds.Peers(group, nil))
		if err != nil {
			return nil, err
		}
		response.Groups = append(response.Groups, topology)
	}
	if len(response.GetGroups()) == 0 {
		return nil, errors.New("no group that was asked about has a placement")
	}
	return response, nil
}

func topologyErrors(response *api.TopologyResponse) (err error) {
	for _, group := range response.GetGroups() {
		for _, failure := range group.GetFailures() {
			err = errors.Join(err, fmt.Errorf("group %s: %s", group.GetGroup(), printable(failure)))
		}
		for _, listener := range group.GetListeners() {
			if listener.GetGrade() == string(placement.Fail) {
				err = errors.Join(err, fmt.Errorf("listener %s has fewer than %d zones in service", printable(listener.GetListener()), group.GetMinZones()))
			}
		}
	}
	return err
}
