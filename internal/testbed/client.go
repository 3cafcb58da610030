package testbed

import (
	"crypto/rand"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/oauth"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"
)

// The SASL mechanisms.
const (
	Plain       = "PLAIN"
	ScramSHA256 = "SCRAM-SHA-256"
	ScramSHA512 = "SCRAM-SHA-512"
	OAuthBearer = "OAUTHBEARER"
)

// Mechanisms lists every SASL mechanism for a password.
func Mechanisms() []string { return []string{Plain, ScramSHA256, ScramSHA512} }

// Credential is what a client authenticates with.
type Credential struct{ Mechanism, Username, Password string }

// As returns a user's credential, with the correct password.
func As(mechanism, username string) Credential {
	return Credential{Mechanism: mechanism, Username: username, Password: Password(username)}
}

// BearerToken returns an OAUTHBEARER credential.
func BearerToken(token string) Credential { return Credential{Mechanism: OAuthBearer, Password: token} }

// Option makes a franz-go client authenticate with the credential.
func (c Credential) Option() kgo.Opt { return kgo.SASL(c.mechanism()) }

func (c Credential) mechanism() sasl.Mechanism {
	switch c.Mechanism {
	case ScramSHA256:
		return scram.Auth{User: c.Username, Pass: c.Password}.AsSha256Mechanism()
	case ScramSHA512:
		return scram.Auth{User: c.Username, Pass: c.Password}.AsSha512Mechanism()
	case OAuthBearer:
		return oauth.Auth{Token: c.Password}.AsMechanism()
	default:
		return plain.Auth{User: c.Username, Pass: c.Password}.AsMechanism()
	}
}

// NewClient returns a franz-go client that is quick to retry, and that writes to the partition that a record names.
func NewClient(t T, bootstrap string, options ...kgo.Opt) *kgo.Client {
	t.Helper()
	client, err := kgo.NewClient(ClientOptions(bootstrap, options...)...)
	Must(t, err)
	t.Cleanup(client.Close)
	return client
}

// ClientOptions returns the options that NewClient uses.
func ClientOptions(bootstrap string, options ...kgo.Opt) []kgo.Opt {
	return append([]kgo.Opt{
		kgo.SeedBrokers(bootstrap),
		kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.MetadataMinAge(100 * time.Millisecond),
		kgo.RetryBackoffFn(func(int) time.Duration { return 100 * time.Millisecond }),
		kgo.FetchMaxWait(250 * time.Millisecond),
		kgo.DisableClientMetrics(),
	}, options...)
}

// RoundTrip writes a new record to each of the topic's first partitions, and reads them all back with the same client.
func RoundTrip(t T, client *kgo.Client, topic string, partitions int32) {
	t.Helper()
	ctx := Context(t)
	var records []*kgo.Record
	var unread []string
	for partition := range partitions {
		value := rand.Text()
		records = append(records, &kgo.Record{Topic: topic, Partition: partition, Value: []byte(value)})
		unread = append(unread, fmt.Sprint(topic, partition, " ", value))
	}
	Must(t, client.ProduceSync(ctx, records...).FirstErr())

	client.AddConsumeTopics(topic)
	for len(unread) > 0 {
		fetches := client.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			t.Fatalf("with %q still unread: %v", unread, err)
		}
		for _, record := range fetches.Records() {
			read := fmt.Sprint(record.Topic, record.Partition, " ", string(record.Value))
			unread = slices.DeleteFunc(unread, func(written string) bool { return written == read })
		}
	}
}
