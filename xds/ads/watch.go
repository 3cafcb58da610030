package ads

import (
	"maps"
	"slices"
	"time"

	discoveryv3 "github.com/envoyproxy/go-control-plane/envoy/service/discovery/v3"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/headgate/headgate/xds"
)

const (
	// maxNames and maxText bound what one gateway can make the control plane remember, for each kind of resource.
	maxNames = 2000
	maxText  = 4096

	// A refused resource is offered again after a delay that doubles between these, since a taken port may come free.
	firstRetry, longestRetry = 50 * time.Millisecond, time.Minute

	// absent is the version of a resource that Envoy has been told does not exist.
	absent = "absent"
)

// watch is one Envoy's xDS subscription to one kind of resource.
type watch struct {
	kind, typeURL string
	// wildcard is set for the kinds of which Envoy gets all that its group has. It asks for the others by name.
	wildcard bool

	requested  bool // Envoy has sent its first request
	responded  bool // Envoy has been sent its first response
	resources  map[string]*resourceState
	unanswered map[string][]string // the names in each response, by its nonce
}

// resourceState is the state of one resource in one Envoy.
type resourceState struct {
	version  string // the last that was sent, or empty
	inFlight bool
	refusal  string // why Envoy refused that version
	refusals int
	delay    time.Duration
	retryAt  time.Time
}

func newWatch(kind, message string, wildcard bool) *watch {
	return &watch{
		kind: kind, typeURL: "type.googleapis.com/" + message, wildcard: wildcard,
		resources: map[string]*resourceState{}, unanswered: map[string][]string{},
	}
}

// updateNames records which resources a request asks for, and which versions Envoy has kept from an earlier stream.
func (s *watch) updateNames(request *discoveryv3.DeltaDiscoveryRequest) error {
	kept, wanted := request.GetInitialResourceVersions(), request.GetResourceNamesSubscribe()
	if s.requested {
		kept = nil
	}
	s.requested = true
	if s.wildcard {
		wanted = slices.Collect(maps.Keys(kept))
	} else {
		for _, name := range request.GetResourceNamesUnsubscribe() {
			delete(s.resources, name)
		}
	}
	for _, name := range wanted {
		// Subscribing to a name again asks for the resource to be sent again.
		s.resources[name] = &resourceState{version: truncate(kept[name])}
		if len(s.resources) > maxNames || len(s.unanswered) > maxNames || len(name) > maxText {
			return status.Errorf(codes.ResourceExhausted, "a gateway may ask for %d names of each kind, of %d bytes each", maxNames, maxText)
		}
	}
	return nil
}

// recordAck records an ACK or a NACK, and returns the refusals that have not been reported before.
func (s *watch) recordAck(request *discoveryv3.DeltaDiscoveryRequest, now time.Time) (newRefusals []Refusal) {
	names := s.unanswered[request.GetResponseNonce()]
	delete(s.unanswered, request.GetResponseNonce())
	for _, name := range names {
		h := s.resources[name]
		switch {
		case h == nil || !h.inFlight:
		case request.GetErrorDetail() != nil:
			h.refusal = truncate(request.GetErrorDetail().GetMessage())
			if h.refusal == "" {
				h.refusal = "it gave no reason"
			}
			h.refusals++
			if h.refusals == 1 {
				newRefusals = append(newRefusals, Refusal{Kind: s.kind, Name: name, Reason: h.refusal})
			}
			h.delay = min(max(2*h.delay, firstRetry), longestRetry)
			h.inFlight = false
			h.retryAt = now.Add(h.delay)
		case s.wildcard && h.version == absent:
			delete(s.resources, name)
		default:
			*h = resourceState{version: h.version}
		}
	}
	return newRefusals
}

// due reports whether the resource, which is nil if there is none, should be sent now. Only one version of it is in flight at a
// time, so a slow Envoy skips versions and nothing is queued for it.
func (s *watch) due(name string, resource *xds.Resource, now time.Time) bool {
	h := s.resources[name]
	return h == nil || !h.inFlight && (h.version != versionOf(resource) || h.refusal != "" && !now.Before(h.retryAt))
}

func (s *watch) markSent(name string, resource *xds.Resource) {
	if h := s.resources[name]; h == nil || h.version != versionOf(resource) {
		s.resources[name] = &resourceState{version: versionOf(resource)}
	}
	s.resources[name].inFlight = true
}

// currentVersion is empty unless Envoy has the resource, or it is in flight.
func (s *watch) currentVersion(name string) string {
	h := s.resources[name]
	if h == nil || h.version == absent || h.refusal != "" {
		return ""
	}
	return h.version
}

// answered reports whether Envoy has sent an ACK or a NACK for the resource.
func (s *watch) answered(name string, resource *xds.Resource) bool {
	h := s.resources[name]
	return h != nil && h.version == versionOf(resource) && (!h.inFlight || h.refusal != "")
}

func (s *watch) answeredAll(resources map[string]*xds.Resource) bool {
	for name, resource := range resources {
		if !s.answered(name, resource) {
			return false
		}
	}
	return true
}

// surplus lists the names that Envoy has or wants, and that resources lacks.
func (s *watch) surplus(resources map[string]*xds.Resource) []string {
	return slices.DeleteFunc(sortedNames(s.resources), func(name string) bool { return resources[name] != nil })
}

// refusals leaves out those of versions that have since been replaced.
func (s *watch) refusals(resources map[string]*xds.Resource) (refusals []Refusal) {
	for _, name := range sortedNames(s.resources) {
		if h := s.resources[name]; h.refusal != "" && h.version == versionOf(resources[name]) {
			refusals = append(refusals, Refusal{Kind: s.kind, Name: name, Reason: h.refusal})
		}
	}
	return refusals
}

func versionOf(resource *xds.Resource) string {
	if resource == nil {
		return absent
	}
	return resource.Version
}

func sortedNames[V any](named map[string]V) []string {
	return slices.Sorted(maps.Keys(named))
}
