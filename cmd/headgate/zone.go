package main

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/headgate/headgate/controlplane/config"
)

const zoneVariable = "HEADGATE_ZONE"

// zoneFlag says which zone a gateway is in.
type zoneFlag struct{ given string }

func (f *zoneFlag) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.given, "zone", "", "the gateway's `zone`: one of its placement's, or a rack of one (default: $"+zoneVariable+")")
}

func (f *zoneFlag) value() string { return cmp.Or(f.given, os.Getenv(zoneVariable)) }

// warn reports a gateway that is in none of its group's zones. Such a gateway still serves the clients that connect to it.
func (f *zoneFlag) warn(out io.Writer, group *config.Group) {
	if group.Topology == nil || group.Topology.Zone(group.Topology.ZoneOfGateway(f.value())) != nil {
		return
	}
	var names []string
	for _, zone := range group.Topology.Zones {
		names = append(names, zone.Name)
	}
	fmt.Fprintf(out, "headgate: warning: group %s has a placement, and this gateway is in none of its zones; give --zone one of: %s\n",
		group.Name, strings.Join(names, ", "))
}
