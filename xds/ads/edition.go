package ads

import (
	"cmp"
	"fmt"

	"github.com/headgate/headgate/controlplane/config"
	"github.com/headgate/headgate/xds"
)

// edition is one published configuration.
type edition struct {
	config *config.Config // nil before the first
	// The snapshots are the bare ones with the members added. Both are by group.
	bare, snapshots map[string]*xds.Snapshot
	members         map[string][]xds.Member
	// gathered says that no gateway is still to be heard from.
	gathered bool
	outdated chan struct{}
}

// snapshot is empty for a group that the configuration lacks, so that the gateways of a removed group stop serving.
func (e *edition) snapshot(group string) *xds.Snapshot {
	if snapshot := e.snapshots[group]; snapshot != nil {
		return snapshot
	}
	return &xds.Snapshot{}
}

func (e *edition) groups() []*config.Group {
	if e.config == nil {
		return nil
	}
	return e.config.Groups
}

// knows reports whether the edition has all that a group's gateways are to be told.
func (e *edition) knows(name string) bool {
	for _, group := range e.groups() {
		if group.Name == name && group.Placement != nil {
			return e.gathered
		}
	}
	return e.config != nil
}

// Publish replaces what every group is served, or on an error nothing. It waits for no gateway.
func (s *Server) Publish(loaded *config.Config) error {
	next := &edition{config: loaded, bare: map[string]*xds.Snapshot{}}
	for _, group := range loaded.Groups {
		snapshot, err := xds.NewSnapshot(group, loaded.Secret)
		if err != nil {
			return fmt.Errorf("group %s: %w", group.Name, err)
		}
		next.bare[group.Name] = snapshot
	}
	s.publishing.Lock()
	defer s.publishing.Unlock()
	before := s.current.Load()
	next.members, next.gathered = before.members, before.gathered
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

// Follow publishes each configuration that watch hands on. Watch must hand on the first before it returns; an error in
// that one is returned, and later ones are logged.
func (s *Server) Follow(watch func(onLoad func(*config.Config)) error) error {
	var first error
	err := watch(func(loaded *config.Config) {
		err := s.Publish(loaded)
		s.unserved.Store(&err)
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

// SetMembers says, by group, which gateways have joined. It replaces what the groups with a placement are served.
// Until it is first called those are served nothing, since a gateway would take a zone with no members for lost.
func (s *Server) SetMembers(members map[string][]xds.Member) error {
	s.publishing.Lock()
	defer s.publishing.Unlock()
	current := s.current.Load()
	return s.replace(&edition{config: current.config, bare: current.bare, members: members, gathered: true})
}

// replace completes an edition with its members and puts it in force. The caller holds s.publishing.
func (s *Server) replace(next *edition) (err error) {
	next.snapshots, next.outdated = make(map[string]*xds.Snapshot, len(next.bare)), make(chan struct{})
	for _, group := range next.groups() {
		next.snapshots[group.Name], err = next.bare[group.Name].WithMembers(group, next.members[group.Name])
		if err != nil {
			return fmt.Errorf("group %s: %w", group.Name, err)
		}
	}
	close(s.current.Swap(next).outdated)
	return nil
}

// Config returns the published configuration, which is nil before the first, and a channel that closes at the next.
func (s *Server) Config() (*config.Config, <-chan struct{}) {
	current := s.current.Load()
	return current.config, current.outdated
}

// Version is that of the group's snapshot, which is empty if the configuration has no such group.
func (s *Server) Version(group string) string { return s.current.Load().snapshot(group).Version }

// Unserved says why the last configuration that [Server.Follow] was handed is not being served, if it is not.
func (s *Server) Unserved() error {
	if err := s.unserved.Load(); err != nil {
		return *err
	}
	return nil
}
