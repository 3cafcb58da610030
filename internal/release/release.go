// Package release identifies this build of Headgate, and the Envoy release that it is tested with.
package release

import "runtime/debug"

// Name returns the version that Go stamps from the checkout: a tag, or a date and a commit.
func Name() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

// Envoy is the minor release of Envoy that this one is tested with.
const Envoy = "1.40"
