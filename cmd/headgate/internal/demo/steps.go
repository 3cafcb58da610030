package demo

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headgate/headgate/internal/ports"
)

// A step prints what really happened, and returns an error if that is not what its title says.
type step struct {
	title string
	run   func(context.Context, *environment) error
}

var steps = []step{
	{"The partner acme authenticates, and is given the gateway's addresses instead of the brokers'.", authenticate},
	{"It sees its own virtual topics, and nothing else of the cluster.", listTopics},
	{"It produces to orders.", produce},
	{"The records land in the source topic, whose name it never learns.", readSource},
	{"It consumes in a consumer group, which the cluster keeps apart from everyone else's.", consume},
	{"It cannot write where it was not granted, even knowing the real name.", refusedTopics},
	{"The partner shop sends plain JSON. Kafka stores Avro, and a bad record is refused.", encode},
	{"An analyst reads the same records as JSON, with each customer's email and card hidden.", redact},
	{"Another partner, rookie, floods its topic. It is throttled to its quota, and loses nothing.", overQuota},
	{"It sends an oversized record, which no broker sees.", oversized},
	{"It sends a few kilobytes that would expand to 64 MiB in a broker's memory. They are refused.", expanding},
	{"It floods the cluster with requests that move no records. Past its budget, it is throttled.", flooding},
	{"It opens a new connection for every request. Past its budget, each one is delayed.", churn},
	{"It keeps trying a wrong password, and is locked out.", lockout},
	{"One of acme's credentials has leaked. It is revoked while in use, with no restart.", revoke},
}

var sampleOrders = []string{"1001: 3 anvils", "1002: 12 magnets", "1003: 1 rocket sled"}

func authenticate(ctx context.Context, s *environment) error {
	return s.compare(func(admin *kadm.Client) ([]string, error) {
		list, err := admin.ListBrokers(ctx)
		var addresses []string
		for _, broker := range list {
			addresses = append(addresses, fmt.Sprintf("%s:%d", broker.Host, broker.Port))
		}
		return addresses, err
	}, ports.Loopback(s.FirstBrokerPort), ports.Loopback(s.FirstBrokerPort+1), ports.Loopback(s.FirstBrokerPort+2))
}

func listTopics(ctx context.Context, s *environment) error {
	return s.compare(func(admin *kadm.Client) ([]string, error) {
		topics, err := admin.ListTopics(ctx)
		return topics.Names(), err
	}, orders, prices)
}

func produce(ctx context.Context, s *environment) error {
	client, err := s.partnerClient(kgo.RecordPartitioner(kgo.RoundRobinPartitioner()))
	if err != nil {
		return err
	}
	defer client.Close()
	for _, order := range sampleOrders {
		record, err := client.ProduceSync(ctx, &kgo.Record{Topic: orders, Value: []byte(order)}).First()
		if err != nil {
			return err
		}
		s.showRecord(record)
	}
	return nil
}

func readSource(ctx context.Context, s *environment) error {
	client, err := s.clusterClient(kgo.ConsumeTopics(ordersSource))
	if err != nil {
		return err
	}
	defer client.Close()
	return s.readOrders(ctx, client)
}

func consume(ctx context.Context, s *environment) error {
	const consumerGroup = "billing"
	client, err := s.partnerClient(kgo.ConsumeTopics(orders), kgo.ConsumerGroup(consumerGroup))
	if err != nil {
		return err
	}
	defer client.Close()
	if err := s.readOrders(ctx, client); err != nil {
		return err
	}
	if err := client.CommitUncommittedOffsets(ctx); err != nil {
		return err
	}
	return s.compare(func(admin *kadm.Client) ([]string, error) {
		groups, err := admin.ListGroups(ctx)
		return groups.Groups(), err
	}, consumerGroup)
}

func refusedTopics(ctx context.Context, s *environment) error {
	client, err := s.partnerClient()
	if err != nil {
		return err
	}
	defer client.Close()
	for _, topic := range []string{prices, ordersSource, unpublished} {
		err := client.ProduceSync(ctx, &kgo.Record{Topic: topic, Value: []byte("let me in")}).FirstErr()
		if err := s.showRefusal(topic, err, kerr.TopicAuthorizationFailed); err != nil {
			return err
		}
	}
	return nil
}

// compare shows one list as the cluster has it and as the partner sees it. The partner must see want, and that must differ.
func (s *environment) compare(list func(*kadm.Client) ([]string, error), want ...string) error {
	outside, err := s.partnerClient()
	if err != nil {
		return err
	}
	defer outside.Close()
	inside, err := s.clusterClient()
	if err != nil {
		return err
	}
	defer inside.Close()

	seen, seenErr := list(kadm.NewClient(outside))
	actual, actualErr := list(kadm.NewClient(inside))
	if err := errors.Join(seenErr, actualErr); err != nil {
		return err
	}
	s.show(partner+" sees", "%s", strings.Join(seen, ", "))
	s.show("the cluster has", "%s", strings.Join(actual, ", "))
	if slices.ContainsFunc(actual, func(name string) bool { return slices.Contains(seen, name) }) {
		return fmt.Errorf("%s sees one of the cluster's own names", partner)
	}
	return expect(seen, want)
}

func (s *environment) readOrders(ctx context.Context, client *kgo.Client) error {
	var records []*kgo.Record
	for len(records) < len(sampleOrders) {
		fetches := client.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			return err
		}
		records = append(records, fetches.Records()...)
	}
	slices.SortFunc(records, func(a, b *kgo.Record) int { return slices.Compare(a.Value, b.Value) })
	var values []string
	for _, record := range records {
		s.showRecord(record)
		values = append(values, string(record.Value))
	}
	return expect(values, sampleOrders)
}

func (s *environment) showRecord(record *kgo.Record) {
	s.show(record.Topic, "partition %d, offset %d: %q", record.Partition, record.Offset, record.Value)
}

func (s *environment) showRefusal(label string, got error, want *kerr.Error) error {
	if !errors.Is(got, want) {
		return fmt.Errorf("%s: want %s, got %q", label, want.Message, fmt.Sprint(got))
	}
	s.show(label, "%s", want.Message)
	return nil
}

func expect(got, want []string) error {
	if !slices.Equal(got, want) {
		return fmt.Errorf("got %q, want %q", got, want)
	}
	return nil
}
