//go:build e2e

package monitoring_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/headgate/headgate/internal/testbed"
)

type object = testbed.Object

const orderSchema = `{"type": "record", "name": "Order", "fields": [{"name": "id", "type": "long"}]}`

// scenario is a gateway with everything switched on, since a metric appears only with its feature or its first event.
type scenario struct {
	t         *testing.T
	cluster   *testbed.Fake
	provider  *testbed.Provider
	fleet     *testbed.Fleet
	gateway   *testbed.Member
	bootstrap string
}

func startScenario(t *testing.T) *scenario {
	s := &scenario{t: t, cluster: testbed.StartFake(t, 1, kfake.SeedTopics(1, "source")), provider: testbed.StartProvider(t, nil, time.Hour)}
	s.provider.SetDown(true)
	registry := srfake.New()
	ports := testbed.NewPorts(t)
	t.Cleanup(registry.Close)
	free := func() string { return testbed.Loopback(testbed.FreePorts(t, 1)) }
	password := func(username string) object {
		return object{"username": username, "password": testbed.Secret(t, testbed.Password(username))}
	}
	listener := testbed.With(ports.Listener(), object{"cluster": "main"})
	testbed.Dig[object](t, listener, "ports")["host"] = "{gateway}"
	s.fleet = testbed.StartFleet(t, object{
		"clusters":          object{"main": s.cluster.Settings()},
		"registries":        object{"main": object{"url": registry.URL()}},
		"identityProviders": object{"partners": s.provider.Settings()},
		"groups": object{"external": object{
			"listeners": object{"public": listener},
			"security": object{
				"authentication": object{"maxRetries": 1, "lockoutPeriod": 600},
				"connection":     object{"closeDelayMs": 10, "closeJitterMs": 0, "churnBudget": 1},
				"budget":         object{"stateBytesPerSecond": 100},
			},
			"placement": object{"zones": object{"zone-of-east": object{}}, "minZones": 1, "healthBind": free()},
			"ledger":    object{"valkey": []string{free()}}, // which is down
		}},
		"virtualTopics": object{"orders": object{
			"cluster": "main", "source": "source", "groups": []string{"external"},
			"produce": object{"quota": object{"messagesPerSecond": 10}, "schema": object{
				"registry": "main", "subject": "orders-value", "definition": orderSchema, "from": "json",
				"validate": false, "formatAsJsonWhenEncodeFailed": true,
			}},
			"consume": object{"schema": object{"registry": "main", "subject": "orders-value", "as": "json"}},
		}},
		"subscriptions": object{"acme": object{
			"credentials": []object{password("acme"), testbed.With(password("guessed"), object{"expires": "2999-01-01T00:00:00Z"}), {"token": object{"provider": "partners", "subject": "acme"}}},
			"produce":     []string{"orders"}, "consume": []string{"orders"},
		}},
	}, 1)
	s.gateway = s.fleet.Join("external", "east")
	s.bootstrap = s.gateway.At(ports.Bootstrap())
	return s
}

func (s *scenario) authenticate(credential testbed.Credential) (*testbed.Conn, error) {
	conn := testbed.Connect(s.t, s.bootstrap, nil)
	return conn, conn.Authenticate(credential, 1)
}

// causeEvents causes one of each kind of event.
func (s *scenario) causeEvents() {
	t := s.t
	acme := testbed.As(testbed.ScramSHA512, "acme")
	conn, err := s.authenticate(acme)
	testbed.Must(t, err)
	produce := func(topic string) error {
		return conn.Produce(testbed.ProduceRequest(9, testbed.Topic{Name: topic}, 0, testbed.Batch([]byte(`{"id": 1, "extra": 2}`), []byte(`{"id": "one"}`))))
	}
	testbed.Eventually(t, func() error { return produce("orders") })
	if err := produce("payroll"); !errors.Is(err, kerr.TopicAuthorizationFailed) {
		t.Fatalf("a write to another topic got %v", err)
	}
	inside := testbed.NewClient(t, s.cluster.ListenAddrs()[0])
	testbed.Must(t, inside.ProduceSync(testbed.Context(t), &kgo.Record{Topic: "source", Value: []byte("not Avro")}).FirstErr())
	testbed.Eventually(t, func() error {
		fetched := testbed.MustAsk[*kmsg.FetchResponse](t, conn, testbed.FetchRequest(12, testbed.Topic{Name: "orders"}, 0, 0))
		if len(fetched.Topics[0].Partitions[0].RecordBatches) == 0 {
			return errors.New("the fetch has no records")
		}
		return nil
	})

	// A commit stores state, and this one has to wait for its budget.
	testbed.MustAsk[*kmsg.OffsetCommitResponse](t, conn, &kmsg.OffsetCommitRequest{
		Version: 8, Group: "billing", Generation: -1, Topics: []kmsg.OffsetCommitRequestTopic{{
			Topic: "orders", Partitions: []kmsg.OffsetCommitRequestTopicPartition{{Metadata: new(strings.Repeat("m", 3000))}},
		}},
	})

	// The metrics must then show a wait for churn, an overload, a lock, and last a broker's failure.
	for range 10 {
		visit, err := s.authenticate(acme)
		testbed.Must(t, errors.Join(err, visit.CloseWrite()))
		visit.AwaitClose(t)
	}
	_, _ = s.authenticate(testbed.BearerToken(s.provider.Token("acme")))
	for range 2 {
		_, _ = s.authenticate(testbed.Credential{Mechanism: testbed.Plain, Username: "guessed", Password: "wrong"})
	}
	_, err = s.authenticate(acme) // which stays, with no broker to lose
	testbed.Must(t, err)
	conn, err = s.authenticate(acme)
	testbed.Must(t, err)
	s.cluster.Close()
	_ = produce("orders")
}
