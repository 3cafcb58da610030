package ads

import (
	"slices"
	"strconv"
	"time"

	discoveryv3 "github.com/envoyproxy/go-control-plane/envoy/service/discovery/v3"

	"github.com/headgate/headgate/xds"
)

// longestHold is how long a policy may wait for its listener. It may be carrying a revocation.
const longestHold = time.Second

// push sends all that Envoy lacks and is ready for. A new cluster is there before a listener names it, and an old one
// stays until no listener does.
func (s *stream) push() {
	s.pushSecrets()
	s.pushWhole(s.clusters, s.snapshot.Clusters)
	if s.clusters.answeredAll(s.snapshot.Clusters) {
		// A new listener may need the ports of an old one.
		s.withdraw(s.listeners, s.snapshot.Listeners)
		s.pushWhole(s.listeners, s.snapshot.Listeners)
	}
	s.pushPolicies()
	if s.accepted() {
		s.withdraw(s.clusters, s.snapshot.Clusters)
	}
}

// pushWhole sends each resource alone, since Envoy's answer is to a whole response. Only the first response has them
// all, even if that is none, because Envoy starts on what is in it.
func (s *stream) pushWhole(to *subscription, resources map[string]*xds.Resource) {
	if !to.opened {
		return
	}
	first := map[string]*xds.Resource{}
	for _, name := range sortedNames(resources) {
		if to.greeted {
			s.offer(to, name, resources[name])
		} else if to.due(name, resources[name], s.now) {
			first[name] = resources[name]
		}
	}
	if !to.greeted {
		s.send(to, first)
	}
}

func (s *stream) withdraw(from *subscription, resources map[string]*xds.Resource) {
	for _, name := range from.surplus(resources) {
		s.offer(from, name, nil)
	}
}

// pushSecrets takes none back, since an old listener or cluster may still use it. It does say that one which Envoy has
// never had does not exist, or Envoy would wait for it for ever.
func (s *stream) pushSecrets() {
	for _, name := range sortedNames(s.secrets.held) {
		if secret := s.snapshot.Secrets[name]; secret != nil || s.secrets.held[name].version == "" {
			s.offer(s.secrets, name, secret)
		}
	}
}

func (s *stream) pushPolicies() {
	holding := false
	for _, name := range sortedNames(s.policies.held) {
		switch policy := s.snapshot.Policies[name]; {
		case policy == nil:
			s.offer(s.policies, name, xds.Retired(name))
		case s.policies.held[name].version != "" && s.policies.due(name, policy, s.now) && s.awaitsListener(policy):
			holding = true
		default:
			s.offer(s.policies, name, policy)
		}
	}
	if !holding {
		s.holdUntil = time.Time{}
	}
}

// awaitsListener keeps a policy back until its listener is in place. The policy drains the old listener's connections,
// and their clients must come back to the new one.
func (s *stream) awaitsListener(policy *xds.Resource) bool {
	if s.listeners.answered(policy.Listener, s.snapshot.Listeners[policy.Listener]) && !s.warming() {
		return false
	}
	if s.holdUntil.IsZero() {
		s.holdUntil = s.now.Add(s.server.hold)
	}
	return s.now.Before(s.holdUntil)
}

// warming reports a certificate that Envoy has asked for and does not have yet. A new listener waits for those.
func (s *stream) warming() bool {
	// An Envoy that reconnects may name its policies before its secrets, on which they depend.
	if !s.secrets.opened {
		return len(s.snapshot.Secrets) > 0
	}
	return slices.ContainsFunc(sortedNames(s.snapshot.Secrets), func(name string) bool {
		return s.secrets.held[name] != nil && !s.secrets.answered(name, s.snapshot.Secrets[name])
	})
}

func (s *stream) offer(to *subscription, name string, resource *xds.Resource) {
	if to.due(name, resource, s.now) {
		s.send(to, map[string]*xds.Resource{name: resource})
	}
}

// send takes a nil resource for a removal. After a failure it does nothing.
func (s *stream) send(to *subscription, resources map[string]*xds.Resource) {
	if s.failure != nil {
		return
	}
	s.responses++
	response := &discoveryv3.DeltaDiscoveryResponse{TypeUrl: to.typeURL, SystemVersionInfo: s.snapshot.Version, Nonce: strconv.Itoa(s.responses)}
	names := sortedNames(resources)
	for _, name := range names {
		resource := resources[name]
		to.sent(name, resource)
		if resource == nil {
			response.RemovedResources = append(response.RemovedResources, name)
			continue
		}
		body, err := resource.Retry(s.module, to.held[name].refusals)
		s.failure = err
		if err != nil {
			return
		}
		response.Resources = append(response.Resources, &discoveryv3.Resource{Name: name, Version: resource.Version, Resource: body})
	}
	to.unanswered[response.GetNonce()], to.greeted = names, true
	s.failure = s.grpc.Send(response)
}
