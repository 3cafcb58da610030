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

var errNoLine = errors.New("its Envoy is connected, and its module has no control stream to this control plane")

// reply is what came of asking one gateway.
type reply struct {
	member
	line   *line // nil if it has none
	answer *api.CommandResult
	// departure is nil unless its control stream has ended.
	departure *departure
	// silence says why there is no answer.
	silence error
}

// reportQuestion is made anew each time, since poll signs it.
func reportQuestion() *api.Command {
	return &api.Command{Request: &api.Command_Report{Report: &api.ReportRequest{}}}
}

// poll asks every gateway of a group, or of all, in an operator's name. Each that is known has a reply, by group and id.
func (f *Fleet) poll(ctx context.Context, group string, question *api.Command) ([]reply, error) {
	replies, err := f.pollWithGone(ctx, group, question)
	return slices.DeleteFunc(replies, reply.gone), err
}

func (f *Fleet) pollWithGone(ctx context.Context, group string, question *api.Command) ([]reply, error) {
	operator, err := callerIn(ctx, certs.Operator)
	if err != nil {
		return nil, err
	}
	select {
	case <-time.After(time.Until(f.gathered)):
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	replies := f.rollWithGone(group)
	if loaded, _ := f.server.Config(); loaded != nil && group != "" && len(replies) == 0 {
		if _, err := loaded.Group(group); err != nil {
			return nil, status.Error(codes.InvalidArgument, err.Error())
		}
	}
	question.Operator, question.Address = operator.String(), addressOf(ctx)
	ask(ctx, replies, question, answerTimeout)
	return replies, nil
}

// ask fills in the replies of the gateways that have a line.
func ask(ctx context.Context, replies []reply, question *api.Command, timeout time.Duration) {
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("it did not answer within %v", timeout))
	defer cancel()
	var asking sync.WaitGroup
	for i := range replies {
		if r := &replies[i]; r.line != nil {
			asking.Go(func() { r.answer, r.silence = r.line.ask(ctx, question) })
		}
	}
	asking.Wait()
}

// roll lists the gateways that have a line, those that lately had one, and those of which only the Envoy is connected.
func (f *Fleet) roll(group string) []reply {
	return slices.DeleteFunc(f.rollWithGone(group), reply.gone)
}

func (r reply) gone() bool { return r.departure != nil && r.departure.gone(time.Now()) }

// rollWithGone is for the status alone. No command fails for a gateway that is gone.
func (f *Fleet) rollWithGone(group string) (replies []reply) {
	envoys, known := f.server.Envoys(), map[identity]bool{}
	add := func(r reply) {
		known[r.identity] = true
		if group == "" || r.group == group {
			replies = append(replies, r)
		}
	}
	f.mutex.Lock()
	defer f.mutex.Unlock()
	for l := range f.lines {
		add(reply{member: l.member, line: l})
	}
	now := time.Now()
	for _, d := range f.departures.current("", now) {
		add(f.replyFor(d, now))
	}
	for _, e := range envoys {
		if id := (identity{e.Group, e.ID}); !known[id] {
			add(reply{member: member{identity: id, zone: e.Zone, address: e.Address}, silence: errNoLine})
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
