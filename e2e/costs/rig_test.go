//go:build e2e

// Package costs measures what each API's requests cost a real broker and a gateway, and searches for expensive ones.
package costs

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/internal/testbed"
	"github.com/headgate/headgate/internal/testbed/hostile"
)

const (
	mebibyte = 1 << 20
	// narrowTopics have one partition, with one record.
	narrowTopics = 200
)

func startCluster(t testbed.T) *hostile.Cluster {
	cluster := hostile.StartCluster(t, true)
	var sources []string
	for i := range narrowTopics {
		sources = append(sources, fmt.Sprint("internal.narrow.", i))
	}
	created, err := cluster.Admin.CreateTopics(testbed.Context(t), 1, 1, nil, sources...)
	testbed.Must(t, errors.Join(err, created.Error()))
	conn := cluster.Connect(t)
	for _, source := range sources {
		testbed.Eventually(t, func() error {
			return conn.Produce(hostile.Produce(source, 1, hostile.Batch([]byte("a record")).Encode("none")))
		})
	}
	return cluster
}

// A rig is a gateway that makes no request wait, so that each can be measured alone. Its other limits are the defaults.
type rig struct {
	*hostile.Scenario

	cluster  *hostile.Cluster
	topics   []testbed.Topic
	offered  []kmsg.ApiVersionsResponseApiKey
	rotation int
}

// noLimit is a setting's value for off.
const noLimit = -1

// newRig takes each subscription's brokerWorkMsPerSecond, which also limits what one request may cost.
func newRig(t *testing.T, cluster *hostile.Cluster, subscriptions int, brokerWork int64) *rig {
	rates := func(brokerWork int64) testbed.Object {
		return testbed.Object{
			"brokerWorkMsPerSecond": brokerWork, "gatewayWorkMsPerSecond": noLimit, "idleFetchesPerSecond": noLimit, "stateBytesPerSecond": noLimit,
		}
	}
	r := &rig{cluster: cluster, Scenario: cluster.NewScenario(t, hostile.Options{
		Subscriptions: subscriptions, VirtualTopics: map[string]string{"narrow.*": "internal.narrow.*"},
		Security: testbed.Object{
			"connection": testbed.Object{"closeDelayMs": 0, "closeJitterMs": 0, "churnBudget": -1},
			"broker":     testbed.Object{"producerIdsPerMinute": -1},
			"budget":     rates(brokerWork), "totalBudget": rates(noLimit),
		},
	})}
	testbed.Must(t, r.Neighbour.Stop())
	names := []string{hostile.WideTopic}
	for i := range narrowTopics {
		names = append(names, fmt.Sprint("narrow.", i))
	}
	conn, err := r.Dial(r.Neighbour.Subscription)
	testbed.Must(t, err)
	defer conn.Close()
	ids := map[string][16]byte{}
	for _, topic := range testbed.MustAsk[*kmsg.MetadataResponse](t, conn, testbed.MetadataRequest(12, names...)).Topics {
		testbed.Must(t, kerr.ErrorForCode(topic.ErrorCode))
		ids[*topic.Topic] = topic.TopicID
	}
	for _, name := range names {
		r.topics = append(r.topics, testbed.Topic{Name: name, ID: ids[name]})
	}
	for _, api := range testbed.MustAsk[*kmsg.ApiVersionsResponse](t, conn, &kmsg.ApiVersionsRequest{}).ApiKeys {
		// These two are over before a client has a subscription.
		if key := kmsg.Key(api.ApiKey); key != kmsg.SASLHandshake && key != kmsg.SASLAuthenticate {
			r.offered = append(r.offered, api)
		}
	}
	return r
}

// nextSubscription rotates through the subscriptions, so that none uses up its budget.
func (r *rig) nextSubscription() string {
	r.rotation++
	return r.Hostile[r.rotation%len(r.Hostile)]
}

// A usage is processor time.
type usage struct{ broker, gateway time.Duration }

func (r *rig) measure(work func()) usage {
	broker := r.cluster.CPU(hostile.BrokerID)
	gateway := r.Gateway.CPU()
	work()
	return usage{r.cluster.CPU(hostile.BrokerID) - broker, r.Gateway.CPU() - gateway}
}
