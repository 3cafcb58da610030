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

	// absent stands in for the version of a resource that Envoy has been told does not exist.
	absent = "absent"
)

// subscription is what one Envoy has of one kind of resource.
type subscription struct {
	kind, typeURL string
	// whole is set for the kinds of which Envoy gets all that its group has. It asks for the others by name.
	whole bool

	opened, greeted bool // Envoy has asked, and has had its first response
	held            map[string]*holding
	unanswered      map[string][]string // the names in each response, by its nonce
}

// holding is the state of one resource in one Envoy.
type holding struct {
	version  string // the last that was sent, or empty
	inFlight bool
	refusal  string // why Envoy refused that version
	refusals int
	delay    time.Duration
	retryAt  time.Time
}

func newSubscription(kind, message string, whole bool) *subscription {
	return &subscription{
		kind: kind, typeURL: "type.googleapis.com/" + message, whole: whole,
		held: map[string]*holding{}, unanswered: map[string][]string{},
	}
}

// follow takes up what a request says that Envoy wants, and what it has kept from an earlier stream.
func (s *subscription) follow(request *discoveryv3.DeltaDiscoveryRequest) error {
	kept, wanted := request.GetInitialResourceVersions(), request.GetResourceNamesSubscribe()
	if s.opened {
		kept = nil
	}
	s.opened = true
	if s.whole {
		wanted = slices.Collect(maps.Keys(kept))
	} else {
		for _, name := range request.GetResourceNamesUnsubscribe() {
			delete(s.held, name)
		}
	}
	for _, name := range wanted {
		// To ask again for a name is to ask for the resource again.
		s.held[name] = &holding{version: clip(kept[name])}
		if len(s.held) > maxNames || len(s.unanswered) > maxNames || len(name) > maxText {
			return status.Errorf(codes.ResourceExhausted, "a gateway may ask for %d names of each kind, of %d bytes each", maxNames, maxText)
		}
	}
	return nil
}

// answer takes up an ACK or a NACK, and returns the refusals that are news.
func (s *subscription) answer(request *discoveryv3.DeltaDiscoveryRequest, now time.Time) (news []Refusal) {
	names := s.unanswered[request.GetResponseNonce()]
	delete(s.unanswered, request.GetResponseNonce())
	for _, name := range names {
		h := s.held[name]
		switch {
		case h == nil || !h.inFlight:
		case request.GetErrorDetail() != nil:
			h.refusal = clip(request.GetErrorDetail().GetMessage())
			if h.refusal == "" {
				h.refusal = "it gave no reason"
			}
			h.refusals++
			if h.refusals == 1 {
				news = append(news, Refusal{Kind: s.kind, Name: name, Reason: h.refusal})
			}
			h.delay = min(max(2*h.delay, firstRetry), longestRetry)
			h.inFlight, h.retryAt = false, now.Add(h.delay)
		case s.whole && h.version == absent:
			delete(s.held, name)
		default:
			*h = holding{version: h.version}
		}
	}
	return news
}

// due reports whether the resource, which is nil if there is none, should be sent now. Only one version of it is ever on
// its way, so a slow Envoy skips versions and costs no memory.
func (s *subscription) due(name string, resource *xds.Resource, now time.Time) bool {
	h := s.held[name]
	return h == nil || !h.inFlight && (h.version != versionOf(resource) || h.refusal != "" && !now.Before(h.retryAt))
}

func (s *subscription) sent(name string, resource *xds.Resource) {
	if h := s.held[name]; h == nil || h.version != versionOf(resource) {
		s.held[name] = &holding{version: versionOf(resource)}
	}
	s.held[name].inFlight = true
}

// heldVersion is empty unless Envoy has the resource, or has it coming.
func (s *subscription) heldVersion(name string) string {
	h := s.held[name]
	if h == nil || h.version == absent || h.refusal != "" {
		return ""
	}
	return h.version
}

// answered reports whether Envoy has said yes or no to the resource.
func (s *subscription) answered(name string, resource *xds.Resource) bool {
	h := s.held[name]
	return h != nil && h.version == versionOf(resource) && (!h.inFlight || h.refusal != "")
}

func (s *subscription) answeredAll(resources map[string]*xds.Resource) bool {
	for name, resource := range resources {
		if !s.answered(name, resource) {
			return false
		}
	}
	return true
}

// surplus lists the names that Envoy has or wants, and that resources lacks.
func (s *subscription) surplus(resources map[string]*xds.Resource) []string {
	return slices.DeleteFunc(sortedNames(s.held), func(name string) bool { return resources[name] != nil })
}

// refusals lists those that still matter, which are not those of versions that have since been replaced.
func (s *subscription) refusals(resources map[string]*xds.Resource) (refusals []Refusal) {
	for _, name := range sortedNames(s.held) {
		if h := s.held[name]; h.refusal != "" && h.version == versionOf(resources[name]) {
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
