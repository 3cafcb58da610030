//go:build e2e

package schemas

import (
	"crypto/rand"
	"crypto/tls"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr"

	"github.com/headgate/headgate/internal/testbed"
)

type object = testbed.Object

const (
	user    = "acme"
	hashKey = "0123456789abcdef"

	// people is the virtual topic of the scenarios that need only one, and person its schema.
	people = "people"
	person = `{"type":"record","name":"Person","fields":[{"name":"name","type":"string"}]}`
	// agedPerson is a later version.
	agedPerson = `{"type":"record","name":"Person","fields":[{"name":"name","type":"string"},{"name":"age","type":"int","default":0}]}`
)

// A scenario is one test's gateway. It reaches the registry through a proxy that demands TLS and a key, as hosted ones do.
type scenario struct {
	*testing.T
	config testbed.Config
	ports  testbed.Ports
	// subject is the scenario's own, and starts the names of its source topics.
	subject string

	down    atomic.Bool
	refused atomic.Int32 // calls that came while it was down
	// intercept is set before the gateway starts, and reports whether it has answered a call in the registry's place.
	intercept func(http.ResponseWriter, *http.Request) bool
	// admits is the proxy's check of a caller's credentials.
	admits func(*http.Request) bool
}

func newScenario(t *testing.T) *scenario {
	t.Parallel()
	s := &scenario{T: t, ports: testbed.NewPorts(t), subject: "private." + rand.Text()}
	s.admits = func(request *http.Request) bool {
		key, secret, _ := request.BasicAuth()
		return key == "gateway" && secret == testbed.Password(key)
	}
	s.config = testbed.Config{
		Cluster:       cluster.Settings(testbed.Plaintext),
		Listener:      testbed.With(s.ports.Listener(), object{"tls": cluster.Authority.Settings("127.0.0.1")}),
		Registries:    object{"hosted": s.startRegistryProxy()},
		VirtualTopics: map[string]string{}, Produce: map[string]object{}, Consume: map[string]object{},
		Subscriptions: map[string]testbed.Grants{},
	}
	return s
}

func (s *scenario) startRegistryProxy() (settings object) {
	behind, err := url.Parse(registryURL)
	testbed.Must(s, err)
	proxy := httputil.NewSingleHostReverseProxy(behind)
	front := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		switch {
		case !s.admits(request):
			w.WriteHeader(http.StatusUnauthorized)
		case s.down.Load():
			s.refused.Add(1)
			w.WriteHeader(http.StatusServiceUnavailable)
		case s.intercept != nil && s.intercept(w, request):
		case request.Method == http.MethodPost && !strings.HasPrefix(request.URL.Path, "/compatibility/"):
			registering.Lock()
			defer registering.Unlock()
			fallthrough
		default:
			proxy.ServeHTTP(w, request)
		}
	}))
	front.TLS = cluster.Authority.TLS("127.0.0.1")
	front.TLS.ClientAuth = tls.VerifyClientCertIfGiven
	front.StartTLS()
	s.Cleanup(front.Close)
	return object{
		"url": front.URL, "ca": cluster.Authority.Reference(),
		"apiKey": testbed.Secret(s, "gateway"), "apiSecret": testbed.Secret(s, testbed.Password("gateway")),
	}
}

// schema returns the controls of a side that names the scenario's subject.
func (s *scenario) schema(settings object) object {
	return object{"schema": testbed.With(object{"registry": "hosted", "subject": s.subject}, settings)}
}

func (s *scenario) source(topic string) string { return s.subject + "." + topic }

// publish makes a topic of one partition, and grants it for both sides.
func (s *scenario) publish(topic string, produce, consume object, settings map[string]*string) {
	cluster.CreateTopicWith(s, s.source(topic), 1, 1, settings)
	s.config.VirtualTopics[topic] = s.source(topic)
	s.config.Produce[topic] = produce
	s.config.Consume[topic] = consume
	s.config.Subscriptions[user] = testbed.Both(append(s.config.Subscriptions[user].Produce, topic)...)
}

// start gives the gateway's Kafka user exactly the ACLs that `headgate validate` prints.
func (s *scenario) start() *testbed.Gateway {
	s.config = cluster.WithPrintedACLs(s, s.config)
	return testbed.Run(s, s.config)
}

