package kube

import (
	"context"
	"log/slog"
	"net/http"
	"sync"
	"sync/atomic"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/headgate/headgate/controlplane/config/kinds"
)

// namespace watches one namespace. Each has its own cache, so that one which cannot be read does not delay the others.
type namespace struct {
	name         string
	server       *apiServer
	reachability *reachability
	log          *slog.Logger
	// onChange is called for each change, with the object if only its status may have changed.
	onChange func(statusOnly *object)

	// cache is nil until it has synced, and while the control plane may not read the namespace. Its objects are read-only.
	cache atomic.Pointer[cache.Cache]
	// ready is closed when the namespace has first been read, or found to be forbidden.
	ready     chan struct{}
	markReady func()
}

func newNamespace(name string, server *apiServer, log *slog.Logger, onChange func(statusOnly *object)) *namespace {
	n := &namespace{name: name, server: server, log: log.With("namespace", name), onChange: onChange, ready: make(chan struct{})}
	n.reachability = &reachability{next: server.transport, log: n.log, failing: map[string]bool{}}
	n.markReady = sync.OnceFunc(func() { close(n.ready) })
	return n
}

// run watches the namespace until ctx ends. When access is withdrawn the cache is dropped, since it would never see a revocation.
func (n *namespace) run(ctx context.Context) error {
	for ctx.Err() == nil {
		if err := n.watchUntilForbidden(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (n *namespace) watchUntilForbidden(ctx context.Context) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	forbidden := make(chan struct{}, 1)
	synced := make(chan struct{})
	ended := make(chan error, 1)
	informers, err := n.newCache(ctx, forbidden)
	if err != nil {
		return err
	}
	go func() { ended <- informers.Start(ctx) }()
	go func() {
		if informers.WaitForCacheSync(ctx) {
			close(synced)
		}
	}()
	for awaited := synced; ; {
		select {
		case err := <-ended:
			return err
		case <-awaited:
			awaited = nil
			n.cache.Store(&informers)
			n.markReady()
			n.onChange(nil)
		case <-forbidden:
			if !n.server.isForbidden(ctx, n.name) {
				continue
			}
			n.markReady()
			dropped := n.cache.Swap(nil)
			if dropped != nil {
				n.onChange(nil)
				return nil
			}
		}
	}
}

func (n *namespace) newCache(ctx context.Context, forbidden chan<- struct{}) (cache.Cache, error) {
	created, err := cache.New(n.server.config, cache.Options{
		HTTPClient: &http.Client{Transport: n.reachability}, Mapper: n.server.mapper,
		DefaultNamespaces:            map[string]cache.Config{n.name: {}},
		ByObject:                     map[client.Object]cache.ByObject{newObject(secretKind): {Label: labelledSecrets, Field: n.server.secretsIn(n.name)}},
		DefaultTransform:             prepare,
		DefaultUnsafeDisableDeepCopy: new(true),
		DefaultWatchErrorHandler: func(_ context.Context, _ *toolscache.Reflector, err error) {
			n.log.Warn("cannot watch a namespace", "error", err)
			if apierrors.IsForbidden(err) {
				wake(forbidden)
			}
		},
	})
	if err != nil {
		return nil, err
	}
	if err := n.addHandlers(ctx, created, secretKind, func(_, _ *unstructured.Unstructured) { n.onChange(nil) }); err != nil {
		return nil, err
	}
	for _, kind := range kinds.All {
		err := n.addHandlers(ctx, created, versioned(kind), func(before, after *unstructured.Unstructured) {
			if !sameSpec(before, after) || isDeleted(after) {
				n.onChange(nil)
			} else {
				n.onChange(&object{kind, after})
			}
		})
		if err != nil {
			return nil, err
		}
	}
	return created, nil
}

// prepare runs once for each version of an object, as it enters a cache.
func prepare(incoming any) (any, error) {
	if o, ok := incoming.(*unstructured.Unstructured); ok {
		o.SetManagedFields(nil)
		restoreBareKeys(o)
	}
	return incoming, nil
}

func (n *namespace) addHandlers(ctx context.Context, to cache.Cache, kind schema.GroupVersionKind, updated func(before, after *unstructured.Unstructured)) error {
	informer, err := to.GetInformer(ctx, newObject(kind))
	if err != nil {
		return err
	}
	_, err = informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
		AddFunc:    func(any) { n.onChange(nil) },
		DeleteFunc: func(any) { n.onChange(nil) },
		UpdateFunc: func(before, after any) {
			updated(before.(*unstructured.Unstructured), after.(*unstructured.Unstructured))
		},
	})
	return err
}

// wake signals a channel with a buffer of one, without blocking.
func wake(waiter chan<- struct{}) {
	select {
	case waiter <- struct{}{}:
	default:
	}
}
