package apis

// each maps a slice.
func each[From, To any](from []From, convert func(From) To) []To {
	to := make([]To, len(from))
	for i := range from {
		to[i] = convert(from[i])
	}
	return to
}

// keep edits each entry in place, and removes those for which edit reports false.
func keep[T any](entries []T, edit func(*T) bool) []T {
	kept := entries[:0]
	for i := range entries {
		if edit(&entries[i]) {
			kept = append(kept, entries[i])
		}
	}
	return kept
}

// firstTime returns a function that reports whether it is given a key for the first time.
// A broker answers an entry as often as it is listed, and an answer can be a thousand times the size of its entry.
func firstTime[Key comparable]() func(Key) bool {
	seen := map[Key]bool{}
	return func(key Key) bool {
		repeated := seen[key]
		seen[key] = true
		return !repeated
	}
}
