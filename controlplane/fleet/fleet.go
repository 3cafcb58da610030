// Package fleet is a control plane's end of its gateways' control streams. It sends each gateway its group's secrets, and forwards
// operators' commands to all of them.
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
	// reconnectWindow is how long after its start a control plane can expect every running gateway to have connected. They retry every
	// 2 s.
	reconnectWindow = 3 * time.Second
	// answerTimeout is how long a gateway has to answer a command.
	answerTimeout = 5 * time.Second
	// goneAfter is how long a gateway whose control stream broke still counts. It may be serving clients behind a broken network.
	goneAfter = 5 * time.Minute
)

// Fleet is the gateways that one control plane knows.
type Fleet struct {
	server            *ads.Server
	log               *slog.Logger
	groupStates       groupStateCache
	expiries          expiryCache
	watcher           atomic.Pointer[Source]
	standaloneConsole admin.Console // nil unless a standalone gateway may ask for the console's pages

	// reconnectDeadline is when commands stop waiting for gateways to connect.
	reconnectDeadline time.Time

	mutex      sync.Mutex
	streams    map[*controlStream]struct{}
	departures departures
}

// identity is how a gateway is known from one connection to the next.
type identity struct{ group, id string }

// Register adds the gateways' control stream and the operators' services to a server that is not serving yet.
func Register(server *ads.Server, log *slog.Logger) *Fleet {
	f := &Fleet{
		server: server, log: log, groupStates: groupStateCache{server: server, started: time.Now(), groups: map[string]cachedGroupState{}},
		reconnectDeadline: time.Now().Add(reconnectWindow), streams: map[*controlStream]struct{}{}, departures: newDepartures(),
	}
	api.RegisterLineServiceServer(server, gatewayService{f})
	api.RegisterAdminServiceServer(server, f)
	api.RegisterFleetServiceServer(server, f)
	api.RegisterTopologyServiceServer(server, f)
	time.AfterFunc(time.Until(f.reconnectDeadline), f.publishMembers)
	return f
}

// Source keeps loading a configuration, from a file or from Kubernetes.
type Source interface{ Status() config.Status }

// Watch makes the status report the results of the watcher's loads.
func (f *Fleet) Watch(watcher Source) { f.watcher.Store(&watcher) }

// requireRole returns the caller, and an error unless it has that role.
func requireRole(ctx context.Context, role certs.Role) (certs.Identity, error) {
	caller := ads.PeerFrom(ctx)
	if caller.Role != role {
		return caller, status.Errorf(codes.PermissionDenied, "the certificate is that of %s, and this needs one from `headgate certs --%s`", caller, role)
	}
	return caller, nil
}
