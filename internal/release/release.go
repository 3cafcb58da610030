// Package release names this build of Headgate.
package release

import "runtime/debug"

// Name is what Go stamps from the checkout: a tag, or a date and a commit.
func Name() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

// Envoy is the minor release of Envoy that this one is tested with.
const Envoy = "1.40"
