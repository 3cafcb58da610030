// Package fleet is a control plane's end of its gateways' lines. It sends each gateway its group's secrets, and carries
// operators' commands to them all.
package fleet

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/headgate/headgate/admin"
	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/controlplane/config"
	"github.com/headgate/headgate/internal/certs"
	"github.com/headgate/headgate/xds/ads"
)

const (
	// gatherTime is how long after its start a control plane has heard from every running gateway. They dial every 2 s.
	gatherTime = 3 * time.Second
	// answerTimeout is how long a gateway has to answer a command.
	answerTimeout = 5 * time.Second
	// missedFor is how long a gateway whose line broke still counts. It may be serving clients behind a broken network.
	missedFor = 5 * time.Minute
)

// Fleet is the gateways that one control plane knows.
type Fleet struct {
	server   *ads.Server
	log      *slog.Logger
	supply   supplier
	expiries expiryCache
	watcher  atomic.Pointer[Source]
	lent     admin.Console // nil unless gateways may ask for pages

	// gathered is when commands need no longer wait for gateways to dial.
	gathered time.Time

	mutex      sync.Mutex
	lines      map[*line]struct{}
	departures departures
}

// identity is how a gateway is known from one connection to the next.
type identity struct{ group, id string }

// Register adds the gateways' line and the operators' services to a server that is not serving yet.
func Register(server *ads.Server, log *slog.Logger) *Fleet {
	f := &Fleet{
		server: server, log: log, supply: supplier{server: server, started: time.Now(), groups: map[string]supplied{}},
		gathered: time.Now().Add(gatherTime), lines: map[*line]struct{}{}, departures: newDepartures(),
	}
	api.RegisterLineServiceServer(server, lineService{f})
	api.RegisterAdminServiceServer(server, f)
	api.RegisterFleetServiceServer(server, f)
	api.RegisterTopologyServiceServer(server, f)
	time.AfterFunc(time.Until(f.gathered), f.tellMembers)
	return f
}

// Source keeps loading a configuration, from a file or from Kubernetes.
type Source interface{ Status() config.Status }

// Watch has the status say how the watcher's loads go.
func (f *Fleet) Watch(watcher Source) { f.watcher.Store(&watcher) }

// callerIn returns the caller, if it has that role.
func callerIn(ctx context.Context, role certs.Role) (certs.Identity, error) {
	caller := ads.PeerFrom(ctx)
	if caller.Role != role {
		return caller, status.Errorf(codes.PermissionDenied, "the certificate is that of %s, and this needs one from `headgate certs --%s`", caller, role)
	}
	return caller, nil
}
