package xds

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	listenerv3 "github.com/envoyproxy/go-control-plane/envoy/config/listener/v3"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/anypb"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/controlplane/config"
)

// Snapshot is all that a control plane serves to one group, by name. It is marshalled once and never changes.
type Snapshot struct {
	// Version is a hash of all the resources. Control planes that have the same configuration agree on it.
	Version                                string
	Clusters, Listeners, Policies, Secrets map[string]*Resource

	invalid []invalidCertificate
}

// Resource is one marshalled resource.
type Resource struct {
	// Version is a hash of the content. That of a listener's certificate also says until when it works.
	Version string
	// Listener is the name of the listener that a policy is for, unless the policy is retired.
	Listener string

	mutex  sync.Mutex
	body   *anypb.Any
	module string                                           // the module's path in body
	repack func(module, padding string) (*anypb.Any, error) // nil unless it names the module
}

// served is the extra input and output of a translation for a control plane.
type served struct {
	read    func(*api.Secret) string
	secrets map[string]*Resource
}

// NewSnapshot is [Translate] for a control plane. Policies and certificates are separate resources from the listeners and clusters
// that use them. The read function returns the contents of certificates and keys.
func NewSnapshot(group *config.Group, read func(*api.Secret) string) (*Snapshot, error) {
	s := &Snapshot{
		Clusters: map[string]*Resource{}, Listeners: map[string]*Resource{},
		Policies: map[string]*Resource{}, Secrets: map[string]*Resource{},
	}
	t := &translator{served: &served{read: read, secrets: s.Secrets}}
	resources, err := t.group(group)
	if err != nil {
		return nil, err
	}
	for _, cluster := range resources.Clusters {
		s.Clusters[cluster.GetName()] = newResource(t.pack(cluster))
	}
	for i, listener := range resources.Listeners {
		from, name := group.Listeners[i], listener.GetName()
		// Envoy cannot move a listener to ports that overlap its own, nor change its sockets' options.
		// Under a new name, the old one can go first.
		listener.Name += "@" + digest(fmt.Append(nil, from.Bind, from.BrokerPorts, unacknowledgedTimeout))[:8]
		socket := t.socket(listener)
		s.Listeners[listener.GetName()] = socket
		live := livePolicy(from.Policy, socket.Version)
		live.ClientAuthorities = t.authorityIDs(from.TLS.GetClientCa())
		s.Policies[name] = t.policy(name, live)
		s.Policies[name].Listener = listener.GetName()
		t.addCertificateExpiry(s, name, from, live)
	}
	if group.Placement != nil {
		t.check(s.addHealth(group.HealthBind, Peers(group, nil)))
	}
	s.Version = s.version()
	return s, t.err
}

// socket is a listener's own resource. If it has listener filters, some of them name the module.
func (t *translator) socket(listener *listenerv3.Listener) *Resource {
	resource := newResource(t.pack(listener))
	if len(listener.GetListenerFilters()) > 0 {
		resource.repack = func(module, _ string) (*anypb.Any, error) {
			t := translator{Options: Options{Module: module}}
			own := proto.CloneOf(listener)
			t.nameModule(own.GetListenerFilters())
			body := t.pack(own)
			return body, t.err
		}
	}
	return resource
}

func (s *Snapshot) version() string {
	var all []byte
	for _, resources := range []map[string]*Resource{s.Clusters, s.Listeners, s.Policies, s.Secrets} {
		for _, name := range slices.Sorted(maps.Keys(resources)) {
			all = append(all, resources[name].Version...)
		}
	}
	return digest(all)
}

// livePolicy returns a shallow copy of the policy, marked as one that a control plane may replace.
func livePolicy(policy *api.Policy, socket string) *api.Policy {
	live := &api.Policy{}
	policy.ProtoReflect().Range(func(field protoreflect.FieldDescriptor, value protoreflect.Value) bool {
		live.ProtoReflect().Set(field, value)
		return true
	})
	live.Live, live.Socket = true, socket
	return live
}

// Retired returns the policy that replaces a removed one, or nil if the name was never a policy's. Envoy keeps a removed
// listener's connections open for minutes, and only a policy can close them.
func Retired(name string) *Resource {
	listener, ours := strings.CutPrefix(name, resourceName(""))
	var t translator
	policy := t.policy(name, &api.Policy{Listener: listener, Live: true, Retired: true})
	if !ours || t.err != nil {
		return nil
	}
	return policy
}

func (t *translator) policy(name string, policy *api.Policy) *Resource {
	settings := t.compactJSON(policy)
	return &Resource{
		Version: digest([]byte(settings.GetValue())),
		repack: func(module, padding string) (*anypb.Any, error) {
			return packPolicy(name, wrapperspb.String(settings.GetValue()+padding), module)
		},
	}
}

func packPolicy(name string, settings *wrapperspb.StringValue, module string) (*anypb.Any, error) {
	t := translator{Options: Options{Module: module}}
	body := t.extension(&corev3.TypedExtensionConfig{Name: name, TypedConfig: t.extension(t.module(moduleName, settings))})
	return body, t.err
}

func newResource(body *anypb.Any) *Resource {
	return &Resource{Version: digest(body.GetValue()), body: body}
}

// Body returns the resource for a gateway that keeps its module at that path, which is as in [Options].
// Gateways with the same path share the bytes.
func (r *Resource) Body(module string) (*anypb.Any, error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.repack != nil && (r.body == nil || r.module != module) {
		body, err := r.repack(module, "")
		if err != nil {
			return nil, err
		}
		r.body, r.module = body, module
	}
	return r.body, nil
}

// Retry is [Resource.Body] for an Envoy that has rejected the resource so many times. If a policy has the same bytes as the last
// one, Envoy acknowledges it without loading it, even if it rejected the last one. So each retry has different trailing spaces.
func (r *Resource) Retry(module string, refusals int) (*anypb.Any, error) {
	if r.repack == nil || refusals == 0 {
		return r.Body(module)
	}
	return r.repack(module, strings.Repeat(" ", 1+refusals%2))
}

func digest(content []byte) string {
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:12])
}

// fromControlPlane has Envoy wait as long as it takes. By default it would go on without the resource after 15 s.
func fromControlPlane() *corev3.ConfigSource {
	const forever time.Duration = 0
	return &corev3.ConfigSource{
		ConfigSourceSpecifier: &corev3.ConfigSource_Ads{Ads: &corev3.AggregatedConfigSource{}},
		InitialFetchTimeout:   durationpb.New(forever),
	}
}
