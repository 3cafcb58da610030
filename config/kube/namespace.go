package kube

import (
	"context"
	"encoding/base64"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/headgate/headgate/config"
	"github.com/headgate/headgate/config/kinds"
)

// namespace has a cache of its own, so that one which cannot be read holds up no other. What it returns is read-only.
type namespace struct {
	cache             cache.Cache
	synced, forbidden chan struct{}
}

// listen calls changed with an object as it was and as it is, or with neither when one comes or goes.
func (n *namespace) listen(ctx context.Context, kind schema.GroupVersionKind, changed func(before, after *unstructured.Unstructured)) error {
	informer, err := n.cache.GetInformer(ctx, blank(kind))
	if err != nil {
		return err
	}
	_, err = informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
		AddFunc:    func(any) { changed(nil, nil) },
		DeleteFunc: func(any) { changed(nil, nil) },
		UpdateFunc: func(before, after any) {
			changed(before.(*unstructured.Unstructured), after.(*unstructured.Unstructured))
		},
	})
	return err
}

// isGoing reports whether an object has been deleted. A finalizer that keeps it there must not delay a revocation.
func isGoing(o *unstructured.Unstructured) bool { return o.GetDeletionTimestamp() != nil }

// object is a resource as the API server has it.
type object struct {
	kind *kinds.Kind
	*unstructured.Unstructured
}

func (o *object) resource() *config.Resource {
	spec, _ := o.Object["spec"].(map[string]any)
	return &config.Resource{
		Kind: o.kind, Namespace: o.GetNamespace(), Name: o.GetName(), UID: string(o.GetUID()), Created: o.GetCreationTimestamp().Time,
		Spec: spec, Record: o.status().Record,
	}
}

type namespaces map[string]*namespace

// list returns the resources, with the kinds in their order, and names the namespaces that have not been read.
func (all namespaces) list(ctx context.Context) (objects []*object, unread []string, err error) {
	var read []*namespace
	for _, name := range slices.Sorted(maps.Keys(all)) {
		select {
		case <-all[name].synced:
			read = append(read, all[name])
		default:
			unread = append(unread, name)
		}
	}
	for _, kind := range kinds.All {
		for _, n := range read {
			var list unstructured.UnstructuredList
			list.SetGroupVersionKind(listOf(kind))
			if err := n.cache.List(ctx, &list); err != nil {
				return nil, nil, err
			}
			for i := range list.Items {
				if item := &list.Items[i]; !isGoing(item) {
					objects = append(objects, &object{kind, item})
				}
			}
		}
	}
	return objects, unread, nil
}

func (all namespaces) get(ctx context.Context, kind schema.GroupVersionKind, key client.ObjectKey) (*unstructured.Unstructured, error) {
	found := blank(kind)
	return found, all[key.Namespace].cache.Get(ctx, key, found)
}

// secrets reads each Secret once, so that a load gets a certificate and its key from the same version.
func (all namespaces) secrets(ctx context.Context) config.SecretReader {
	seen := map[client.ObjectKey]*unstructured.Unstructured{}
	return func(namespace, name, key string) ([]byte, error) {
		which := client.ObjectKey{Namespace: namespace, Name: name}
		secret, done := seen[which]
		if !done {
			if found, err := all.get(ctx, secretKind, which); err == nil && !isGoing(found) {
				secret = found
			}
			seen[which] = secret
		}
		if secret == nil {
			return nil, fmt.Errorf("this namespace has no Secret %q with the label %s=true; create it, or label it", name, secretLabel)
		}
		encoded, found, _ := unstructured.NestedString(secret.Object, "data", key)
		if !found {
			return nil, fmt.Errorf("the Secret %q has no key %q; add it", name, key)
		}
		return base64.StdEncoding.DecodeString(encoded)
	}
}
