package kube

import (
	"encoding/json"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// lastApplied is where a client-side `kubectl apply` keeps the resource as it was written.
const lastApplied = "kubectl.kubernetes.io/last-applied-configuration"

// restoreBareKeys restores the keys without a value, which a client-side apply removes from the spec that it sends. The loader
// rejects such a key, whereas a restriction that is silently missing would allow everything.
func restoreBareKeys(o *unstructured.Unstructured) {
	var applied struct{ Spec any }
	if spec := o.Object["spec"]; spec != nil && json.Unmarshal([]byte(o.GetAnnotations()[lastApplied]), &applied) == nil {
		restoreNulls(spec, applied.Spec)
	}
}

// restoreNulls adds nothing but nulls, so it cannot undo a later edit.
func restoreNulls(stored, applied any) {
	switch applied := applied.(type) {
	case map[string]any:
		block, isBlock := stored.(map[string]any)
		for key, written := range applied {
			if value, kept := block[key]; kept {
				restoreNulls(value, written)
			} else if isBlock && written == nil {
				block[key] = nil
			}
		}
	case []any:
		list, _ := stored.([]any)
		for i := range min(len(list), len(applied)) {
			restoreNulls(list[i], applied[i])
		}
	}
}

// sameSpec reports whether two objects are the same resource with the same spec. Adding or removing a bare key does not change the
// generation.
func sameSpec(a, b *unstructured.Unstructured) bool {
	return a.GetUID() == b.GetUID() && a.GetGeneration() == b.GetGeneration() && a.GetAnnotations()[lastApplied] == b.GetAnnotations()[lastApplied]
}
