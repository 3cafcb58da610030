//go:build e2e

// Package schemas tests schemas and redactions through whole gateways, on a real Kafka and a real Apicurio Registry.
package schemas

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/headgate/headgate/internal/testbed"
)

// One cluster and one registry serve all tests. Each has its own gateway, topics and subjects.
var (
	cluster     *testbed.Kafka
	registry    *sr.Client
	registryURL string
	// registering is held for each write, since the registry's embedded database fails concurrent writes.
	registering sync.Mutex
)

func TestMain(m *testing.M) {
	passed := testbed.Scope(context.Background(), func(t testbed.T) {
		port := testbed.FreePorts(t, 1)
		testbed.Start(t, "the registry", "java", "-Xmx384m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData",
			"-Dquarkus.http.host=127.0.0.1", fmt.Sprint("-Dquarkus.http.port=", port),
			"-jar", testbed.Built(t, ".tools/apicurio/registry.jar", "e2e-schemas"))
		cluster = testbed.StartKafka(t, testbed.KafkaOptions{Brokers: 1})
		registryURL = "http://" + testbed.Loopback(port) + "/apis/ccompat/v6"
		var err error
		registry, err = sr.NewClient(sr.URLs(registryURL), sr.HTTPClient(&http.Client{Timeout: testbed.Timeout}))
		testbed.Must(t, err)
		testbed.Eventually(t, func() error {
			_, err := registry.Subjects(context.Background())
			return err
		})
		if m.Run() != 0 {
			t.Fatalf("some tests failed")
		}
	})
	if !passed {
		os.Exit(1)
	}
}
