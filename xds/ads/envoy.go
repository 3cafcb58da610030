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

// Envoy is the state of one connected Envoy. Its group comes from its certificate; its id, zone and release are its own word.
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

// Refusal is a resource that an Envoy would not take, with its words for why.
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

// against is needed because a stream that is stuck in a write has not seen the newest version, and must not pass for current.
func (e Envoy) against(version string) Envoy {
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
		envoys[i] = envoys[i].against(current.snapshot(envoys[i].Group).Version)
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
		found = found.against(s.Version(group))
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

// clip bounds what a peer's text can cost in memory and in the log.
func clip(text string) string {
	return strings.Clone(strings.ToValidUTF8(text[:min(len(text), maxText)], ""))
}
