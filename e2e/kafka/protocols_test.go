//go:build e2e

package kafka

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/internal/testbed"
)

// A reader is a franz-go consumer that keeps count of how often it has lost its partitions.
type reader struct {
	*franzClient

	lost atomic.Int32
}

// work makes a member of the share group "workers", which reads orders.
func (s *scenario) work(t *testing.T, subscription string) *franzClient {
	t.Helper()
	options := []kgo.Opt{kgo.ShareGroup("workers"), kgo.ConsumeTopics(orders), kgo.FetchMaxWait(200 * time.Millisecond)}
	return &franzClient{ctx: t.Context(), client: s.franz(t, subscription, options...)}
}

// join makes a member of the consumer group "readers", with the protocol of KIP-848.
func (s *scenario) join(t *testing.T, options ...kgo.Opt) *reader {
	t.Helper()
	r := &reader{franzClient: &franzClient{ctx: t.Context()}}
	r.client = s.franz(t, s.acme, append(options,
		kgo.ConsumerGroup("readers"), kgo.ServerSideBalancer(), kgo.DisableAutoCommit(), kgo.FetchMaxWait(200*time.Millisecond),
		kgo.OnPartitionsAssigned(eachPartition(func(partitionKey any) { r.assigned.Store(partitionKey, true) })),
		kgo.OnPartitionsRevoked(eachPartition(r.assigned.Delete)),
		kgo.OnPartitionsLost(eachPartition(func(any) { r.lost.Add(1) })))...)
	return r
}

func (s *scenario) producer(t *testing.T) client {
	t.Helper()
	return openFranz(t, s.front.Bootstrap(), role{subscription: s.acme, delivery: idempotent})
}

// tool runs one of Kafka's own tools as acme.
func (s *scenario) tool(t *testing.T, class string, args ...string) string {
	t.Helper()
	settings := filepath.Join(t.TempDir(), "client.properties")
	testbed.Must(t, os.WriteFile(settings, []byte(strings.Join(testbed.JavaAccess(s.front.Bootstrap(), cluster.Authority, s.acme), "\n")), 0o600))
	common := []string{"org.apache.kafka.tools." + class, "--bootstrap-server", s.front.Bootstrap(), "--command-config", settings}
	return testbed.Output(t, testbed.Java(t, append(common, args...)...)...)
}

func wantPrinted(t *testing.T, output string, patterns ...string) {
	t.Helper()
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).MatchString(output) {
			t.Fatalf("no %q in:\n%s", pattern, output)
		}
	}
}

// wantValues checks a console consumer's lines.
func wantValues(t *testing.T, output string, records []string) {
	t.Helper()
	var values []string
	for _, record := range records {
		_, value, _ := strings.Cut(record, ":")
		values = append(values, value)
	}
	wantSame(t, "values", strings.Fields(output), values)
}

func shareFromEarliest(t *testing.T, realGroup string) {
	t.Helper()
	response, err := (&kmsg.IncrementalAlterConfigsRequest{Resources: []kmsg.IncrementalAlterConfigsRequestResource{{
		ResourceType: kmsg.ConfigResourceTypeGroupConfig, ResourceName: realGroup,
		Configs: []kmsg.IncrementalAlterConfigsRequestResourceConfig{{Name: "share.auto.offset.reset", Value: new("earliest")}},
	}}}).RequestWith(testbed.Context(t), cluster.Client(t))
	testbed.Must(t, err)
	wantNoError(t, response.Resources[0].ErrorCode)
}

func TestMembersOfTheNewConsumerProtocolShareATopicAndResumeFromTheirCommits(t *testing.T) {
	s := startScenario(t)
	producer := s.producer(t)
	first := s.join(t, kgo.ConsumeTopics(orders))
	second := s.join(t, kgo.ConsumeTopics(orders))
	testbed.Eventually(t, func() error {
		a, _ := first.assignment()
		b, _ := second.assignment()
		if len(a) == 0 || len(b) == 0 || len(a)+len(b) != partitions {
			return fmt.Errorf("the members have %q and %q", a, b)
		}
		return nil
	})
	wantRead(t, sendNew(t, producer, orders, 2), first, second)
	testbed.Must(t, first.commitOffsets())
	testbed.Must(t, second.commitOffsets())
	wantPrinted(t, s.tool(t, "consumer.group.ConsumerGroupCommand", "--list", "--type"), `readers +Consumer`)
	wantPrinted(t, s.tool(t, "consumer.group.ConsumerGroupCommand", "--describe", "--group", "readers"), everyPartition(`readers +orders +%d +2 +2 +0 `)...)
	testbed.Must(t, first.leave())
	testbed.Must(t, second.leave())

	later := sendNew(t, producer, orders, 1)
	wantValues(t, s.tool(t, "consumer.ConsoleConsumer", "--topic", orders, "--group", "readers", "--command-property", "group.protocol=consumer",
		"--max-messages", "3", "--timeout-ms", "60000"), later)
	wantSame(t, "offsets", s.committed(t, s.acme, "readers"), everyPartition("orders:%d=3"))
}

