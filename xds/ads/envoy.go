package ads

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
)

// Envoy is the state of one connected Envoy. Its group comes from its certificate. It reports its id, zone and release itself.
type Envoy struct {
	ID, Group, Zone string
	Release         string // such as 1.40.0
	Address         string
	Since           time.Time
	// Version is that of the group's snapshot, which is empty if the configuration has no such group.
	Version string
	// Accepted is the last version of which it accepted every part. It is empty until there is one.
	Accepted string
	// Refusals are the parts of Version that it has refused, by name.
	Refusals []Refusal
}

// Refusal is a resource that an Envoy has rejected with a NACK, and the reason that it gave.
type Refusal struct {
	Kind, Name, Reason string
}

func (r Refusal) Error() string {
	return fmt.Sprintf("%s %s was refused: %s", r.Kind, r.Name, r.Reason)
}

// Current reports whether the Envoy has accepted all of its group's snapshot.
func (e Envoy) Current() bool {
	return e.Version != "" && e.Accepted == e.Version && len(e.Refusals) == 0
}

// relativeTo returns the state relative to the newest version. A stream that is blocked in a write has not seen that version, and
// must not appear to be current.
func (e Envoy) relativeTo(version string) Envoy {
	if version != e.Version {
		e.Version, e.Refusals = version, nil
	}
	return e
}

// Envoys lists the connected Envoys by group and id. Two that claim one id are both there.
func (s *Server) Envoys() []Envoy {
	s.mutex.Lock()
	envoys := slices.Collect(maps.Values(s.envoys))
	s.mutex.Unlock()
	current := s.current.Load()
	for i := range envoys {
		envoys[i] = envoys[i].relativeTo(current.snapshot(envoys[i].Group).Version)
	}
	slices.SortFunc(envoys, func(a, b Envoy) int {
		return cmp.Or(cmp.Compare(a.Group, b.Group), cmp.Compare(a.ID, b.ID), a.Since.Compare(b.Since))
	})
	return envoys
}

// Envoy is [Server.Envoys] for one id in one group. Of several, it returns the last to connect.
func (s *Server) Envoy(group, id string) (found Envoy, ok bool) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for _, e := range s.envoys {
		if e.Group == group && e.ID == id && (!ok || e.Since.After(found.Since)) {
			found, ok = e, true
		}
	}
	if ok {
		found = found.relativeTo(s.Version(group))
	}
	return found, ok
}

func (s *Server) record(from *stream) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.envoys[from] = from.envoy
}

func (s *Server) forget(gone *stream) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	delete(s.envoys, gone)
}

func release(node *corev3.Node) string {
	version := node.GetUserAgentBuildVersion().GetVersion()
	if version == nil {
		return ""
	}
	return fmt.Sprintf("%d.%d.%d", version.GetMajorNumber(), version.GetMinorNumber(), version.GetPatch())
}

// truncate limits how much memory and log space a peer's text can use.
func truncate(text string) string {
	return strings.Clone(strings.ToValidUTF8(text[:min(len(text), maxText)], ""))
}
