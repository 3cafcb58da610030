package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/internal/certs"
)

var errNoStream = errors.New("its Envoy is connected, and its module has no control stream to this control plane")

// reply is the outcome of sending a command to one gateway.
type reply struct {
	member
	stream *controlStream // nil if it has none
	result *api.CommandResult
	// departure is nil unless its control stream has ended.
	departure *departure
	// failure says why there is no result.
	failure error
}

// reportCommand returns a new message each time, since poll writes the operator's name into it.
func reportCommand() *api.Command {
	return &api.Command{Request: &api.Command_Report{Report: &api.ReportRequest{}}}
}

// poll sends an operator's command to every gateway of a group, or of all groups. It returns a reply for each known gateway,
// sorted by group and id.
func (f *Fleet) poll(ctx context.Context, group string, command *api.Command) ([]reply, error) {
	replies, err := f.pollWithGone(ctx, group, command)
	return slices.DeleteFunc(replies, reply.gone), err
}

func (f *Fleet) pollWithGone(ctx context.Context, group string, command *api.Command) ([]reply, error) {
	operator, err := requireRole(ctx, certs.Operator)
	if err != nil {
		return nil, err
	}
	select {
	case <-time.After(time.Until(f.reconnectDeadline)):
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	replies := f.listGatewaysWithGone(group)
	if loaded, _ := f.server.Config(); loaded != nil && group != "" && len(replies) == 0 {
		if _, err := loaded.Group(group); err != nil {
			return nil, status.Error(codes.InvalidArgument, err.Error())
		}
	}
	command.Operator, command.Address = operator.String(), addressOf(ctx)
	sendToAll(ctx, replies, command, answerTimeout)
	return replies, nil
}

// sendToAll sends a command to the gateways that have a control stream, and fills in their replies.
func sendToAll(ctx context.Context, replies []reply, command *api.Command, timeout time.Duration) {
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("it did not answer within %v", timeout))
	defer cancel()
	var asking sync.WaitGroup
	for i := range replies {
		if r := &replies[i]; r.stream != nil {
			asking.Go(func() { r.result, r.failure = r.stream.call(ctx, command) })
		}
	}
	asking.Wait()
}

// listGateways lists the gateways that have a control stream, those that recently had one, and those of which only the Envoy is
// connected.
func (f *Fleet) listGateways(group string) []reply {
	return slices.DeleteFunc(f.listGatewaysWithGone(group), reply.gone)
}

func (r reply) gone() bool { return r.departure != nil && r.departure.gone(time.Now()) }

// listGatewaysWithGone is only for the status. No other command fails because of a gateway that is gone.
func (f *Fleet) listGatewaysWithGone(group string) (replies []reply) {
	envoys := f.server.Envoys()
	known := map[identity]bool{}
	add := func(r reply) {
		known[r.identity] = true
		if group == "" || r.group == group {
			replies = append(replies, r)
		}
	}
	f.mutex.Lock()
	defer f.mutex.Unlock()
	for cs := range f.streams {
		add(reply{member: cs.member, stream: cs})
	}
	now := time.Now()
	for _, d := range f.departures.prune("", now) {
		add(f.replyFor(d, now))
	}
	for _, e := range envoys {
		if id := (identity{e.Group, e.ID}); !known[id] {
			add(reply{member: member{identity: id, zone: e.Zone, address: e.Address}, failure: errNoStream})
		}
	}
	sortReplies(replies)
	return replies
}

func sortReplies(replies []reply) {
	slices.SortFunc(replies, func(a, b reply) int {
		return cmp.Or(cmp.Compare(a.group, b.group), cmp.Compare(a.id, b.id), cmp.Compare(a.address, b.address))
	})
}
