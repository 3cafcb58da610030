package kube

import (
	"context"
	"encoding/base64"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/headgate/headgate/controlplane/config"
	"github.com/headgate/headgate/controlplane/config/kinds"
)

// snapshot has the caches of the namespaces that are readable at one moment, by name.
type snapshot map[string]client.Reader

func snapshotOf(namespaces []*namespace) snapshot {
	s := snapshot{}
	for _, n := range namespaces {
		if synced := n.cache.Load(); synced != nil {
			s[n.name] = *synced
		}
	}
	return s
}

// objects lists all resources, in the order of [kinds.All].
func (s snapshot) objects(ctx context.Context) (objects []*object, err error) {
	for _, kind := range kinds.All {
		for _, namespace := range s {
			list := newList(versioned(kind))
			if err := namespace.List(ctx, list); err != nil {
				return nil, err
			}
			for i := range list.Items {
				if item := &list.Items[i]; !isDeleted(item) {
					objects = append(objects, &object{kind, item})
				}
			}
		}
	}
	return objects, nil
}

// get returns nil for an object that is not there.
func (s snapshot) get(ctx context.Context, kind schema.GroupVersionKind, key client.ObjectKey) *unstructured.Unstructured {
	found := newObject(kind)
	if namespace := s[key.Namespace]; namespace == nil || namespace.Get(ctx, key, found) != nil || isDeleted(found) {
		return nil
	}
	return found
}

// secrets reads each Secret once, so that a load gets a certificate and its key from the same version.
func (s snapshot) secrets(ctx context.Context, home string) config.SecretReader {
	seen := map[client.ObjectKey]*unstructured.Unstructured{}
	return func(namespace, name, key string) ([]byte, error) {
		if namespace != home && name != teamSecret {
			return nil, fmt.Errorf("the control plane may read only the Secret %q in a team's namespace; keep the password under a key of that one", teamSecret)
		}
		which := client.ObjectKey{Namespace: namespace, Name: name}
		if _, done := seen[which]; !done {
			seen[which] = s.get(ctx, secretKind, which)
		}
		if seen[which] == nil {
			return nil, fmt.Errorf("this namespace has no Secret %q with the label %s=true; create it, or label it", name, secretLabel)
		}
		encoded, found, _ := unstructured.NestedString(seen[which].Object, "data", key)
		if !found {
			return nil, fmt.Errorf("the Secret %q has no key %q; add it", name, key)
		}
		return base64.StdEncoding.DecodeString(encoded)
	}
}
