package config

import (
	"maps"
	"reflect"
	"slices"
)

// narrowed is an earlier spec without what the present one has withdrawn, so that a mistake delays no revocation.
// It is nil if the resource has come to stand for something else.
func narrowed(earlier, present map[string]any) map[string]any {
	for _, key := range []string{"name", "cluster", "source", "issuer", "audience"} {
		if !reflect.DeepEqual(earlier[key], present[key]) {
			return nil
		}
	}
	left := maps.Clone(earlier)
	for _, direction := range []string{"produce", "consume"} {
		if present[direction] == nil {
			delete(left, direction)
		}
	}
	for _, key := range []string{"groups", "allowedNamespaces"} {
		if had, ok := earlier[key].([]any); ok {
			still, _ := present[key].([]any)
			left[key] = slices.DeleteFunc(slices.Clone(had), func(entry any) bool {
				name, isText := entry.(string)
				return !isText || !slices.Contains(still, any(name))
			})
		}
	}
	still, _ := present["listeners"].(map[string]any)
	still = maps.Clone(still)
	maps.DeleteFunc(still, func(_ string, listener any) bool { return listener == nil })
	return withListeners(left, still)
}

// withListeners leaves a group's spec only the listeners of those names. It returns any other spec as it is.
func withListeners[T any](spec map[string]any, named map[string]T) map[string]any {
	listeners, isGroup := spec["listeners"].(map[string]any)
	if !isGroup {
		return spec
	}
	spec, listeners = maps.Clone(spec), maps.Clone(listeners)
	maps.DeleteFunc(listeners, func(name string, _ any) bool {
		_, kept := named[name]
		return !kept
	})
	spec["listeners"] = listeners
	return spec
}
