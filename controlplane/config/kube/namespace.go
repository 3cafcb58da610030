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

// namespace has a cache of its own, so that one which cannot be read holds up no other.
type namespace struct {
	name   string
	server *apiServer
	reach  *reach
	log    *slog.Logger
	// notice hears of each change, with the object if only its status may have changed.
	notice func(statusOnly *object)

	// cache is nil until it is full, and while the namespace is closed to the control plane. What it holds is read-only.
	cache atomic.Pointer[cache.Cache]
	// settled closes when the namespace has first been read, or found closed.
	settled chan struct{}
	settle  func()
}

func newNamespace(name string, server *apiServer, log *slog.Logger, notice func(statusOnly *object)) *namespace {
	n := &namespace{name: name, server: server, log: log.With("namespace", name), notice: notice, settled: make(chan struct{})}
	n.reach = &reach{next: server.transport, log: n.log, failing: map[string]bool{}}
	n.settle = sync.OnceFunc(func() { close(n.settled) })
	return n
}

// follow returns when ctx ends. A cache that has been cut off is given up, since it would never hear of a revocation.
func (n *namespace) follow(ctx context.Context) error {
	for ctx.Err() == nil {
		if err := n.followUntilClosed(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (n *namespace) followUntilClosed(ctx context.Context) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	forbidden, full, ended := make(chan struct{}, 1), make(chan struct{}), make(chan error, 1)
	filling, err := n.newCache(ctx, forbidden)
	if err != nil {
		return err
	}
	go func() { ended <- filling.Start(ctx) }()
	go func() {
		if filling.WaitForCacheSync(ctx) {
			close(full)
		}
	}()
	for awaited := full; ; {
		select {
		case err := <-ended:
			return err
		case <-awaited:
			awaited = nil
			n.cache.Store(&filling)
			n.settle()
			n.notice(nil)
		case <-forbidden:
			if !n.server.hasClosed(ctx, n.name) {
				continue
			}
			n.settle()
			if n.cache.Swap(nil) != nil {
				n.notice(nil)
				return nil
			}
		}
	}
}

func (n *namespace) newCache(ctx context.Context, forbidden chan<- struct{}) (cache.Cache, error) {
	made, err := cache.New(n.server.config, cache.Options{
		HTTPClient: &http.Client{Transport: n.reach}, Mapper: n.server.mapper,
		DefaultNamespaces:            map[string]cache.Config{n.name: {}},
		ByObject:                     map[client.Object]cache.ByObject{blank(secretKind): {Label: offered, Field: n.server.secretsIn(n.name)}},
		DefaultTransform:             prepare,
		DefaultUnsafeDisableDeepCopy: new(true),
		DefaultWatchErrorHandler: func(_ context.Context, _ *toolscache.Reflector, err error) {
			n.log.Warn("cannot follow a namespace", "error", err)
			if apierrors.IsForbidden(err) {
				nudge(forbidden)
			}
		},
	})
	if err != nil {
		return nil, err
	}
	if err := n.listen(ctx, made, secretKind, func(_, _ *unstructured.Unstructured) { n.notice(nil) }); err != nil {
		return nil, err
	}
	for _, kind := range kinds.All {
		err := n.listen(ctx, made, versioned(kind), func(before, after *unstructured.Unstructured) {
			if !sameSpec(before, after) || isGoing(after) {
				n.notice(nil)
			} else {
				n.notice(&object{kind, after})
			}
		})
		if err != nil {
			return nil, err
		}
	}
	return made, nil
}

// prepare runs once for each version of an object, as it enters a cache.
func prepare(arrived any) (any, error) {
	if o, ok := arrived.(*unstructured.Unstructured); ok {
		o.SetManagedFields(nil)
		restoreBareKeys(o)
	}
	return arrived, nil
}

func (n *namespace) listen(ctx context.Context, to cache.Cache, kind schema.GroupVersionKind, updated func(before, after *unstructured.Unstructured)) error {
	informer, err := to.GetInformer(ctx, blank(kind))
	if err != nil {
		return err
	}
	_, err = informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
		AddFunc:    func(any) { n.notice(nil) },
		DeleteFunc: func(any) { n.notice(nil) },
		UpdateFunc: func(before, after any) {
			updated(before.(*unstructured.Unstructured), after.(*unstructured.Unstructured))
		},
	})
	return err
}

// nudge wakes whoever waits on a channel that has room for one.
func nudge(waiter chan<- struct{}) {
	select {
	case waiter <- struct{}{}:
	default:
	}
}
