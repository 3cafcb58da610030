package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"time"

	"github.com/headgate/headgate/internal/testbed"
	"github.com/headgate/headgate/policy"
	"github.com/headgate/headgate/xds/adstest"
)

const (
	group  = "external"
	source = "internal.orders"
	// broker is the id of the cluster's only one.
	broker = 1
	// highQuota is too high to throttle anyone.
	highQuota = 1_000_000
)

// deployment is a control plane, one real Envoy and simulated ones. Subscription n has topic n, as far as there are topics.
type deployment struct {
	*testbed.Fleet

	t        testbed.T
	size     size
	document testbed.Object
	ports    testbed.Ports
	envoy    *testbed.Member
	// arrivals has a report from each simulated Envoy for each new policy.
	arrivals chan arrival
}

func subscriptionName(n int) string { return fmt.Sprint("subscription-", n) }

func (d *deployment) topicOf(subscription int) string {
	return fmt.Sprint("topic-", subscription%d.size.topics)
}

// newDeployment starts nothing. Only the first withPassword subscriptions have a usable password.
func newDeployment(t testbed.T, cluster testbed.Object, s size, withPassword int) *deployment {
	d := &deployment{t: t, size: s, ports: testbed.NewPorts(t), arrivals: make(chan arrival, s.gateways)}
	topics := testbed.Object{}
	subscriptions := testbed.Object{}
	for n := range s.topics {
		topics[d.topicOf(n)] = testbed.Object{
			"cluster": "main", "source": source, "groups": []string{group}, "consume": testbed.Object{},
			"produce": testbed.Object{"quota": testbed.Object{"messagesPerSecond": highQuota}},
		}
	}
	for n := range s.subscriptions {
		name := subscriptionName(n)
		grants := []string{d.topicOf(n)}
		verifier := randomVerifier(name)
		if n < withPassword {
			verifier = policy.NewVerifier(name, testbed.Password(name))
		}
		subscriptions[name] = testbed.Object{
			"credentials": []any{testbed.Object{"username": name, "verifier": verifier.String()}}, "produce": grants, "consume": grants,
		}
	}
	listener := testbed.With(d.ports.Listener(), testbed.Object{"cluster": "main"})
	d.document = testbed.Object{
		"clusters":      testbed.Object{"main": cluster},
		"groups":        testbed.Object{group: testbed.Object{"listeners": testbed.Object{"public": listener}}},
		"virtualTopics": topics, "subscriptions": subscriptions,
	}
	return d
}

// randomVerifier has a realistic salt but random keys, to avoid the cost of hashing a password.
func randomVerifier(username string) policy.Verifier {
	const saltSize = 16
	verifier := policy.DecoyVerifier(username)
	rand.Read(verifier[saltSize:])
	return verifier
}

// start returns when every gateway has the configuration.
func (d *deployment) start() {
	d.Fleet = testbed.StartFleet(d.t, d.document, 1)
	d.envoy = d.JoinBare(group, "real")
	d.envoy.AwaitServing()
	ctx, cancel := context.WithCancel(context.Background())
	d.t.Cleanup(cancel)
	for n := range d.size.gateways - 1 {
		envoy := adstest.New(fmt.Sprint("simulated-", n))
		testbed.Must(d.t, envoy.Connect(ctx, d.ControlPlanes[0].Address, d.Files("gateway-"+group)))
		go d.simulate(ctx, envoy)
	}
	d.awaitSimulated()
}

// arrival is when a simulated Envoy accepted a policy, or why it failed.
type arrival struct {
	at  time.Time
	err error
}

func (d *deployment) simulate(ctx context.Context, envoy *adstest.Envoy) {
	for err := error(nil); err == nil; {
		err = envoy.AcceptUntil(func(response *adstest.Response) bool {
			return response.GetTypeUrl() == adstest.Policies && len(response.GetResources()) > 0
		})
		select {
		case d.arrivals <- arrival{at: time.Now(), err: err}:
		case <-ctx.Done():
			return
		}
	}
}

// awaitSimulated waits for every simulated Envoy to accept the next policy, and returns the time at which the last one did.
func (d *deployment) awaitSimulated() (last time.Time) {
	for range d.size.gateways - 1 {
		select {
		case next := <-d.arrivals:
			testbed.Must(d.t, next.err)
			if next.at.After(last) {
				last = next.at
			}
		case <-time.After(testbed.Timeout):
			d.t.Fatalf("a simulated Envoy was sent no policy")
		}
	}
	return last
}

func (d *deployment) setQuota(subscription, messagesPerSecond int) {
	testbed.Dig[testbed.Object](d.t, d.document, "virtualTopics", d.topicOf(subscription), "produce", "quota")["messagesPerSecond"] = messagesPerSecond
}

func (d *deployment) authenticate(subscription int) *testbed.Conn {
	conn := testbed.Connect(d.t, d.envoy.At(d.ports.Broker(broker)), nil)
	testbed.Must(d.t, conn.Authenticate(testbed.As(testbed.ScramSHA256, subscriptionName(subscription)), 1))
	return conn
}

func (d *deployment) produce(conn *testbed.Conn, subscription, records int) error {
	batch := testbed.Batch(slices.Repeat([][]byte{[]byte("record")}, records)...)
	return conn.Produce(testbed.ProduceRequest(9, testbed.Topic{Name: d.topicOf(subscription)}, 0, batch))
}
