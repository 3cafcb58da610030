package supervisor

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/headgate/headgate/internal/release"
	"github.com/headgate/headgate/internal/testbed"
)

// script writes a program called envoy.
func script(t *testing.T, body string) string {
	path := filepath.Join(t.TempDir(), "envoy")
	testbed.Must(t, os.WriteFile(path, []byte("#!/bin/sh\n"+body+"\n"), 0o700))
	return path
}

func TestEnvoyIsFoundByFlagThenVariableThenPath(t *testing.T) {
	byFlag, byVariable, onPath := script(t, ""), script(t, ""), script(t, "")
	t.Setenv("PATH", filepath.Dir(onPath))
	for _, c := range []struct{ flag, variable, want string }{
		{byFlag, byVariable, byFlag},
		{"", byVariable, byVariable},
		{"", "", onPath},
	} {
		t.Setenv("HEADGATE_ENVOY", c.variable)
		if got, err := Find(c.flag); got != c.want {
			t.Errorf("with %+v: got %q, %v", c, got, err)
		}
	}
}

func TestMissingEnvoyIsNotReplacedByAnother(t *testing.T) {
	t.Setenv("HEADGATE_ENVOY", script(t, ""))
	missing := filepath.Join(t.TempDir(), "envoy")
	_, err := Find(missing)
	testbed.WantError(t, err, missing, "Get Envoy "+release.Envoy)
}

func TestModuleIsFoundByFlagThenVariable(t *testing.T) {
	byFlag, byVariable := script(t, ""), script(t, "")
	t.Setenv("HEADGATE_MODULE", byVariable)
	t.Chdir(filepath.Dir(byFlag))
	for flag, want := range map[string]string{filepath.Base(byFlag): byFlag, "": byVariable} {
		if got, err := FindModule(flag); got != want {
			t.Errorf("with %q: got %q, %v; want %q", flag, got, err, want)
		}
	}
}

func TestMissingModuleSaysWhereItWasLookedFor(t *testing.T) {
	t.Setenv("HEADGATE_MODULE", "")
	_, err := FindModule("")
	testbed.WantError(t, err, "/lib/libheadgate.so", "make build")
}
