package kube

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/headgate/headgate/controlplane/config"
	"github.com/headgate/headgate/controlplane/config/kinds"
)

// secretLabel is the label by which a Secret's owner allows it to be read. No other Secret is read or kept in memory.
const secretLabel = kinds.Group + "/secret"

// teamSecret is the only Secret that is read in a team's namespace. RBAC can confine a watch to a name, but not to a label.
const teamSecret = "headgate-passwords" //nolint:gosec // a name

var secretKind = schema.GroupVersionKind{Version: "v1", Kind: "Secret"}

func versioned(kind *kinds.Kind) schema.GroupVersionKind {
	return schema.GroupVersionKind{Group: kinds.Group, Version: kinds.Version, Kind: kind.Name}
}

func newObject(kind schema.GroupVersionKind) *unstructured.Unstructured {
	empty := &unstructured.Unstructured{}
	empty.SetGroupVersionKind(kind)
	return empty
}

func newList(kind schema.GroupVersionKind) *unstructured.UnstructuredList {
	empty := &unstructured.UnstructuredList{}
	empty.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
	return empty
}

// isDeleted reports whether an object has been deleted. A finalizer that keeps it in the API server must not delay a revocation.
func isDeleted(o *unstructured.Unstructured) bool { return o.GetDeletionTimestamp() != nil }

// object is a resource as the API server has it.
type object struct {
	kind *kinds.Kind
	*unstructured.Unstructured
}

// resource converts the object. partialView says that some namespace cannot be read, so what its Subscriptions own is unknown.
func (o *object) resource(partialView bool) *config.Resource {
	spec, _ := o.Object["spec"].(map[string]any)
	status := o.status()
	return &config.Resource{
		Kind: o.kind, Namespace: o.GetNamespace(), Name: o.GetName(), UID: string(o.GetUID()), Created: o.GetCreationTimestamp().Time,
		Spec: spec, Generation: o.GetGeneration(), SavedState: status.SavedState, LostConflict: partialView && status.reportsConflict(o.GetGeneration()),
	}
}
