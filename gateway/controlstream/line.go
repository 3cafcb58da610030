// Package controlstream is the gateway's end of its own line to each control plane, which carries what xDS cannot: the values of
// secrets, why a policy was refused, and operators' commands.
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
	"github.com/headgate/headgate/internal/safe"
)

const (
	// A line that is down is dialled again after a random delay, which grows between these.
	firstRedial, longestRedial = 50 * time.Millisecond, 2 * time.Second
	// lookUpEvery is how soon a new address behind a name is noticed.
	lookUpEvery = 2 * time.Second
	// farewellTimeout is how long a control plane can hold up a gateway that is stopping.
	farewellTimeout = 500 * time.Millisecond
)

// Gateway is what the lines speak for.
type Gateway struct {
	Service      admin.Service
	GroupSecrets *GroupSecrets
	// Report says how the gateway stands, apart from what the lines know.
	Report func() *api.Report
	// Activity says what its clients have been doing.
	Activity func(*api.ActivityRequest) *api.Activity
	// Topology says how it places brokers, or is nil if it does not.
	Topology func(context.Context) *api.GroupTopology
	// Count is told the size of the group, where a fleet's control planes give it.
	Count func(gateways int)
	// Record is told of each command.
	Record func(admin.Command)
	Log    *slog.Logger
}

// Streams keeps one line open to every control plane.
type Streams struct {
	gateway Gateway
	join    *api.Join
	started time.Time

	files        *certs.Follower // nil on a private socket
	first        *certs.Member   // what the files held at the start
	trusted      *certs.Member   // what they held at the last check, which alone uses it
	certificate  atomic.Pointer[certificate]
	renewalFault atomic.Pointer[string]

	leaving   chan struct{}
	leaveOnce sync.Once
	left      chan struct{}

	mutex sync.Mutex
	names map[string][]string // the addresses behind each name in the join
	kept  map[string]*state   // by address
}

// state is how one line stands.
type state struct {
	client api.LineServiceClient // nil while it is down
	cause  error                 // why it last ended or failed
}

// New checks the gateway's certificate, and dials nothing until Run.
func New(join *api.Join, gateway Gateway) (*Streams, error) {
	l := &Streams{
		gateway: gateway, join: join, started: time.Now(), leaving: make(chan struct{}), left: make(chan struct{}),
		names: map[string][]string{}, kept: map[string]*state{},
	}
	for _, name := range join.GetControlPlanes() {
		if _, private := socketPath(name); private != join.GetStandalone() {
			return nil, fmt.Errorf("%q: a standalone gateway's control plane is at unix:PATH, and any other's at host:port", name)
		}
	}
	return l, l.loadCertificate()
}

// Run returns when ctx ends, or after Leave.
func (l *Streams) Run(ctx context.Context) {
	defer close(l.left)
	var running safe.Group
	for _, name := range l.join.GetControlPlanes() {
		running.Loop(ctx, func() { l.follow(ctx, name, &running) })
	}
	if l.files != nil {
		running.Loop(ctx, func() { l.followCertificate(ctx) })
	}
	running.Wait()
}

// Leave tells the control planes that the gateway is stopping on purpose, so that they do not miss it.
func (l *Streams) Leave() {
	l.leaveOnce.Do(func() { close(l.leaving) })
	select {
	case <-l.left:
	case <-time.After(farewellTimeout):
	}
}

// pause reports whether to go on.
func (l *Streams) pause(ctx context.Context, length time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-l.leaving:
	case <-time.After(length):
		return true
	}
	return false
}

// follow starts a line to each address that a name comes to have.
func (l *Streams) follow(ctx context.Context, name string, running *safe.Group) {
	for failing, more := false, true; more; more = l.pause(ctx, lookUpEvery) {
		addresses, err := Resolve(ctx, name)
		if err != nil && !failing && ctx.Err() == nil {
			l.gateway.Log.Warn("cannot look up a control plane", "name", name, "error", err)
		}
		failing = err != nil
		if failing {
			continue
		}
		for _, address := range l.unkept(name, addresses) {
			running.Loop(ctx, func() { l.keep(ctx, address) })
		}
	}
}

// unkept notes a name's addresses, and returns those that the caller is to keep.
func (l *Streams) unkept(name string, addresses []string) (fresh []string) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.names[name] = addresses
	for _, address := range addresses {
		if l.kept[address] == nil {
			l.kept[address], fresh = &state{}, append(fresh, address)
		}
	}
	return fresh
}

// keep dials again and again, until the line is down and no name leads to its address.
func (l *Streams) keep(ctx context.Context, address string) {
	log := l.gateway.Log.With("controlPlane", address)
	refused := false
	for delay, failing := firstRedial, false; ; delay = min(2*delay, longestRedial) {
		began := time.Now()
		heard, err := l.converse(ctx, address, log)
		renewed := errors.Is(err, errRenewed)
		if renewed || heard && time.Since(began) > longestRedial {
			delay = firstRedial
		}
		if l.hangUp(address, err) || !l.pause(ctx, delay/2+rand.N(delay/2)) {
			return
		}
		// A refusal is news even while the stream is known to be down.
		wasRefused := refused
		refused = status.Code(err) == codes.PermissionDenied
		if !renewed && (heard || !failing || refused && !wasRefused) {
			log.Warn("the line to a control plane is down; the gateway keeps what it has, and dials again", "error", err)
		}
		failing = true
	}
}

func (l *Streams) pickUp(address string, client api.LineServiceClient) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	*l.kept[address] = state{client: client}
}

func (l *Streams) hangUp(address string, cause error) (forGood bool) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	*l.kept[address], forGood = state{cause: cause}, true
	for _, addresses := range l.names {
		forGood = forGood && !slices.Contains(addresses, address)
	}
	l.gateway.GroupSecrets.lose(address, forGood)
	if forGood {
		delete(l.kept, address)
	}
	return forGood
}

// AllDown reports whether no control plane is reached.
func (l *Streams) AllDown() bool {
	up, _ := l.survey()
	return len(up) == 0
}

// addresses returns those of the control planes whose streams are up, and those of the others.
func (l *Streams) addresses() (up, down []string) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	for address, line := range l.kept {
		if line.client != nil {
			up = append(up, address)
		} else {
			down = append(down, address)
		}
	}
	return up, down
}

// survey returns the lines that are up, and the addresses of those that are down.
func (l *Streams) survey() (up []api.LineServiceClient, down []string) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	for address, line := range l.kept {
		if line.client != nil {
			up = append(up, line.client)
		} else {
			down = append(down, address)
		}
	}
	slices.Sort(down)
	return up, down
}
