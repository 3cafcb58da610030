//go:build e2e

package soak

import (
	"flag"
	"net"
	"net/http"
	"os"
	"strconv"
	"testing"

	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/headgate/headgate/internal/testbed"
)

var registryAddress = flag.String("registry", "", "run no test, and be the schema registry at this address")

// A registry is this program, run again, so that it can be killed.
type registry struct {
	*testbed.Process

	address string
}

func startRegistry(t *testing.T) *registry {
	self, err := os.Executable()
	testbed.Must(t, err)
	address := net.JoinHostPort(testbed.Hub, strconv.Itoa(testbed.FreePorts(t, 1)))
	return &registry{testbed.Start(t, "the registry", self, "-registry", address), address}
}

// serveRegistry gives the schema the same id at each start.
func serveRegistry(t testbed.T) {
	fake := srfake.NewRegistry()
	fake.SeedSchema(subject, 1, schemaID, sr.Schema{Schema: schema})
	testbed.Must(t, http.ListenAndServe(*registryAddress, fake.Handler()))
}
