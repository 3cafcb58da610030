package console

import "slices"

// list is the start of a longer one.
type list[T any] struct {
	Shown []T
	More  int
}

func firstOf[T any](all []T, most int) list[T] {
	return list[T]{all[:min(len(all), most)], max(0, len(all)-most)}
}

func filtered[T any](all []T, keep func(T) bool) (kept []T) {
	for _, one := range all {
		if keep(one) {
			kept = append(kept, one)
		}
	}
	return kept
}

// distinct keeps the order.
func distinct(names []string) []string {
	seen := map[string]bool{}
	return slices.DeleteFunc(names, func(name string) bool {
		again := seen[name]
		seen[name] = true
		return again
	})
}
