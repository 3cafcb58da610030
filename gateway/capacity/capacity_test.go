package capacity

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

func TestTheCapacityIsEnvoysOwnLimitOrWhatItsFilesAllow(t *testing.T) {
	const rendered = "../../xds/testdata/ports.yaml" // with a limit of 100,000
	const quoted = `{"overload_manager": {"resource_monitors": [{"name": "heap"}, {"typed_config": {"max_active_downstream_connections": "300"}}]}}`
	json, pipe := filepath.Join(t.TempDir(), "envoy.json"), filepath.Join(t.TempDir(), "pipe")
	if err := os.WriteFile(json, []byte(quoted), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := syscall.Mkfifo(pipe, 0o600); err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct {
		args      []string
		want      int
		estimated bool
	}{
		"a limit below what the files allow": {[]string{"envoy", "--config-path", json, "--config-yaml", "admin: {}"}, 300, false},
		"a file for a larger host":           {[]string{"envoy", "-c", rendered}, 1778, false},
		"a limit on the command line":        {[]string{"envoy", "-c", rendered, "--config-yaml", quoted}, 300, false},
		"a flag and its value in one":        {[]string{"envoy", "-c " + json}, 300, false},
		"no limit":                           {[]string{"envoy", "-c", "../../xds/testdata/fragment.yaml"}, 1684, true},
		"a pipe":                             {[]string{"envoy", "-c", pipe}, 1684, true},
		"no arguments":                       {nil, 1684, true},
	} {
		if got, err := of(c.args, 4096, 2); got != c.want || (err != nil) != c.estimated {
			t.Errorf("%s: got %d and %v, want %d", name, got, err, c.want)
		}
	}
}
