package supervisor

import (
	"testing"

	"github.com/headgate/headgate/internal/release"
	"github.com/headgate/headgate/internal/testbed"
)

func envoyOfVersion(t *testing.T, version string) string {
	return script(t, "echo 'envoy  version: 9e55809/"+version+"/Clean/RELEASE/BoringSSL'")
}

func TestTheEnvoyUnderTestIsTheTestedRelease(t *testing.T) {
	if version, err := CheckVersion(t.Context(), testbed.Envoy(t)); err != nil || version.Untested() {
		t.Errorf("got %q, %v; want %s.x", version, err, release.Envoy)
	}
}

func TestLaterReleasesRunButAreUntested(t *testing.T) {
	for printed, untested := range map[string]bool{"1.40.7": false, "1.41.0-dev": true, "1.100.0": true, "2.0.0": true} {
		if version, err := CheckVersion(t.Context(), envoyOfVersion(t, printed)); err != nil || version.Untested() != untested {
			t.Errorf("%s: got %q, %v; untested should be %t", printed, version, err, untested)
		}
	}
}

func TestWhatCannotLoadTheModuleIsRefused(t *testing.T) {
	for phrase, path := range map[string]string{
		"1.39.9, which is too old":        envoyOfVersion(t, "1.39.9"),
		"1.5.0, which is too old":         envoyOfVersion(t, "1.5.0"),
		"does not print an Envoy version": script(t, "echo another program 1.40.0"),
		"GLIBC not found":                 script(t, "echo GLIBC not found >&2; exit 1"),
	} {
		_, err := CheckVersion(t.Context(), path)
		testbed.WantError(t, err, phrase)
	}
}
