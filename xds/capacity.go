package xds

import (
	"fmt"

	"github.com/headgate/headgate/config"
)

const (
	// maxConnections caps a gateway's clients. Each has at most one broker connection, so it caps those too.
	maxConnections = 100_000

	filesPerClient = 2
	// filesPerThread covers an event loop. Each thread also has its own copy of every listening socket.
	filesPerThread = 8
	// spareFiles are for logs, the admin address and the module's own connections to brokers.
	spareFiles = 512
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

// capacity is the number of clients that cannot use up Envoy's open files.
func capacity(options Options, ports int) (int64, error) {
	if options.OpenFiles == 0 {
		return maxConnections, nil
	}
	reserved := uint64(spareFiles + (filesPerThread+ports)*(options.Workers+1))
	if options.OpenFiles < reserved+filesPerClient {
		return 0, fmt.Errorf("the gateway may open %d files, and needs %d before its first client and %d for each; "+
			"raise the limit (ulimit -Hn, or LimitNOFILE under systemd), or use fewer workers or ports",
			options.OpenFiles, reserved, filesPerClient)
	}
	return int64(min((options.OpenFiles-reserved)/filesPerClient, maxConnections)), nil
}
