package demo

import (
	"strings"
	"testing"

	"github.com/headgate/headgate/cmd/headgate/internal/standalone"
	"github.com/headgate/headgate/internal/testbed"
)

func TestAStepFailsWhenItsOutcomeDiffersFromItsTitle(t *testing.T) {
	s := &environment{out: new(strings.Builder)}
	defer s.close()
	testbed.Must(t, s.open(t.Context(), standalone.Options{Envoy: testbed.Envoy(t), Module: testbed.Module(t), Workers: 1}))

	s.Password = "stale"
	err := s.runSteps(t.Context(), steps)
	if err == nil || !strings.Contains(err.Error(), "step 1 failed") {
		t.Errorf("with a stale password, got %v", err)
	}
}
