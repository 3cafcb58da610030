package kube

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/headgate/headgate/config/kinds"
)

// secretLabel is how a Secret's owner offers it. No other Secret is read or kept in memory.
const secretLabel = kinds.Group + "/secret"

var secretKind = schema.GroupVersionKind{Version: "v1", Kind: "Secret"}

func versioned(kind *kinds.Kind) schema.GroupVersionKind {
	return schema.GroupVersionKind{Group: kinds.Group, Version: kinds.Version, Kind: kind.Name}
}

func listOf(kind *kinds.Kind) schema.GroupVersionKind {
	return versioned(kind).GroupVersion().WithKind(kind.Name + "List")
}

func blank(kind schema.GroupVersionKind) *unstructured.Unstructured {
	empty := &unstructured.Unstructured{}
	empty.SetGroupVersionKind(kind)
	return empty
}

// apiServer is the way to the Kubernetes API. Making one sends no request.
type apiServer struct {
	config *rest.Config
	http   *http.Client
	reach  *reach
	mapper meta.RESTMapper
	client client.Client
}

func connect(kubeconfig clientcmd.ClientConfig, log *slog.Logger) (*apiServer, error) {
	config, err := kubeconfig.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, errors.New("there is no Kubernetes API server to ask; run this in a pod with a service account, or set KUBECONFIG")
	}
	if err != nil {
		return nil, err
	}
	config.UserAgent = "headgate"
	config.QPS = -1 // The server has its own fairness, and only a few requests are ever in flight.
	transport, err := rest.TransportFor(config)
	if err != nil {
		return nil, err
	}
	s := &apiServer{config: config, reach: &reach{next: transport, log: log}, mapper: knownKinds()}
	s.http = &http.Client{Transport: s.reach}
	s.client, err = client.New(config, client.Options{HTTPClient: s.http, Mapper: s.mapper})
	return s, err
}

// knownKinds stands in for discovery, which would fail the start while the server is down.
func knownKinds() meta.RESTMapper {
	mapper := meta.NewDefaultRESTMapper(nil)
	mapper.Add(secretKind, meta.RESTScopeNamespace)
	for _, kind := range kinds.All {
		version := versioned(kind).GroupVersion()
		for _, name := range []schema.GroupVersionKind{listOf(kind), versioned(kind)} {
			mapper.AddSpecific(name, version.WithResource(kind.Plural), version.WithResource(kind.Singular()), meta.RESTScopeNamespace)
		}
	}
	return mapper
}

// watch starts a namespace's cache. It calls notice at each change, with the object if only its status may have changed.
func (s *apiServer) watch(ctx context.Context, name string, log *slog.Logger, notice func(statusOnly *object)) (*namespace, error) {
	n := &namespace{synced: make(chan struct{}), forbidden: make(chan struct{})}
	forbid := sync.OnceFunc(func() { close(n.forbidden) })
	var err error
	n.cache, err = cache.New(s.config, cache.Options{
		HTTPClient: s.http, Mapper: s.mapper,
		DefaultNamespaces:            map[string]cache.Config{name: {}},
		ByObject:                     map[client.Object]cache.ByObject{blank(secretKind): {Label: labels.SelectorFromSet(labels.Set{secretLabel: "true"})}},
		DefaultTransform:             cache.TransformStripManagedFields(),
		DefaultUnsafeDisableDeepCopy: new(true),
		DefaultWatchErrorHandler: func(_ context.Context, _ *toolscache.Reflector, err error) {
			log.Warn("cannot follow a namespace, so what was last read stays in force", "namespace", name, "error", err)
			if apierrors.IsForbidden(err) {
				forbid()
			}
		},
	})
	if err != nil {
		return nil, err
	}
	if err := n.listen(ctx, secretKind, func(_, _ *unstructured.Unstructured) { notice(nil) }); err != nil {
		return nil, err
	}
	for _, kind := range kinds.All {
		err := n.listen(ctx, versioned(kind), func(before, after *unstructured.Unstructured) {
			if before == nil || before.GetUID() != after.GetUID() || before.GetGeneration() != after.GetGeneration() || isGoing(after) {
				notice(nil)
			} else {
				notice(&object{kind, after})
			}
		})
		if err != nil {
			return nil, err
		}
	}
	go func() {
		if err := n.cache.Start(ctx); err != nil {
			log.Error("cannot follow a namespace", "namespace", name, "error", err)
		}
	}()
	go func() {
		if n.cache.WaitForCacheSync(ctx) {
			close(n.synced)
			notice(nil)
		}
	}()
	return n, nil
}
