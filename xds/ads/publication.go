package ads

import (
	"cmp"
	"fmt"

	"github.com/headgate/headgate/controlplane/config"
	"github.com/headgate/headgate/xds"
)

// publication is one published configuration. It is replaced as a whole, which closes outdated.
type publication struct {
	config *config.Config // nil before the first
	// Both are by group. The snapshots are the base ones with the members added.
	base, snapshots map[string]*xds.Snapshot
	members         map[string][]xds.Member
	// membersKnown says that every running gateway has had time to connect.
	membersKnown bool
	outdated     chan struct{}
}

// snapshot is empty for a group that the configuration lacks, so that the gateways of a removed group stop serving.
func (e *publication) snapshot(group string) *xds.Snapshot {
	if snapshot := e.snapshots[group]; snapshot != nil {
		return snapshot
	}
	return &xds.Snapshot{}
}

func (e *publication) groups() []*config.Group {
	if e.config == nil {
		return nil
	}
	return e.config.Groups
}

// canServe reports whether the publication has everything that a group's gateways need.
func (e *publication) canServe(name string) bool {
	for _, group := range e.groups() {
		if group.Name == name && group.Placement != nil {
			return e.membersKnown
		}
	}
	return e.config != nil
}

// Publish replaces what every group is served, or on an error nothing. It waits for no gateway.
func (s *Server) Publish(loaded *config.Config) error {
	next := &publication{config: loaded, base: map[string]*xds.Snapshot{}}
	for _, group := range loaded.Groups {
		snapshot, err := xds.NewSnapshot(group, loaded.Secret)
		if err != nil {
			return fmt.Errorf("group %s: %w", group.Name, err)
		}
		next.base[group.Name] = snapshot
	}
	s.publishing.Lock()
	defer s.publishing.Unlock()
	before := s.current.Load()
	next.members, next.membersKnown = before.members, before.membersKnown
	if err := s.replace(next); err != nil {
		return err
	}
	for _, group := range loaded.Groups {
		if version := next.snapshots[group.Name].Version; version != before.snapshot(group.Name).Version {
			s.log.Info("serving", "group", group.Name, "version", version)
		}
	}
	return nil
}

// Follow publishes each configuration that watch passes to onLoad. Watch must pass the first before it returns. An error in that
// one is returned, and later errors are logged.
func (s *Server) Follow(watch func(onLoad func(*config.Config)) error) error {
	var first error
	err := watch(func(loaded *config.Config) {
		err := s.Publish(loaded)
		s.publishError.Store(&err)
		switch {
		case err == nil:
		case s.current.Load().config == nil:
			first = err
		default:
			s.log.Error("the configuration cannot be served, so the last good one stays", "error", err)
		}
	})
	return cmp.Or(err, first)
}

// SetMembers records which gateways have joined each group, and updates the groups that have a placement. Those groups are served
// nothing before the first call, since a gateway would treat a zone with no members as lost.
func (s *Server) SetMembers(members map[string][]xds.Member) error {
	s.publishing.Lock()
	defer s.publishing.Unlock()
	current := s.current.Load()
	return s.replace(&publication{config: current.config, base: current.base, members: members, membersKnown: true})
}

// replace adds the members to a publication's snapshots and makes it the current one. The caller holds s.publishing.
func (s *Server) replace(next *publication) (err error) {
	next.snapshots = make(map[string]*xds.Snapshot, len(next.base))
	next.outdated = make(chan struct{})
	for _, group := range next.groups() {
		next.snapshots[group.Name], err = next.base[group.Name].WithMembers(group, next.members[group.Name])
		if err != nil {
			return fmt.Errorf("group %s: %w", group.Name, err)
		}
	}
	previous := s.current.Swap(next)
	close(previous.outdated)
	return nil
}

// Config returns the published configuration, which is nil before the first, and a channel that closes at the next.
func (s *Server) Config() (*config.Config, <-chan struct{}) {
	current := s.current.Load()
	return current.config, current.outdated
}

// Version is that of the group's snapshot, which is empty if the configuration has no such group.
func (s *Server) Version(group string) string { return s.current.Load().snapshot(group).Version }

// PublishError says why the last configuration that [Server.Follow] received could not be published, or is nil.
func (s *Server) PublishError() error {
	if err := s.publishError.Load(); err != nil {
		return *err
	}
	return nil
}