func TestARegexMatchesVirtualNamesAndTopicsThatAreCreatedLater(t *testing.T) {
	s := startSuperuserScenario(t)
	// Untranslated, the last two alternatives would match every source and the hidden topic.
	const regex = `^(orders|drafts\.e[^s]|private.*|pay.*)$`
	producer := s.producer(t)
	member := s.join(t, kgo.ConsumeTopics(regex), kgo.ConsumeRegex())
	sendNew(t, producer, invoices, 1)
	wantRead(t, sendNew(t, producer, orders, 1), member)

	for _, name := range []string{"drafts.es", "drafts.eu"} {
		cluster.CreateTopic(t, s.sourcePrefix+name, partitions, 1)
	}
	sendNew(t, producer, "drafts.es", 1)
	wantRead(t, sendNew(t, producer, "drafts.eu", 1), member)
	assigned, _ := member.assignment()
	wantSame(t, "partitions", assigned, append(everyPartition("orders:%d"), everyPartition("drafts.eu:%d")...))
	want(t, "partitions lost", member.lost.Load(), 0)

	// A gateway that has never seen the member describes it. A heartbeat that meets the restart sends the member back to its commits.
	testbed.Must(t, member.client.CommitUncommittedOffsets(testbed.Context(t)))
	s.gateway.Restart()
	described, err := (&kmsg.ConsumerGroupDescribeRequest{Groups: []string{"readers"}}).RequestWith(testbed.Context(t), s.franz(t, s.acme))
	testbed.Must(t, err)
	want(t, "the regex", *described.Groups[0].Members[0].SubscribedTopicRegex, ".*(?:(?:"+regex+")).*")
	wantRead(t, sendNew(t, producer, "drafts.eu", 1), member)
}

func TestKafkaAcceptsTheTranslationOfEveryKindOfRegex(t *testing.T) {
	s := &sweep{scenario: startSuperuserScenario(t)}
	cluster.CreateTopic(t, s.sourcePrefix+"drafts.eu-1", 1, 1)
	s.topic, s.leader = s.lookUp(t, "drafts.eu-1")
	join := func(regex string) (*group, *kmsg.ConsumerGroupHeartbeatRequest) {
		g := s.newGroup(t)
		return g, &kmsg.ConsumerGroupHeartbeatRequest{
			Version: 1, Group: g.id, MemberID: sweepMember, RebalanceTimeoutMillis: 60000,
			SubscribedTopicRegex: &regex, Topics: []kmsg.ConsumerGroupHeartbeatRequestTopic{},
		}
	}
	for _, regex := range []string{`d.*`, `(?i)^DRAFTS\b.\w+[-.](|\d)$`, `drafts\.(^x|e\Bu)\W[[:digit:]]{1,3}?`, `dr.{1,1000}`} {
		g, request := join(regex)
		testbed.Eventually(t, func() error {
			response := testbed.MustAsk[*kmsg.ConsumerGroupHeartbeatResponse](t, g.conn, request)
			wantNoError(t, response.ErrorCode)
			request.MemberEpoch = response.MemberEpoch
			if len(response.Assignment.Topics) == 0 {
				return fmt.Errorf("%s: %w", regex, errNotAssigned)
			}
			want(t, regex, []any{len(response.Assignment.Topics), response.Assignment.Topics[0].TopicID}, []any{1, s.topic.ID})
			return nil
		})
	}
	g, request := join("drafts(")
	wantCode(t, kerr.ErrorForCode(testbed.MustAsk[*kmsg.ConsumerGroupHeartbeatResponse](t, g.conn, request).ErrorCode), kerr.InvalidRegularExpression)
}

