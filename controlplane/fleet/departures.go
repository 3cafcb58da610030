package fleet

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/internal/certs"
)

const (
	// A rolling update starts a new gateway before it stops the old one. So a gateway that stops counts as replaced by one that
	// started at most maxOverlap earlier. The new one must be at least minAgeGap younger, so that gateways that started together do
	// not replace each other.
	maxOverlap, minAgeGap = 2 * time.Minute, 30 * time.Second
	// maxDepartures bounds what is kept for one group. The oldest are dropped.
	maxDepartures = 256
)

// departure is a gateway whose control stream has ended.
type departure struct {
	member
	at time.Time
	// stopped says that it ended the stream on purpose.
	stopped bool
	// replaced says that another gateway has replaced it.
	replaced bool
}

// gone is false while the gateway may still be serving clients behind a broken network.
func (d *departure) gone(now time.Time) bool { return d.stopped || now.Sub(d.at) > goneAfter }

func (d *departure) describe(now time.Time) error {
	ago := now.Sub(d.at).Round(time.Second)
	switch {
	case d.stopped:
		return fmt.Errorf("it stopped %v ago", ago)
	case d.gone(now):
		return fmt.Errorf("its control stream broke %v ago, and it has not come back", ago)
	}
	return fmt.Errorf("its control stream broke %v ago; it counts as gone after %.0f minutes", ago, goneAfter.Minutes())
}

// departures remembers each gateway that has left until it returns, is replaced or is forgotten. The fleet's mutex guards it.
type departures struct {
	left map[identity]*departure
	// newcomers are the connected gateways that have not replaced another.
	newcomers map[identity]member
}

func newDepartures() departures {
	return departures{left: map[identity]*departure{}, newcomers: map[identity]member{}}
}

// arrive records a gateway that had no control stream here.
func (ds departures) arrive(m member, now time.Time) {
	ds.dropReplaced(now)
	if ds.left[m.identity] != nil {
		delete(ds.left, m.identity)
		return
	}
	unreplaced := slices.DeleteFunc(ds.inGroup(m.group), func(d *departure) bool { return d.replaced || !m.started.After(d.started) })
	if len(unreplaced) == 0 {
		ds.newcomers[m.identity] = m
		return
	}
	inZone := slices.IndexFunc(unreplaced, func(d *departure) bool { return d.zone == m.zone })
	unreplaced[max(inZone, 0)].replaced = true
}

// leave records a gateway whose last control stream has ended.
func (ds departures) leave(m member, stopped bool, now time.Time) {
	delete(ds.newcomers, m.identity)
	d := &departure{member: m, at: now, stopped: stopped}
	successor, found := ds.successorOf(d)
	if found {
		delete(ds.newcomers, successor)
	}
	d.replaced = found
	ds.left[m.identity] = d
	ds.dropReplaced(now)
	if all := ds.inGroup(m.group); len(all) > maxDepartures {
		delete(ds.left, all[0].identity)
	}
}

// successorOf finds the earliest gateway that was started in order to replace one that has now left.
func (ds departures) successorOf(d *departure) (identity, bool) {
	candidates := slices.DeleteFunc(slices.Collect(maps.Values(ds.newcomers)), func(m member) bool {
		return m.group != d.group || m.started.Sub(d.started) < minAgeGap || d.at.Sub(m.started) > maxOverlap
	})
	if len(candidates) == 0 || !d.stopped {
		return identity{}, false
	}
	return slices.MinFunc(candidates, func(a, b member) int { return a.started.Compare(b.started) }).identity, true
}

// dropReplaced keeps a replaced gateway for as long as it may still have clients.
func (ds departures) dropReplaced(now time.Time) {
	maps.DeleteFunc(ds.left, func(_ identity, d *departure) bool { return d.replaced && d.gone(now) })
}

// inGroup lists a group's departures, or all if group is empty, oldest first.
func (ds departures) inGroup(group string) []*departure {
	all := slices.DeleteFunc(slices.Collect(maps.Values(ds.left)), func(d *departure) bool { return group != "" && d.group != group })
	slices.SortFunc(all, func(a, b *departure) int { return cmp.Or(a.at.Compare(b.at), cmp.Compare(a.id, b.id)) })
	return all
}

// prune drops the departures that no longer matter, and lists the rest as [departures.inGroup] does.
func (ds departures) prune(group string, now time.Time) []*departure {
	ds.dropReplaced(now)
	return ds.inGroup(group)
}

// replyFor makes the reply of a gateway that has left. A gateway whose certificate was revoked looks like a dead one, but still
// admits clients.
func (f *Fleet) replyFor(d *departure, now time.Time) reply {
	failure := d.describe(now)
	revoked := f.server.CheckRevoked(d.chain)
	if revoked != nil && !d.stopped {
		failure = fmt.Errorf("%w, so no change reaches it, but it may still serve clients; stop it, or give it a new certificate", revoked)
	}
	return reply{member: d.member, departure: new(*d), failure: failure}
}

// Forget implements FleetService in api/fleet.proto.
func (f *Fleet) Forget(ctx context.Context, request *api.ForgetRequest) (*api.ForgetResponse, error) {
	operator, err := requireRole(ctx, certs.Operator)
	if err != nil {
		return nil, err
	}
	forgotten := f.forget(request.GetGroup(), request.GetId())
	if id := request.GetId(); len(forgotten) == 0 && id != "" {
		if slices.ContainsFunc(f.listGateways(request.GetGroup()), func(r reply) bool { return r.id == id }) {
			return nil, status.Errorf(codes.FailedPrecondition, "gateway %q is still connected; stop it first", id)
		}
		return nil, status.Errorf(codes.NotFound, "this control plane knows no gateway %q", id)
	}
	for _, r := range forgotten {
		f.log.Info("an operator has forgotten a gateway", "operator", operator.String(), "group", r.group, "gateway", r.id)
	}
	f.publishMembers()
	return &api.ForgetResponse{Gateways: f.statusFrom(forgotten).GetGateways()}, nil
}

// forget drops the named gateway, whether it is gone or only silent. With no name it drops all that are gone.
func (f *Fleet) forget(group, id string) (forgotten []reply) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	now := time.Now()
	for _, d := range f.departures.prune(group, now) {
		if id == "" && d.gone(now) || id != "" && d.id == id {
			delete(f.departures.left, d.identity)
			forgotten = append(forgotten, f.replyFor(d, now))
		}
	}
	sortReplies(forgotten)
	return forgotten
}