// startTranscoding serves people as JSON on both sides, and returns the id of person.
func (s *scenario) startTranscoding(settings map[string]*string) int {
	id := s.register(s.subject, person)
	s.publish(people, s.schema(object{"from": "json"}), s.schema(object{"as": "json"}), settings)
	s.start()
	return id
}

func (s *scenario) register(subject, definition string, references ...sr.SchemaReference) int {
	registering.Lock()
	defer registering.Unlock()
	id, err := registry.RegisterSchema(testbed.Context(s), subject, sr.Schema{Schema: definition, References: references}, -1, -1)
	testbed.Must(s, err)
	return id
}

// client goes through the gateway.
func (s *scenario) client(options ...kgo.Opt) *kgo.Client {
	return testbed.NewClient(s, s.ports.Bootstrap(), append(options,
		testbed.As(testbed.Plain, user).Option(), kgo.DialTLSConfig(cluster.Authority.TLS()), kgo.DefaultProduceTopic(people))...)
}

func (s *scenario) reader(options ...kgo.Opt) *kgo.Client {
	return s.client(append(options, kgo.ConsumeTopics(people))...)
}

// send writes values in one batch.
func (s *scenario) send(client *kgo.Client, values ...string) error {
	records := make([]*kgo.Record, len(values))
	for i, value := range values {
		records[i] = kgo.StringRecord(value)
	}
	return client.ProduceSync(testbed.Context(s), records...).FirstErr()
}

// store writes straight to the source of people.
func (s *scenario) store(values ...string) {
	testbed.Must(s, s.send(cluster.Client(s, kgo.DefaultProduceTopic(s.source(people))), values...))
}

// stored reads straight from the source of a topic.
func (s *scenario) stored(topic string, count int) []*kgo.Record {
	return s.read(cluster.Client(s, kgo.ConsumeTopics(s.source(topic))), count)
}

func (s *scenario) read(client *kgo.Client, count int) (records []*kgo.Record) {
	s.Helper()
	for ctx := testbed.Context(s); len(records) < count; {
		fetches := client.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			s.Fatalf("after %d records of %d: %v", len(records), count, err)
		}
		records = append(records, fetches.Records()...)
	}
	return records
}

// want compares records with their descriptions, which are "offset value", and then each header as " name=value".
func (s *scenario) want(records []*kgo.Record, descriptions ...string) {
	s.Helper()
	var got []string
	for _, record := range records {
		description := fmt.Sprintf("%d %s", record.Offset, record.Value)
		for _, header := range record.Headers {
			description += fmt.Sprintf(" %s=%s", header.Key, header.Value)
		}
		got = append(got, description)
	}
	if diff := cmp.Diff(descriptions, got); diff != "" {
		s.Fatalf("(-want +got):\n%s", diff)
	}
}

// python runs steps of e2e/clients/confluent/client.py with librdkafka's settings, and returns what it prints.
func (s *scenario) python(settings object, steps ...object) string {
	job, err := json.Marshal(object{"settings": settings, "registry": registryURL, "steps": steps})
	testbed.Must(s, err)
	return testbed.Output(s, testbed.Built(s, ".tools/python-confluent/bin/python", "e2e-schemas"), "-B", pythonClient, string(job))
}

const pythonClient = "../clients/confluent/client.py"

func (s *scenario) throughGateway() object {
	return object{
		"bootstrap.servers": s.ports.Bootstrap(), "security.protocol": "SASL_SSL", "ssl.ca.location": cluster.Authority.File,
		"sasl.mechanism": testbed.Plain, "sasl.username": user, "sasl.password": testbed.Password(user),
	}
}

func directToKafka() object {
	return object{"bootstrap.servers": cluster.Address(1, testbed.Plaintext)}
}

func asJSON(name string) string { return fmt.Sprintf(`{"name":%q}`, name) }

// asAvro is a person in Confluent's wire format.
func asAvro(id int, name string) string {
	return prefix(id) + string(binary.AppendVarint(nil, int64(len(name)))) + name
}

func prefix(id int) string { return string(binary.BigEndian.AppendUint32([]byte{0}, uint32(id))) }
