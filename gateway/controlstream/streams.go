// Package controlstream is the gateway's end of the gRPC stream to each control plane. It carries what xDS cannot: the values
// of secrets, the reason why a policy was rejected, and operators' commands.
package controlstream

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/headgate/headgate/admin"
	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/internal/certs"
	"github.com/headgate/headgate/internal/controlplaneconn"
	"github.com/headgate/headgate/internal/safe"
)

const (
	// A stream that is down reconnects after a random delay, which grows between these limits.
	minReconnectDelay, maxReconnectDelay = 50 * time.Millisecond, 2 * time.Second
	// resolveInterval is how soon a new address behind a name is noticed.
	resolveInterval = 2 * time.Second
	// leaveTimeout is the longest that a control plane can delay a gateway that is stopping.
	leaveTimeout = 500 * time.Millisecond
)

// Gateway is what the streams need from the gateway.
type Gateway struct {
	Service      admin.Service
	GroupSecrets *GroupSecrets
	// Report returns the gateway's status, without the state of the streams.
	Report func() *api.Report
	// Activity says what its clients have been doing.
	Activity func(*api.ActivityRequest) *api.Activity
	// Topology says how it places brokers, or is nil if it does not.
	Topology func(context.Context) *api.GroupTopology
	// Count is called with the number of gateways in the group, when a fleet's control planes send it.
	Count func(gateways int)
	// Record audits an operator's command.
	Record func(admin.Command)
	Log    *slog.Logger
}

// Streams keeps one control stream open to every control plane.
type Streams struct {
	gateway Gateway
	join    *api.Join
	started time.Time

	files        *certs.Follower // nil on a private socket
	initial      *certs.Member   // what the files held at the start
	trusted      *certs.Member   // what they held at the last check; only watchCertificate uses it
	certificate  atomic.Pointer[certificate]
	renewalError atomic.Pointer[string]

	leaving   chan struct{}
	leaveOnce sync.Once
	left      chan struct{}

	mutex   sync.Mutex
	names   map[string][]string     // the addresses behind each name in the join
	streams map[string]*streamState // by address
}

type streamState struct {
	client api.LineServiceClient // nil while it is down
	cause  error                 // why it last ended or failed
}

// New checks the gateway's certificate, and dials nothing until Run.
func New(join *api.Join, gateway Gateway) (*Streams, error) {
	s := &Streams{
		gateway: gateway, join: join, started: time.Now(), leaving: make(chan struct{}), left: make(chan struct{}),
		names: map[string][]string{}, streams: map[string]*streamState{},
	}
	for _, name := range join.GetControlPlanes() {
		if _, private := controlplaneconn.SocketPath(name); private != join.GetStandalone() {
			return nil, fmt.Errorf("%q: a standalone gateway's control plane is at unix:PATH, and any other's at host:port", name)
		}
	}
	return s, s.loadCertificate()
}

// Run returns when ctx ends, or after Leave.
func (s *Streams) Run(ctx context.Context) {
	defer close(s.left)
	var running safe.Group
	for _, name := range s.join.GetControlPlanes() {
		running.Loop(ctx, func() { s.resolveLoop(ctx, name, &running) })
	}
	if s.files != nil {
		running.Loop(ctx, func() { s.watchCertificate(ctx) })
	}
	running.Wait()
}

// Leave tells the control planes that the gateway is stopping on purpose, so that they do not report it as lost.
func (s *Streams) Leave() {
	s.leaveOnce.Do(func() { close(s.leaving) })
	select {
	case <-s.left:
	case <-time.After(leaveTimeout):
	}
}

// sleep returns false, early, if the gateway is stopping.
func (s *Streams) sleep(ctx context.Context, length time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-s.leaving:
	case <-time.After(length):
		return true
	}
	return false
}

// resolveLoop resolves a control plane's name again and again, and opens a stream to each new address.
func (s *Streams) resolveLoop(ctx context.Context, name string, running *safe.Group) {
	failing := false
	for {
		addresses, err := controlplaneconn.Resolve(ctx, name)
		if err == nil {
			for _, address := range s.addAddresses(name, addresses) {
				running.Loop(ctx, func() { s.reconnectLoop(ctx, address) })
			}
		} else if !failing && ctx.Err() == nil {
			s.gateway.Log.Warn("cannot look up a control plane", "name", name, "error", err)
		}
		failing = err != nil
		if !s.sleep(ctx, resolveInterval) {
			return
		}
	}
}

// addAddresses records a name's addresses, and returns those that have no stream yet.
func (s *Streams) addAddresses(name string, addresses []string) (added []string) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.names[name] = addresses
	for _, address := range addresses {
		if s.streams[address] == nil {
			s.streams[address] = &streamState{}
			added = append(added, address)
		}
	}
	return added
}

// reconnectLoop keeps a stream open to the address, until the stream is down and no name resolves to the address.
func (s *Streams) reconnectLoop(ctx context.Context, address string) {
	log := s.gateway.Log.With("controlPlane", address)
	refused := false
	for delay, failing := minReconnectDelay, false; ; delay = min(2*delay, maxReconnectDelay) {
		began := time.Now()
		received, err := s.runStream(ctx, address, log)
		renewed := errors.Is(err, errRenewed)
		if renewed || received && time.Since(began) > maxReconnectDelay {
			delay = minReconnectDelay
		}
		removed := s.markDown(address, err)
		if removed || !s.sleep(ctx, delay/2+rand.N(delay/2)) {
			return
		}
		// A rejection is logged even if the stream is already known to be down.
		wasRefused := refused
		refused = status.Code(err) == codes.PermissionDenied
		if !renewed && (received || !failing || refused && !wasRefused) {
			log.Warn("the control stream is down; the gateway keeps its configuration, and reconnects", "error", err)
		}
		failing = true
	}
}

func (s *Streams) markUp(address string, client api.LineServiceClient) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	*s.streams[address] = streamState{client: client}
}

// markDown records why a stream ended. If no name resolves to its address any more, it removes the address.
func (s *Streams) markDown(address string, cause error) (removed bool) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	*s.streams[address] = streamState{cause: cause}
	removed = true
	for _, addresses := range s.names {
		if slices.Contains(addresses, address) {
			removed = false
		}
	}
	s.gateway.GroupSecrets.disconnect(address, removed)
	if removed {
		delete(s.streams, address)
	}
	return removed
}

// AllDown reports whether no control plane is reached.
func (s *Streams) AllDown() bool {
	up, _ := s.clients()
	return len(up) == 0
}

// addresses returns those of the control planes whose streams are up, and those of the others.
func (s *Streams) addresses() (up, down []string) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for address, stream := range s.streams {
		if stream.client != nil {
			up = append(up, address)
		} else {
			down = append(down, address)
		}
	}
	return up, down
}

// clients returns the clients of the streams that are up, and the addresses of those that are down.
func (s *Streams) clients() (up []api.LineServiceClient, down []string) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for address, stream := range s.streams {
		if stream.client != nil {
			up = append(up, stream.client)
		} else {
			down = append(down, address)
		}
	}
	slices.Sort(down)
	return up, down
}