func TestShareGroupsOfOneNameAreKeptApartAndManagedWithKafkasTools(t *testing.T) {
	s := startScenario(t)
	shareFromEarliest(t, realID(s.acme, "workers"))
	shareFromEarliest(t, realID(s.globex, "workers"))
	records := sendNew(t, s.producer(t), orders, 2)
	for _, subscription := range []string{s.acme, s.globex} {
		worker := s.work(t, subscription)
		wantRead(t, records, worker)
		worker.client.MarkAcks(kgo.AckAccept)
		testbed.Must(t, worker.withTimeout(worker.client.FlushAcks))
		worker.client.Close()
	}
	manage := func(args ...string) string {
		return s.tool(t, "consumer.group.ShareGroupCommand", append(args, "--group", "workers")...)
	}
	wantPrinted(t, manage("--describe"), everyPartition(`workers +orders +%d +\d`)...)

	wantPrinted(t, manage("--reset-offsets", "--topic", orders, "--to-earliest", "--execute"), everyPartition(`workers +orders +%d +0`)...)
	wantValues(t, s.tool(t, "consumer.ConsoleShareConsumer", "--topic", orders, "--group", "workers", "--max-messages", "6", "--timeout-ms", "60000"), records)
	wantPrinted(t, manage("--delete-offsets", "--topic", orders), `orders +Successful`)
	wantPrinted(t, manage("--delete"), `successful`)
	want(t, "the share groups", strings.TrimSpace(s.tool(t, "consumer.group.ShareGroupCommand", "--list")), "")
}

func TestAShareGroupIsThrottledToItsQuotaAndGetsEachRecordOnce(t *testing.T) {
	const perSecond, rounds = 20, 20
	s := planScenario(t)
	s.config.Quotas = map[string]testbed.Object{orders: {"messagesPerSecond": perSecond}}
	s.start(t)
	shareFromEarliest(t, realID(s.acme, "workers"))
	direct := &franzClient{ctx: t.Context(), client: cluster.Client(t)}
	var records []string
	for range rounds {
		records = append(records, sendNew(t, direct, s.sources[orders].Name, 2)...)
	}

	worker := s.work(t, s.acme)
	var read []string
	var began time.Time
	testbed.Must(t, worker.withTimeout(func(ctx context.Context) error {
		for len(read) < len(records) {
			fetches := worker.client.PollFetches(ctx)
			if fetches.Err() != nil {
				return fetches.Err()
			}
			if began.IsZero() {
				began = time.Now()
			}
			for record := range fetches.RecordsAll() {
				want(t, "deliveries", record.DeliveryCount(), 1)
				read = append(read, fmt.Sprintf("%d:%s", record.Partition, record.Value))
			}
		}
		return nil
	}))
	wantSame(t, "records", read, records)
	if took, due := time.Since(began), time.Duration(len(records))*time.Second/perSecond; took < due*3/4 {
		t.Errorf("%d records came in %v", len(records), took)
	}
}

func TestKafkasToolsAndKcatDescribeVirtualTopics(t *testing.T) {
	s := planScenario(t)
	// This source sorts before the others, and its name after them.
	s.config.VirtualTopics["zebra"] = s.sourcePrefix + "aardvark"
	s.config.Subscriptions[s.acme] = testbed.Both(orders, invoices, "zebra")
	cluster.CreateTopic(t, s.sourcePrefix+"aardvark", partitions, 1)
	s.start(t)

	described := s.tool(t, "TopicCommand", "--describe", "--partition-size-limit-per-response", "2")
	for _, name := range []string{orders, invoices, "zebra"} {
		wantPrinted(t, described, append(everyPartition(`Topic: `+name+`\tPartition: %d\tLeader: \d`), `Topic: `+name+`\t.*PartitionCount: 3`)...)
	}
	wantPrinted(t, s.tool(t, "ConfigCommand", "--describe", "--all", "--topic", orders), `cleanup.policy=delete`)
	wantPrinted(t, s.tool(t, "GetOffsetShell", "--topic", "zebra"), everyPartition(`zebra:%d:0`)...)
	wantPrinted(t, testbed.Output(t, "kcat", "-L", "-b", s.front.Bootstrap(), "-X", "security.protocol=SASL_SSL", "-X", "ssl.ca.location="+cluster.Authority.File,
		"-X", "sasl.mechanism=PLAIN", "-X", "sasl.username="+s.acme, "-X", "sasl.password="+testbed.Password(s.acme)),
		`3 topics`, `topic "zebra" with 3 partitions`)
}
