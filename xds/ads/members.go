package ads

import (
	"fmt"

	"github.com/headgate/headgate/config"
	"github.com/headgate/headgate/xds"
)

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
		if next.snapshots[group.Name], err = next.bare[group.Name].WithMembers(group, next.members[group.Name]); err != nil {
			return fmt.Errorf("group %s: %w", group.Name, err)
		}
	}
	close(s.current.Swap(next).outdated)
	return nil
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
