//go:build e2e

package kafka

import (
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/internal/shell"
	"github.com/headgate/headgate/internal/testbed"
)

// Brokers take a certificate of this organisation by its whole subject, as they do by default, and any other as the superuser.
const (
	gatewaysOrganization = "Gateways"
	principalMapping     = "ssl.principal.mapping.rules=RULE:^(.*O=" + gatewaysOrganization + ".*)$/$1/,RULE:^.*$/" + testbed.Superuser + "/"
)

func TestThePrintedCommandsGiveACertificateThePrintedACLs(t *testing.T) {
	s := planScenario(t)
	s.config.Cluster = withAwkwardCertificate(t)
	var program []string
	for _, word := range testbed.Java(t, "org.apache.kafka.tools.AclCommand", "--bootstrap-server", cluster.Address(1, testbed.Plaintext)) {
		program = append(program, shell.Quote(word))
	}

	script := testbed.Output(t, testbed.CLI(t), "validate", "-c", s.config.Write(t), "-o", "kafka-acls", "--kafka-acls", strings.Join(program, " "))
	testbed.Output(t, "sh", "-ec", script)

	principal, acls := testbed.PrintedACLs(t, s.config)
	cluster.AwaitACLs(t, principal, acls)
	s.start(t)
	testbed.RoundTrip(t, s.franz(t, s.acme), orders, partitions)
}

// withAwkwardCertificate has a subject that a shell would act on, and that Go and Java spell differently.
func withAwkwardCertificate(t *testing.T) testbed.Object {
	t.Helper()
	ia5 := func(text string) asn1.RawValue { return asn1.RawValue{Tag: asn1.TagIA5String, Bytes: []byte(text)} }
	subject, err := asn1.Marshal(pkix.RDNSequence{
		{{Type: []int{0, 9, 2342, 19200300, 100, 1, 25}, Value: ia5("example")}},
		{{Type: []int{2, 5, 4, 3}, Value: ` o'neil; $HOME #1=a+b é`}},
		{{Type: []int{2, 5, 4, 11}, Value: "one"}, {Type: []int{2, 5, 4, 11}, Value: "two"}},
		{{Type: []int{2, 5, 4, 5}, Value: "42"}},
		{{Type: []int{1, 2, 840, 113549, 1, 9, 1}, Value: ia5("ops@example.test")}},
		{{Type: []int{2, 5, 4, 10}, Value: gatewaysOrganization + `, "Inc."`}},
	})
	testbed.Must(t, err)
	issued := cluster.Authority.ClientTLS(x509.Certificate{RawSubject: subject}).Certificates[0]
	key, err := x509.MarshalPKCS8PrivateKey(issued.PrivateKey)
	testbed.Must(t, err)
	return testbed.With(cluster.Settings(testbed.MutualTLS), testbed.Object{"tls": testbed.Object{
		"ca":   cluster.Authority.Reference(),
		"cert": testbed.Secret(t, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: issued.Certificate[0]})),
		"key":  testbed.Secret(t, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})),
	}})
}

func TestAPartnerThatIsAddedLaterNeedsNoNewACL(t *testing.T) {
	s := planScenario(t)
	later := s.config.Subscriptions
	s.config.Subscriptions = map[string]testbed.Grants{"earlier": {Consume: []string{drafts}}}
	s.config = cluster.WithPrintedACLs(t, s.config)
	s.config.Subscriptions = later
	s.start(t)
	open := func(r role) client { return openFranz(t, s.front.Bootstrap(), r) }

	input := sendNew(t, open(role{subscription: s.globex, delivery: idempotent}), invoices, 2)
	worker := open(role{subscription: s.acme, delivery: transactional, transactionalID: "billing", group: "billing", topic: invoices})
	wantRead(t, input, worker)
	testbed.Must(t, worker.begin())
	output := sendNew(t, worker, orders, 2)
	testbed.Must(t, worker.end(true))
	wantRead(t, output, open(role{subscription: s.globex, group: "auditors", topic: orders}))
	wantSame(t, "offsets", s.committed(t, s.acme, "billing"), everyPartition("invoices:%d=2"))
}

func TestEachPrintedACLIsNeededAndIsNamedWhenItIsMissing(t *testing.T) {
	s := planScenario(t)
	cluster.CreateTopic(t, s.sourcePrefix+"drafts.eu", 1, 1)
	awaitCoordinator(t, realID(s.acme, "readers"))
	delete(s.config.VirtualTopics, invoices)
	s.config.Subscriptions = map[string]testbed.Grants{s.acme: testbed.Both(orders, drafts)}
	s.config.Cluster = cluster.NewUser(t)
	_, printed := testbed.PrintedACLs(t, s.config)

	t.Run("with all", func(t *testing.T) {
		s.startWithACLs(t, printed)
		want(t, "the refused requests", s.tryEveryOperation(t), 0)
		wantSame(t, "what --connect misses", s.missedByConnect(t), nil)
	})
	for i, missing := range printed {
		t.Run("without "+missing.String(), func(t *testing.T) {
			audit := s.startWithACLs(t, slices.Delete(slices.Clone(printed), i, i+1))
			want(t, "the refused requests", s.tryEveryOperation(t), 1)
			wantNamed(t, awaitBrokerRefusals(t, audit), missing)
			wantNamed(t, s.missedByConnect(t), missing)
		})
	}
	t.Run("without any on a topic", func(t *testing.T) {
		source := s.sources[orders].Name
		audit := s.startWithACLs(t, slices.DeleteFunc(slices.Clone(printed), func(acl testbed.ACL) bool { return acl.ResourceName == source }))
		testbed.MustAsk[*kmsg.MetadataResponse](t, s.authenticate(t, s.front.Bootstrap()), testbed.MetadataRequest(12, orders))
		wantPrinted(t, awaitBrokerRefusals(t, audit)[0], regexp.QuoteMeta(fmt.Sprintf("needs Describe on topic %q", source)))
		wantSame(t, "what --connect misses", s.missedByConnect(t), []string{fmt.Sprintf("needs Read, Write, DescribeConfigs on topic %q", source)})
	})
}

