package restrictions

import (
	"io"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/headgate/headgate/internal/testbed"
)

// The variables are not set when the file is rendered, so it is the module that reads them.
func TestEachEnvironmentVariableOverridesTheFileUnderEnvoyC(t *testing.T) {
	t.Parallel()
	const delay, backoff = time.Second, 500 * time.Millisecond
	s := planScenario(t, testbed.Object{
		"connection":     testbed.Object{"closeDelayMs": forever.Milliseconds(), "closeJitterMs": forever.Milliseconds(), "perSubLimit": 100},
		"authentication": testbed.Object{"maxRetries": 100, "retryBackoffMs": 0, "lockoutPeriod": 0},
		"request":        testbed.Object{"maxSizeBytes": 100 * sizeLimit},
	})
	s.config.Env = []string{
		"CONNECTION_CLOSE_DELAY_MS=1000", "CONNECTION_CLOSE_JITTER_MS=0", "MAX_CONNECTIONS_PER_SUBSCRIPTION=4",
		"AUTHN_MAX_RETRIES=0", "AUTHN_BACKOFF_DELAY_INCREMENT_MILLIS=500", "AUTHN_LOCKOUT_PERIOD_SECONDS=600",
		"KAFKA_MAX_MESSAGE_LENGTH=65536",
	}
	s.start(t, testbed.RunRendered)

	wantError(t, "an oversized record", s.writerOfSizes(t)(2*sizeLimit), kerr.MessageTooLarge)

	start := time.Now()
	s.fail(t, otherHost, 1)
	wantAtLeast(t, "a failed authentication", start, backoff)
	wantError(t, "a locked username", s.writeOnce(otherHost, acme), kerr.SaslAuthenticationFailed)

	for range 4 {
		testbed.Must(t, produce(s.authenticate(t, globex)))
	}
	start = time.Now()
	wantError(t, "one connection too many", s.connect(t, home).Authenticate(globex, 1), io.EOF)
	wantAtLeast(t, "its close", start, delay)
}

func TestABadEnvironmentVariableStopsEnvoyAndIsNamed(t *testing.T) {
	t.Parallel()
	s := planScenario(t, testbed.Object{})
	s.config.Env = []string{"CONNECTION_CLOSE_DELAY_MS=8s"}
	if log := testbed.FailRendered(t, s.config); !strings.Contains(log, "CONNECTION_CLOSE_DELAY_MS") {
		t.Errorf("the log does not name the variable:\n%s", log)
	}
}
