// Package acl computes the Kafka ACLs that the gateway's own user needs, and that user's principal.
package acl

import (
	"fmt"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// The types of resource that the gateway uses. It needs nothing on the cluster itself.
const (
	Topic           = kmsg.ACLResourceTypeTopic
	Group           = kmsg.ACLResourceTypeGroup
	TransactionalID = kmsg.ACLResourceTypeTransactionalId
)

// The operations that the gateway uses. To Kafka, each of the first three implies Describe.
const (
	Read            = kmsg.ACLOperationRead
	Write           = kmsg.ACLOperationWrite
	Delete          = kmsg.ACLOperationDelete
	Describe        = kmsg.ACLOperationDescribe
	DescribeConfigs = kmsg.ACLOperationDescribeConfigs
)

// Wildcard is the literal name that Kafka takes for every resource of a type.
const Wildcard = "*"

var (
	resourceNames  = map[kmsg.ACLResourceType]string{Topic: "topic", Group: "consumer group", TransactionalID: "transactional id"}
	operationNames = map[kmsg.ACLOperation]string{
		Read: "Read", Write: "Write", Delete: "Delete", Describe: "Describe", DescribeConfigs: "DescribeConfigs",
	}
)

// Pattern is the resources that an ACL is for.
type Pattern struct {
	Resource kmsg.ACLResourceType
	Name     string
	Prefixed bool
}

// Type is Kafka's name for how the pattern matches.
func (p Pattern) Type() kmsg.ACLResourcePatternType {
	if p.Prefixed {
		return kmsg.ACLResourcePatternTypePrefixed
	}
	return kmsg.ACLResourcePatternTypeLiteral
}

func (p Pattern) String() string {
	switch resource := resourceNames[p.Resource]; {
	case p.Name == Wildcard:
		return "every " + resource
	case p.Prefixed:
		return fmt.Sprintf("%ss prefixed %q", resource, p.Name)
	default:
		return fmt.Sprintf("%s %q", resource, p.Name)
	}
}

// ACL allows operations on a pattern. Kafka stores one entry for each operation.
type ACL struct {
	Pattern
	Operations []kmsg.ACLOperation
}

// OperationNames spells the operations as kafka-acls does.
func (a ACL) OperationNames() (names []string) {
	for _, operation := range a.Operations {
		names = append(names, operationNames[operation])
	}
	return names
}

// Without returns the ACL less those operations.
func (a ACL) Without(operations ...kmsg.ACLOperation) ACL {
	a.Operations = slices.DeleteFunc(slices.Clone(a.Operations), func(o kmsg.ACLOperation) bool { return slices.Contains(operations, o) })
	return a
}

func (a ACL) String() string {
	return strings.Join(a.OperationNames(), ", ") + " on " + a.Pattern.String()
}