// startWithACLs starts the gateway as a new Kafka user, and returns the path of its audit log.
func (s *scenario) startWithACLs(t *testing.T, acls []testbed.ACL) string {
	t.Helper()
	audit := filepath.Join(t.TempDir(), "audit.jsonl")
	s.config.Cluster = cluster.NewUser(t)
	s.config.Group = testbed.Object{"audit": testbed.Object{"file": audit}}
	cluster.Allow(t, "User:"+testbed.Dig[string](t, s.config.Cluster, "sasl", "username"), acls)
	s.start(t)
	return audit
}

// tryEveryOperation sends one request for each operation on each resource, and counts those that are not authorized.
// A broker checks that before it checks whether it is the coordinator.
func (s *scenario) tryEveryOperation(t *testing.T) (refused int) {
	t.Helper()
	var codes []int16
	var conn *testbed.Conn
	for _, name := range []string{orders, "drafts.eu"} {
		topic, leader := s.lookUp(t, name)
		conn = s.authenticate(t, s.front.Broker(leader))
		configs := &kmsg.DescribeConfigsRequest{Version: 4, Resources: []kmsg.DescribeConfigsRequestResource{
			{ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: name},
		}}
		codes = append(codes, produceCode(t, conn, 12, topic), fetchCode(t, conn, testbed.FetchRequest(12, topic, 0, 0)),
			testbed.MustAsk[*kmsg.DescribeConfigsResponse](t, conn, configs).Resources[0].ErrorCode)
	}
	producer := &kmsg.InitProducerIDRequest{Version: 4, TransactionalID: new("billing"), TransactionTimeoutMillis: 10000, ProducerID: -1, ProducerEpoch: -1}
	codes = append(codes,
		testbed.MustAsk[*kmsg.HeartbeatResponse](t, conn, &kmsg.HeartbeatRequest{Version: 4, Group: "readers", MemberID: "nobody"}).ErrorCode,
		testbed.MustAsk[*kmsg.DeleteGroupsResponse](t, conn, &kmsg.DeleteGroupsRequest{Version: 2, Groups: []string{"readers"}}).Groups[0].ErrorCode,
		testbed.MustAsk[*kmsg.InitProducerIDResponse](t, conn, producer).ErrorCode)
	for _, code := range codes {
		switch code {
		case kerr.TopicAuthorizationFailed.Code, kerr.GroupAuthorizationFailed.Code, kerr.TransactionalIDAuthorizationFailed.Code:
			refused++
		}
	}
	return refused
}

// awaitBrokerRefusals returns the details that an audit log has of the broker's refusals, once it has any.
func awaitBrokerRefusals(t *testing.T, audit string) (details []string) {
	t.Helper()
	testbed.Eventually(t, func() error {
		text, err := os.ReadFile(audit)
		testbed.Must(t, err)
		for line := range strings.Lines(string(text)) {
			var clientAccess struct{ Reason, Detail string }
			if json.Unmarshal([]byte(line), &clientAccess) == nil && clientAccess.Reason == "broker_acl" {
				details = append(details, clientAccess.Detail)
			}
		}
		if len(details) == 0 {
			return fmt.Errorf("the audit log has no broker_acl:\n%s", text)
		}
		return nil
	})
	return details
}

func (s *scenario) missedByConnect(t *testing.T) []string {
	t.Helper()
	output, _ := testbed.Command(testbed.CLI(t), "validate", "-c", s.config.Write(t), "--connect").CombinedOutput() // some are only warnings
	wantPrinted(t, string(output), "Connected to cluster main")
	if strings.Contains(string(output), "cannot check") {
		t.Fatalf("%s", output)
	}
	return regexp.MustCompile(`needs [A-Z].* on .*"`).FindAllString(string(output), -1)
}

// wantNamed takes one text, which names the ACL's operation and its resource, or one under its prefix.
func wantNamed(t *testing.T, texts []string, acl testbed.ACL) {
	t.Helper()
	resource := map[kmsg.ACLResourceType]string{
		kmsg.ACLResourceTypeTopic: "topic", kmsg.ACLResourceTypeGroup: "consumer group", kmsg.ACLResourceTypeTransactionalId: "transactional id",
	}[acl.ResourceType]
	operation := strings.ReplaceAll(acl.Operation.String(), "_", "")
	want(t, fmt.Sprintf("the number of %q", texts), len(texts), 1)
	wantPrinted(t, texts[0], fmt.Sprintf(`needs (?i:%s) on %s(s prefixed)? "%s`, operation, resource, regexp.QuoteMeta(acl.ResourceName)))
}
