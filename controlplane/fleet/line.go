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

// maxName bounds each thing that a gateway says of itself.
const maxName = 256

var errLineEnded = errors.New("its control stream ended before it answered")

// member is one gateway. Its group comes from its certificate, and the rest is its own word.
type member struct {
	identity
	zone, host, release, address string
	chain                        []*x509.Certificate
	// started is on this control plane's clock.
	started time.Time
}

// line is one gateway's open line.
type line struct {
	member
	questions chan *api.Command
	ended     <-chan struct{}
	// gateways is the size of its group, and resized tells of a change.
	gateways atomic.Uint32
	resized  chan struct{}

	mutex   sync.Mutex
	asked   uint64
	waiting map[uint64]chan *api.CommandResult
}

// lineService is LineService of api/controlstream.proto.
type lineService struct{ *Fleet }

func (s lineService) Open(stream api.LineService_OpenServer) error {
	l, err := greet(stream)
	if err != nil {
		return err
	}
	s.add(l)
	s.tellMembers()
	defer s.memberLeft()
	// Sending has its own goroutine, so that a gateway which does not read is still seen to go.
	ended := make(chan error, 2)
	go func() { ended <- l.receive(stream) }()
	go func() { ended <- s.send(l, stream) }()
	err = <-ended
	farewell := errors.Is(err, io.EOF)
	s.remove(l, farewell)
	if farewell {
		return nil
	}
	return err
}

func greet(stream api.LineService_OpenServer) (*line, error) {
	caller, err := callerIn(stream.Context(), certs.Gateway)
	if err != nil {
		return nil, err
	}
	first, err := stream.Recv()
	greeting := first.GetRegistration()
	switch {
	case err != nil:
		return nil, err
	case greeting == nil || max(len(greeting.GetId()), len(greeting.GetGroup()), len(greeting.GetZone()), len(greeting.GetHost()), len(greeting.GetRelease())) > maxName:
		return nil, status.Errorf(codes.InvalidArgument, "a control stream starts with a greeting, whose names have at most %d bytes", maxName)
	case greeting.GetGroup() != "" && greeting.GetGroup() != caller.Name:
		return nil, status.Errorf(codes.PermissionDenied, "the bootstrap is for group %q, and the certificate for %q", greeting.GetGroup(), caller.Name)
	}
	return &line{
		member: member{
			identity: identity{caller.Name, greeting.GetId()}, zone: greeting.GetZone(), host: greeting.GetHost(), release: greeting.GetRelease(),
			address: addressOf(stream.Context()), chain: ads.ChainFrom(stream.Context()), started: time.Now().Add(-greeting.GetUptime().AsDuration()),
		},
		questions: make(chan *api.Command), ended: stream.Context().Done(), resized: make(chan struct{}, 1), waiting: map[uint64]chan *api.CommandResult{},
	}, nil
}

func addressOf(ctx context.Context) string {
	if caller, ok := peer.FromContext(ctx); ok {
		return strings.ToValidUTF8(caller.Addr.String(), "")
	}
	return ""
}

func (f *Fleet) add(l *line) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if !f.connected(l.identity) {
		f.departures.arrive(l.member, time.Now())
	}
	f.lines[l] = struct{}{}
	f.recount(l.group)
}

func (f *Fleet) remove(l *line, farewell bool) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	delete(f.lines, l)
	f.recount(l.group)
	if !f.connected(l.identity) { // it may have come back before its old stream was seen to be dead
		f.departures.leave(l.member, farewell, time.Now())
	}
}

// connected reports whether a gateway has a control stream. The caller holds the mutex.
func (f *Fleet) connected(gateway identity) bool {
	for l := range f.lines {
		if l.identity == gateway {
			return true
		}
	}
	return false
}

func (f *Fleet) send(l *line, stream api.LineService_OpenServer) (err error) {
	var sent *api.GroupState
	for err == nil {
		due, outdated := f.supply.of(l.group)
		if supply := due.sized(l.gateways.Load()); !proto.Equal(supply, sent) {
			sent, err = supply, stream.Send(&api.OpenResponse{Message: &api.OpenResponse_GroupState{GroupState: supply}})
			continue
		}
		select {
		case <-outdated:
		case <-l.resized:
		case question := <-l.questions:
			err = stream.Send(&api.OpenResponse{Message: &api.OpenResponse_Command{Command: question}})
		case <-l.ended:
			err = errLineEnded
		}
	}
	return status.Convert(err).Err() // never io.EOF, which is a farewell
}

func (l *line) receive(stream api.LineService_OpenServer) error {
	for {
		message, err := stream.Recv()
		if err != nil {
			return err
		}
		if waiting := l.stopWaiting(message.GetCommandResult().GetNumber()); waiting != nil {
			waiting <- message.GetCommandResult()
		}
	}
}

func (l *line) stopWaiting(number uint64) chan *api.CommandResult {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	waiting := l.waiting[number]
	delete(l.waiting, number)
	return waiting
}

func (l *line) ask(ctx context.Context, question *api.Command) (*api.CommandResult, error) {
	question, answered := proto.CloneOf(question), make(chan *api.CommandResult, 1)
	l.mutex.Lock()
	l.asked++
	question.Number, l.waiting[l.asked] = l.asked, answered
	l.mutex.Unlock()
	defer l.stopWaiting(question.GetNumber())
	for questions := l.questions; ; {
		select {
		case questions <- question:
			questions = nil
		case answer := <-answered:
			return answer, nil
		case <-l.ended:
			return nil, errLineEnded
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

func (s lineService) Locate(ctx context.Context, request *api.LocateRequest) (*api.LocateResponse, error) {
	caller, err := callerIn(ctx, certs.Gateway)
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
