package config

import (
	"maps"
	"reflect"
	"slices"
)

// withoutWithdrawn returns the last accepted spec without whatever the present one has removed, so that an error delays no
// revocation. It returns nil if the resource now refers to something else, such as another source topic.
func withoutWithdrawn(earlier, present map[string]any) map[string]any {
	for _, key := range []string{"name", "cluster", "source", "issuer", "audience"} {
		if !reflect.DeepEqual(earlier[key], present[key]) {
			return nil
		}
	}
	remaining := maps.Clone(earlier)
	for _, direction := range []string{"produce", "consume"} {
		if present[direction] == nil {
			delete(remaining, direction)
		}
	}
	for _, key := range []string{"groups", "allowedNamespaces"} {
		if before, ok := earlier[key].([]any); ok {
			still, _ := present[key].([]any)
			remaining[key] = slices.DeleteFunc(slices.Clone(before), func(entry any) bool {
				name, isText := entry.(string)
				return !isText || !slices.Contains(still, any(name))
			})
		}
	}
	still, _ := present["listeners"].(map[string]any)
	still = maps.Clone(still)
	maps.DeleteFunc(still, func(_ string, listener any) bool { return listener == nil })
	return withListeners(remaining, still)
}

// withListeners returns a group's spec with only the named listeners. It returns any other spec unchanged.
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
