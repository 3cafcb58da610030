package kube

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/headgate/headgate/controlplane/config/kinds"
)

const requestTimeout = 30 * time.Second

var labelledSecrets = labels.SelectorFromSet(labels.Set{secretLabel: "true"})

// apiServer is a client of the Kubernetes API. Creating one sends no request.
type apiServer struct {
	home      string // the control plane's namespace
	config    *rest.Config
	transport http.RoundTripper
	mapper    meta.RESTMapper
	client    client.Client
}

// connect finds the API server as kubectl does, or from inside a pod. If home is empty, the namespace comes from there too.
func connect(home string) (*apiServer, error) {
	kubeconfig := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(clientcmd.NewDefaultClientConfigLoadingRules(), &clientcmd.ConfigOverrides{})
	config, err := kubeconfig.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, errors.New("no Kubernetes API server is configured; run this in a pod with a service account, or set KUBECONFIG")
	}
	if err != nil {
		return nil, err
	}
	kubeconfigNamespace, _, err := kubeconfig.Namespace()
	if err != nil {
		return nil, err
	}
	config.UserAgent = "headgate"
	config.QPS = -1 // The server has its own fairness, and only a few requests are ever in flight.
	s := &apiServer{home: cmp.Or(home, kubeconfigNamespace), config: config, mapper: knownKinds()}
	s.transport, err = rest.TransportFor(config)
	if err != nil {
		return nil, err
	}
	s.client, err = client.New(config, client.Options{HTTPClient: &http.Client{Transport: s.transport, Timeout: requestTimeout}, Mapper: s.mapper})
	return s, err
}

// knownKinds replaces API discovery, which would make the start fail while the server is down.
func knownKinds() meta.RESTMapper {
	mapper := meta.NewDefaultRESTMapper(nil)
	add := func(kind schema.GroupVersionKind, plural, singular string) {
		for _, name := range []schema.GroupVersionKind{newList(kind).GroupVersionKind(), kind} {
			mapper.AddSpecific(name, kind.GroupVersion().WithResource(plural), kind.GroupVersion().WithResource(singular), meta.RESTScopeNamespace)
		}
	}
	add(secretKind, "secrets", "secret")
	for _, kind := range kinds.All {
		add(versioned(kind), kind.Plural, kind.Singular())
	}
	return mapper
}

// isForbidden reports whether the control plane may read its own namespace but not this team's. An API server that is starting
// forbids everything, and that must not drop any team's Subscriptions.
func (s *apiServer) isForbidden(ctx context.Context, namespace string) bool {
	return namespace != s.home && s.probe(ctx, s.home) == nil && apierrors.IsForbidden(s.probe(ctx, namespace))
}

// probe lists one object of each kind that a cache needs.
func (s *apiServer) probe(ctx context.Context, namespace string) error {
	for _, kind := range kinds.All {
		if err := s.client.List(ctx, newList(versioned(kind)), client.InNamespace(namespace), client.Limit(1)); err != nil {
			return err
		}
	}
	return s.client.List(ctx, newList(secretKind), &client.ListOptions{Namespace: namespace, Limit: 1, LabelSelector: labelledSecrets, FieldSelector: s.secretsIn(namespace)})
}

// secretsIn selects the Secrets that the control plane's Role in a namespace lets it see.
func (s *apiServer) secretsIn(namespace string) fields.Selector {
	if namespace == s.home {
		return fields.Everything()
	}
	return fields.OneTermEqualSelector("metadata.name", teamSecret)
}
