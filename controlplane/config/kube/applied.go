package kube

import (
	"encoding/json"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// lastApplied is where a client-side `kubectl apply` keeps the resource as it was written.
const lastApplied = "kubectl.kubernetes.io/last-applied-configuration"

// restoreBareKeys gives a spec back its keys with no value, which a client-side apply takes out of what it sends. The
// loader refuses them, whereas a restriction that has gone missing would allow everything.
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

// sameSpec reports whether two objects are one resource with one spec. A bare key can come or go within a generation.
func sameSpec(a, b *unstructured.Unstructured) bool {
	return a.GetUID() == b.GetUID() && a.GetGeneration() == b.GetGeneration() && a.GetAnnotations()[lastApplied] == b.GetAnnotations()[lastApplied]
}
