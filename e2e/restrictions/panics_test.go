package restrictions

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/headgate/headgate/internal/testbed"
)

func TestEnvoyGoesOnServingAfterAPanic(t *testing.T) {
	module := filepath.Join(t.TempDir(), "libheadgate.so")
	orders := t.TempDir()
	testbed.Output(t, "go", "build", "-tags", "panics", "-buildmode=c-shared", "-o", module, "../../envoy/module")
	order := func(name string) { testbed.Must(t, os.WriteFile(filepath.Join(orders, name), nil, 0o600)) }
	s := planScenario(t, closingAfter(0))
	s.config.Env = []string{"HEADGATE_TEST_PANICS=" + orders}
	wantPanics := func(t *testing.T, want int) {
		t.Helper()
		testbed.Eventually(t, func() error {
			if got := s.metric(t, "panics_total", ""); got != want {
				return fmt.Errorf("%d panics are counted, want %d", got, want)
			}
			return nil
		})
	}

	order("reached the cluster")
	s.gateway = testbed.RunEdited(t, s.config, func(listener testbed.Object) {
		for _, filter := range testbed.Dig[[]any](t, listener, "filter_chains", 0, "filters") {
			if library, ours := testbed.Dig[testbed.Object](t, filter, "typed_config")["dynamic_module_config"]; ours {
				testbed.Dig[testbed.Object](t, library, "module", "local")["filename"] = module
			}
		}
	})
	steady := s.authenticate(t, acme)

	t.Run("in the directory's first refresh", func(t *testing.T) {
		wantPanics(t, 1)
		testbed.Must(t, produce(steady))
	})
	t.Run("in a hook", func(t *testing.T) {
		order("hook")
		if s.writeOnce(home, acme) == nil {
			t.Error("the connection that panicked was served")
		}
		wantPanics(t, 2)
		testbed.Must(t, produce(steady))
		testbed.Must(t, s.writeOnce(home, acme))
	})
	t.Run("in the loop that logs events", func(t *testing.T) {
		const message = "refused a client's credentials"
		order(message)
		for range 2 {
			wantError(t, "a wrong password", s.writeOnce(otherHost, guess), kerr.SaslAuthenticationFailed)
		}
		wantPanics(t, 3)
		testbed.Eventually(t, func() error {
			if !strings.Contains(s.gateway.Log(), `msg="`+message) {
				return fmt.Errorf("the loop has not logged %q since", message)
			}
			return nil
		})
		testbed.Must(t, produce(steady))
	})
}
