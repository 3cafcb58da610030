package explain_test

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/headgate/headgate/cmd/headgate/internal/explain"
	"github.com/headgate/headgate/controlplane/config"
	"github.com/headgate/headgate/internal/testbed"
	"github.com/headgate/headgate/policy"
)

var update = flag.Bool("update", false, "rewrite the golden file")

func fullExample(t *testing.T) *config.Config {
	loaded, err := config.LoadWithoutSecrets("../../../../examples/full.yaml")
	testbed.Must(t, err)
	return loaded
}

func TestTheFullExampleIsExplainedAsInItsGoldenFile(t *testing.T) {
	const golden = "testdata/full.txt"
	var page strings.Builder
	overrides, err := policy.Overrides(func(name string) string { return map[string]string{"CONNECTION_CLOSE_JITTER_MS": "250"}[name] })
	testbed.Must(t, err)
	testbed.Must(t, explain.Groups(&page, fullExample(t), overrides))
	folder, err := filepath.Abs("../../../../examples")
	testbed.Must(t, err)
	got := strings.ReplaceAll(page.String(), folder, "/etc/headgate")
	if *update {
		testbed.Must(t, os.WriteFile(golden, []byte(got), 0o600))
	}
	want, err := os.ReadFile(golden)
	testbed.Must(t, err)
	if diff := cmp.Diff(string(want), got); diff != "" {
		t.Errorf("if this is meant, run go test ./cmd/headgate/internal/explain -update (-want +got):\n%s", diff)
	}
}

func TestADemandForAllAcksIsExplained(t *testing.T) {
	loaded, err := config.LoadWithoutSecrets("../../../../examples/zones.yaml")
	testbed.Must(t, err)
	var got strings.Builder
	testbed.Must(t, explain.Groups(&got, loaded, nil))
	if strings.Count(got.String(), "producers must use acks=all") != 1 {
		t.Errorf("got:\n%s", &got)
	}
}
