//go:build e2e

package kafka

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/internal/testbed"
)

func TestTheACLsThatValidatePrintsAreEnough(t *testing.T) {
	s := planScene(t)
	s.config.Cluster = signingInAs(t, testbed.ScramSHA512, testbed.LimitedUser)
	grant(t, printedACLs(t, testbed.Output(t, testbed.CLI(t), "validate", "-c", s.config.Write(t))))
	s.start(t)
	open := func(r role) client { return openFranz(t, s.front.Bootstrap(), r) }

	input := sendNew(t, open(role{subscription: s.globex, delivery: idempotent}), invoices, 2)
	worker := open(role{subscription: s.acme, delivery: transactional, transactionalID: "billing", group: "billing", topic: invoices})
	wantRead(t, input, worker)
	testbed.Must(t, worker.begin())
	output := sendNew(t, worker, orders, 2)
	testbed.Must(t, worker.end(true))
	wantRead(t, output, open(role{subscription: s.globex, group: "auditors", topic: orders}))
	testbed.Must(t, worker.leave())

	awaitMarkers(t)
	admin := startJava(t, s.front.Bootstrap(), s.acme)
	want(t, "the number of brokers", len(admin.MustCall(t, "brokers")), brokers)
	wantSame(t, "consumer groups", admin.MustCall(t, "groups"), []string{"billing"})
	wantSame(t, "offsets", admin.MustCall(t, "offsets", "billing"), everyPartition("invoices:%d=2"))
	admin.MustCall(t, "deleteGroup", "billing")
}

var aclLine = regexp.MustCompile(`((?:\w+, )*\w+) on (topic|consumer group|transactional id)(s prefixed)? "(.+)"`)

// printedACLs reads validate's output as an operator would.
func printedACLs(t *testing.T, output string) []kmsg.CreateACLsRequestCreation {
	t.Helper()
	resources := map[string]kmsg.ACLResourceType{
		"topic": kmsg.ACLResourceTypeTopic, "consumer group": kmsg.ACLResourceTypeGroup, "transactional id": kmsg.ACLResourceTypeTransactionalId,
	}
	var acls []kmsg.CreateACLsRequestCreation
	for _, line := range aclLine.FindAllStringSubmatch(output, -1) {
		operations, resource, prefixed, name := line[1], line[2], line[3] != "", line[4]
		pattern := kmsg.ACLResourcePatternTypeLiteral
		if prefixed {
			pattern = kmsg.ACLResourcePatternTypePrefixed
		}
		for text := range strings.SplitSeq(operations, ", ") {
			operation, err := kmsg.ParseACLOperation(text)
			testbed.Must(t, err)
			acls = append(acls, kmsg.CreateACLsRequestCreation{
				ResourceType: resources[resource], ResourceName: name, ResourcePatternType: pattern, Operation: operation,
				Principal: "User:" + testbed.LimitedUser, Host: "*", PermissionType: kmsg.ACLPermissionTypeAllow,
			})
		}
	}
	if len(acls) == 0 {
		t.Fatalf("there are no ACLs in:\n%s", output)
	}
	return acls
}

// grant returns when every broker has the ACLs.
func grant(t *testing.T, acls []kmsg.CreateACLsRequestCreation) {
	t.Helper()
	connect := func(id int32) *testbed.Conn { return testbed.Connect(t, cluster.Address(id, testbed.Plaintext), nil) }
	for _, result := range testbed.MustAsk[*kmsg.CreateACLsResponse](t, connect(1), &kmsg.CreateACLsRequest{Version: 2, Creations: acls}).Results {
		wantNoError(t, result.ErrorCode)
	}
	last := acls[len(acls)-1]
	request := &kmsg.DescribeACLsRequest{
		Version: 2, ResourceType: last.ResourceType, ResourceName: &last.ResourceName, ResourcePatternType: last.ResourcePatternType,
		Operation: last.Operation, PermissionType: last.PermissionType,
	}
	for id := int32(1); id <= brokers; id++ {
		conn := connect(id)
		testbed.Eventually(t, func() error {
			if response := testbed.MustAsk[*kmsg.DescribeACLsResponse](t, conn, request); len(response.Resources) == 0 {
				return errors.Join(fmt.Errorf("broker %d lacks the ACLs", id), kerr.ErrorForCode(response.ErrorCode))
			}
			return nil
		})
	}
}
