package fleet

import (
	"context"
	"crypto/x509"
	"errors"
	"io"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/internal/certs"
	"github.com/headgate/headgate/xds/ads"
)

// maxName limits the length of each name in a gateway's registration.
const maxName = 256

var errStreamEnded = errors.New("its control stream ended before it answered")

// member is one gateway. Its group comes from its certificate, and it reports the rest itself.
type member struct {
	identity
	zone, host, release, address string
	chain                        []*x509.Certificate
	// started is on this control plane's clock.
	started time.Time
}

// controlStream is one gateway's open control stream.
type controlStream struct {
	member
	commands chan *api.Command
	ended    <-chan struct{}
	// gateways is the size of its group, and resized signals a change of it.
	gateways atomic.Uint32
	resized  chan struct{}

	mutex      sync.Mutex
	lastNumber uint64
	waiting    map[uint64]chan *api.CommandResult
}

// gatewayService implements LineService in api/controlstream.proto.
type gatewayService struct{ *Fleet }

func (s gatewayService) Open(stream api.LineService_OpenServer) error {
	cs, err := register(stream)
	if err != nil {
		return err
	}
	s.add(cs)
	s.publishMembers()
	defer s.memberLeft()
	// Sending has its own goroutine, so that the disconnection of a gateway that does not read is still noticed.
	ended := make(chan error, 2)
	go func() { ended <- cs.receive(stream) }()
	go func() { ended <- s.send(cs, stream) }()
	err = <-ended
	stopped := errors.Is(err, io.EOF)
	s.remove(cs, stopped)
	if stopped {
		return nil
	}
	return err
}

// register reads a gateway's first message, and checks it against the gateway's certificate.
func register(stream api.LineService_OpenServer) (*controlStream, error) {
	ctx := stream.Context()
	caller, err := requireRole(ctx, certs.Gateway)
	if err != nil {
		return nil, err
	}
	first, err := stream.Recv()
	if err != nil {
		return nil, err
	}
	r := first.GetRegistration()
	if err := checkRegistration(r, caller.Name); err != nil {
		return nil, err
	}
	return &controlStream{
		member: member{
			identity: identity{caller.Name, r.GetId()}, zone: r.GetZone(), host: r.GetHost(), release: r.GetRelease(),
			address: addressOf(ctx), chain: ads.ChainFrom(ctx), started: time.Now().Add(-r.GetUptime().AsDuration()),
		},
		commands: make(chan *api.Command),
		ended:    ctx.Done(),
		resized:  make(chan struct{}, 1),
		waiting:  map[uint64]chan *api.CommandResult{},
	}, nil
}

func checkRegistration(r *api.Registration, certifiedGroup string) error {
	longestName := max(len(r.GetId()), len(r.GetGroup()), len(r.GetZone()), len(r.GetHost()), len(r.GetRelease()))
	switch {
	case r == nil || longestName > maxName:
		return status.Errorf(codes.InvalidArgument, "a control stream starts with a registration, whose names have at most %d bytes", maxName)
	case r.GetGroup() != "" && r.GetGroup() != certifiedGroup:
		return status.Errorf(codes.PermissionDenied, "the bootstrap is for group %q, and the certificate for %q", r.GetGroup(), certifiedGroup)
	}
	return nil
}

func addressOf(ctx context.Context) string {
	if caller, ok := peer.FromContext(ctx); ok {
		return strings.ToValidUTF8(caller.Addr.String(), "")
	}
	return ""
}

func (f *Fleet) add(cs *controlStream) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if !f.connected(cs.identity) {
		f.departures.arrive(cs.member, time.Now())
	}
	f.streams[cs] = struct{}{}
	f.updateGroupSize(cs.group)
}

func (f *Fleet) remove(cs *controlStream, stopped bool) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	delete(f.streams, cs)
	f.updateGroupSize(cs.group)
	if !f.connected(cs.identity) { // it may have come back before its old stream was seen to be dead
		f.departures.leave(cs.member, stopped, time.Now())
	}
}

// connected reports whether a gateway has a control stream. The caller holds the mutex.
func (f *Fleet) connected(gateway identity) bool {
	for cs := range f.streams {
		if cs.identity == gateway {
			return true
		}
	}
	return false
}

// send writes the group's state whenever it changes, and each command, until the stream fails.
func (f *Fleet) send(cs *controlStream, stream api.LineService_OpenServer) (err error) {
	var sent *api.GroupState
	for err == nil {
		due, outdated := f.groupStates.get(cs.group)
		if state := due.withSize(cs.gateways.Load()); !proto.Equal(state, sent) {
			sent = state
			err = stream.Send(&api.OpenResponse{Message: &api.OpenResponse_GroupState{GroupState: state}})
			continue
		}
		select {
		case <-outdated:
		case <-cs.resized:
		case command := <-cs.commands:
			err = stream.Send(&api.OpenResponse{Message: &api.OpenResponse_Command{Command: command}})
		case <-cs.ended:
			err = errStreamEnded
		}
	}
	return status.Convert(err).Err() // never io.EOF, which means that the gateway stopped on purpose
}

func (cs *controlStream) receive(stream api.LineService_OpenServer) error {
	for {
		message, err := stream.Recv()
		if err != nil {
			return err
		}
		waiting := cs.stopWaiting(message.GetCommandResult().GetNumber())
		if waiting != nil {
			waiting <- message.GetCommandResult()
		}
	}
}

// startWaiting returns the number for a new command, whose result will be sent to the channel.
func (cs *controlStream) startWaiting(result chan *api.CommandResult) uint64 {
	cs.mutex.Lock()
	defer cs.mutex.Unlock()
	cs.lastNumber++
	cs.waiting[cs.lastNumber] = result
	return cs.lastNumber
}

func (cs *controlStream) stopWaiting(number uint64) chan *api.CommandResult {
	cs.mutex.Lock()
	defer cs.mutex.Unlock()
	waiting := cs.waiting[number]
	delete(cs.waiting, number)
	return waiting
}

// call sends a command and waits for its result.
func (cs *controlStream) call(ctx context.Context, command *api.Command) (*api.CommandResult, error) {
	results := make(chan *api.CommandResult, 1)
	command = proto.CloneOf(command)
	command.Number = cs.startWaiting(results)
	defer cs.stopWaiting(command.GetNumber())
	for commands := cs.commands; ; {
		select {
		case commands <- command:
			commands = nil // so that it is sent only once
		case result := <-results:
			return result, nil
		case <-cs.ended:
			return nil, errStreamEnded
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

// Locate tells a gateway the state of its Envoy, if this is the control plane that serves it.
func (s gatewayService) Locate(ctx context.Context, request *api.LocateRequest) (*api.LocateResponse, error) {
	caller, err := requireRole(ctx, certs.Gateway)
	if err != nil {
		return nil, err
	}
	if envoy, ok := s.server.Envoy(caller.Name, request.GetId()); ok {
		return &api.LocateResponse{Envoy: stateOf(envoy)}, nil
	}
	return &api.LocateResponse{}, nil
}

func stateOf(envoy ads.Envoy) *api.EnvoyState {
	state := &api.EnvoyState{Release: envoy.Release, Since: timestamppb.New(envoy.Since), Offered: envoy.Version, Accepted: envoy.Accepted}
	for _, refusal := range envoy.Refusals {
		state.Refusals = append(state.Refusals, &api.RefusedResource{Kind: refusal.Kind, Name: refusal.Name, Reason: refusal.Reason})
	}
	return state
}
