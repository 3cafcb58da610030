package e2e

import (
	"crypto/tls"
	"errors"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/internal/testbed"
)

// franz-go takes an end of stream at its first request for missing SASL, and gives up.
func TestAClientWithNoSASLIsResetWhenItsBrokerIsDownAndFranzGoRetries(t *testing.T) {
	t.Parallel()
	authority := testbed.NewAuthority(t)
	for name, secure := range map[string]*tls.Config{"plaintext": nil, "TLS": authority.TLS()} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cluster := startCluster(t, 1)
			ports := testbed.NewPorts(t)
			listener := testbed.With(ports.Listener(), testbed.Object{"signIn": "none", "subscription": acme.Username})
			if secure != nil {
				listener["tls"] = authority.Settings("127.0.0.1")
			}
			testbed.Run(t, publish(cluster.Settings(), listener))
			askMetadata(t, testbed.Connect(t, ports.Broker(0), secure))
			cluster.Close()

			// Envoy finds that the first is down, and the filter that the second is unknown.
			for _, broker := range []int32{0, 1} {
				conn := testbed.Connect(t, ports.Broker(broker), secure)
				testbed.MustAsk[*kmsg.ApiVersionsResponse](t, conn, &kmsg.ApiVersionsRequest{})
				_, err := testbed.Ask[*kmsg.MetadataResponse](conn, testbed.MetadataRequest(metadataVersion))
				if !errors.Is(err, syscall.ECONNRESET) {
					t.Errorf("broker %d gave %v, want a reset", broker, err)
				}
			}

			client := testbed.NewClient(t, ports.Bootstrap(), kgo.DialTLSConfig(secure), kgo.RequestRetries(1000))
			outcome := make(chan error, 1)
			go func() {
				_, err := kmsg.NewPtrMetadataRequest().RequestWith(t.Context(), client)
				outcome <- err
			}()
			select {
			case err := <-outcome:
				t.Fatalf("franz-go gave up: %v", err)
			case <-time.After(time.Second):
			}
			cluster.Start()
			testbed.Must(t, <-outcome)
		})
	}
}

func TestAStopDoesNotWaitOutTheCloseDelayOfAClientThatHasLeft(t *testing.T) {
	t.Parallel()
	ports := testbed.NewPorts(t)
	config := publish(startCluster(t, 1).Settings(), ports.Listener())
	// With the delay at a minute, a stop that waited for it would reach its drain timeout and say so.
	config.Group = testbed.Object{"security": testbed.Object{"connection": testbed.Object{"closeDelayMs": time.Minute.Milliseconds()}}}
	admin := testbed.Loopback(testbed.FreePorts(t, 1))
	config.Group["admin"] = testbed.Object{"bind": admin, "socket": testbed.SocketPath(t)}
	gateway := testbed.Run(t, config)
	conn := authenticate(t, ports.Broker(0), nil)
	askMetadata(t, conn)
	testbed.Must(t, conn.Close())
	testbed.Eventually(t, func() error {
		metrics, err := testbed.ReadMetrics(admin)
		if err == nil && metrics.Sum("headgate_closes_total", "") == 0 {
			return errors.New("the gateway has not seen the client leave")
		}
		return err
	})

	began := time.Now()
	gateway.Stop()
	t.Logf("the stop took %v", time.Since(began))
	if strings.Contains(gateway.Log(), "has not drained") {
		t.Errorf("the stop waited:\n%s", gateway.Log())
	}
}
