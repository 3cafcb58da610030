package xds

import (
	"fmt"

	"github.com/headgate/headgate/controlplane/config"
	"github.com/headgate/headgate/policy"
)

// Ports is how many ports a group's listeners bind.
func Ports(group *config.Group) (ports int) {
	for _, listener := range group.Listeners {
		ports += 1 + len(listener.BrokerPorts)
	}
	if group.Placement != nil {
		ports++
	}
	return ports
}

// capacity is how many clients Envoy can accept without running out of file descriptors.
func capacity(options Options, ports int) (int64, error) {
	if options.OpenFiles == 0 {
		return policy.MaxConnections, nil
	}
	clients := policy.Capacity(options.OpenFiles, options.Workers, ports)
	if clients == 0 {
		return 0, fmt.Errorf("the gateway may open %d files, and needs %d before its first client and %d for each; "+
			"raise the limit (ulimit -Hn, or LimitNOFILE under systemd), or use fewer workers or ports",
			options.OpenFiles, policy.ReservedFiles(options.Workers, ports), policy.FilesPerClient)
	}
	return int64(clients), nil
}
