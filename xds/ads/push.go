package ads

import (
	"slices"
	"strconv"
	"time"

	discoveryv3 "github.com/envoyproxy/go-control-plane/envoy/service/discovery/v3"

	"github.com/headgate/headgate/xds"
)

// maxPolicyWait is how long a policy may wait for its listener. It is short because the policy may revoke a credential.
const maxPolicyWait = time.Second

// push sends everything that Envoy lacks and is ready for. A new cluster is sent before a listener refers to it, and an old one is
// removed only when no listener does.
func (s *stream) push() {
	s.pushSecrets()
	s.pushWildcard(s.clusters, s.snapshot.Clusters)
	if s.clusters.answeredAll(s.snapshot.Clusters) {
		// A new listener may need the ports of an old one.
		s.removeSurplus(s.listeners, s.snapshot.Listeners)
		s.pushWildcard(s.listeners, s.snapshot.Listeners)
	}
	s.pushPolicies()
	if s.accepted() {
		s.removeSurplus(s.clusters, s.snapshot.Clusters)
	}
}

// pushWildcard sends each resource in its own response, since an ACK or a NACK applies to a whole response. The first response is
// the exception: it has all the resources, even if there are none, because Envoy starts with what is in it.
func (s *stream) pushWildcard(to *watch, resources map[string]*xds.Resource) {
	if !to.requested {
		return
	}
	first := map[string]*xds.Resource{}
	for _, name := range sortedNames(resources) {
		if to.responded {
			s.sendIfDue(to, name, resources[name])
		} else if to.due(name, resources[name], s.now) {
			first[name] = resources[name]
		}
	}
	if !to.responded {
		s.send(to, first)
	}
}

func (s *stream) removeSurplus(from *watch, resources map[string]*xds.Resource) {
	for _, name := range from.surplus(resources) {
		s.sendIfDue(from, name, nil)
	}
}

// pushSecrets never removes a secret, since an old listener or cluster may still use it. It does report an unknown secret as
// missing, or Envoy would wait for it for ever.
func (s *stream) pushSecrets() {
	for _, name := range sortedNames(s.secrets.resources) {
		if secret := s.snapshot.Secrets[name]; secret != nil || s.secrets.resources[name].version == "" {
			s.sendIfDue(s.secrets, name, secret)
		}
	}
}

func (s *stream) pushPolicies() {
	waiting := false
	for _, name := range sortedNames(s.policies.resources) {
		switch policy := s.snapshot.Policies[name]; {
		case policy == nil:
			s.sendIfDue(s.policies, name, xds.Retired(name))
		case s.policies.resources[name].version != "" && s.policies.due(name, policy, s.now) && s.mustWaitForListener(policy):
			waiting = true
		default:
			s.sendIfDue(s.policies, name, policy)
		}
	}
	switch {
	case !waiting:
		s.policyDeadline = time.Time{}
	case s.policyDeadline.IsZero():
		s.policyDeadline = s.now.Add(s.server.policyWait)
	}
}

// mustWaitForListener reports whether a policy must wait until its listener is in place. The policy drains the old
// listener's connections, and their clients must be able to reconnect to the new one.
func (s *stream) mustWaitForListener(policy *xds.Resource) bool {
	if s.listeners.answered(policy.Listener, s.snapshot.Listeners[policy.Listener]) && !s.warming() {
		return false
	}
	return s.policyDeadline.IsZero() || s.now.Before(s.policyDeadline)
}

// warming reports whether Envoy has asked for a certificate that it does not have yet. A new listener waits for those.
func (s *stream) warming() bool {
	// An Envoy that reconnects may name its policies before its secrets, on which they depend.
	if !s.secrets.requested {
		return len(s.snapshot.Secrets) > 0
	}
	return slices.ContainsFunc(sortedNames(s.snapshot.Secrets), func(name string) bool {
		return s.secrets.resources[name] != nil && !s.secrets.answered(name, s.snapshot.Secrets[name])
	})
}

func (s *stream) sendIfDue(to *watch, name string, resource *xds.Resource) {
	if to.due(name, resource, s.now) {
		s.send(to, map[string]*xds.Resource{name: resource})
	}
}

// send treats a nil resource as a removal. After a failure it does nothing.
func (s *stream) send(to *watch, resources map[string]*xds.Resource) {
	if s.failure != nil {
		return
	}
	s.responses++
	response := &discoveryv3.DeltaDiscoveryResponse{TypeUrl: to.typeURL, SystemVersionInfo: s.snapshot.Version, Nonce: strconv.Itoa(s.responses)}
	names := sortedNames(resources)
	for _, name := range names {
		resource := resources[name]
		to.markSent(name, resource)
		if resource == nil {
			response.RemovedResources = append(response.RemovedResources, name)
			continue
		}
		body, err := resource.Retry(s.module, to.resources[name].refusals)
		if err != nil {
			s.failure = err
			return
		}
		response.Resources = append(response.Resources, &discoveryv3.Resource{Name: name, Version: resource.Version, Resource: body})
	}
	to.unanswered[response.GetNonce()] = names
	to.responded = true
	s.failure = s.grpc.Send(response)
}
