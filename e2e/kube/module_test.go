//go:build e2e

package kube

import (
	"debug/buildinfo"
	"strings"
	"testing"

	"github.com/headgate/headgate/internal/testbed"
)

func TestOnlyTheCommandLinksKubernetesLibraries(t *testing.T) {
	for path, want := range map[string]bool{"bin/headgate": true, "bin/libheadgate.so": false} {
		build, err := buildinfo.ReadFile(testbed.Built(t, path, "build"))
		testbed.Must(t, err)
		if strings.Contains(build.String(), "k8s.io/") != want {
			t.Errorf("%s is made of\n%s", path, build)
		}
	}
}
