//go:build e2e

package zones

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headgate/headgate/internal/testbed"
)

// Only a client's own timeouts tell it that its gateway has gone silent. These are the ones that docs/guides/zones.md advises,
// in place of 20 s and more. All else that bears on recovery, but maxPause, is at each library's default.
const requestTimeout, connectTimeout = 5 * time.Second, 3 * time.Second

// maxPause bounds a client's wait between two tries. At their defaults librdkafka and franz-go draw waits of up to 10 s and
// 5 s, which would decide the time to recover. The soak, whose figures the manual gives, leaves them so.
const maxPause = time.Second

// A client is one application. A record is written as partition:value.
type client interface {
	Send(topic string, records []string) error
	Poll() ([]string, error)
}

// A role is an idempotent producer with acks=all, or with a topic a consumer in a consumer group of its own.
type role struct{ name, topic, rack string }

type library struct {
	name string
	open func(t *testing.T, bootstrap string, r role) client
}

var libraries = []library{
	{"Java", func(t *testing.T, bootstrap string, r role) client {
		// SCRAM's hashing can take a cold JVM on a busy machine longer than it is given to connect.
		plain := fmt.Sprintf("org.apache.kafka.common.security.plain.PlainLoginModule required username=%q password=%q;", user, testbed.Password(user))
		access := append(testbed.JavaAccess(bootstrap, authority, user), "sasl.mechanism="+testbed.Plain, "sasl.jaas.config="+plain)
		return drive(t, java, r, access, "request.timeout.ms")
	}},
	{"librdkafka", func(t *testing.T, bootstrap string, r role) client {
		access := testbed.LibrdkafkaAccess(bootstrap, authority, user)
		if !*soak {
			access = append(access, fmt.Sprint("reconnect.backoff.max.ms=", maxPause.Milliseconds()))
		}
		return drive(t, librdkafka, r, access, "socket.timeout.ms")
	}},
	{"franz-go", openFranz},
}

func drive(t *testing.T, program testbed.Program, r role, access []string, timeoutSetting string) client {
	t.Helper()
	a := program.Connect(t, append(access,
		fmt.Sprint(timeoutSetting, "=", requestTimeout.Milliseconds()),
		fmt.Sprint("socket.connection.setup.timeout.ms=", connectTimeout.Milliseconds()))...)
	if r.topic == "" {
		a.MustCall(t, "producer", "enable.idempotence=true", "acks=all")
	} else {
		a.MustCall(t, "consumer", r.topic, "group.id="+r.name, "auto.offset.reset=earliest", "client.rack="+r.rack)
	}
	return a
}

func openFranz(t *testing.T, bootstrap string, r role) client {
	t.Helper()
	options := []kgo.Opt{
		kgo.SeedBrokers(strings.Split(bootstrap, ",")...), kgo.DialTLSConfig(authority.TLS()), testbed.As(testbed.Plain, user).Option(),
		kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.DialTimeout(connectTimeout), kgo.AlwaysRetryEOF(),
		kgo.RequestTimeoutOverhead(requestTimeout / 2), kgo.ProduceRequestTimeout(requestTimeout / 2), kgo.FetchMaxWait(500 * time.Millisecond),
	}
	if !*soak {
		options = append(options, kgo.MetadataMinAge(maxPause), kgo.RetryBackoffFn(func(int) time.Duration { return maxPause / 2 }))
	}
	if r.topic != "" {
		options = append(options, kgo.ConsumeTopics(r.topic), kgo.ConsumerGroup(r.name), kgo.Rack(r.rack))
	}
	opened, err := kgo.NewClient(options...)
	testbed.Must(t, err)
	t.Cleanup(opened.Close)
	return testbed.Franz{Client: opened}
}
