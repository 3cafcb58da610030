package acl

import (
	"cmp"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/controlplane/config"
	"github.com/headgate/headgate/policy"
)

// Needed lists the smallest set of ACLs for the listeners of one cluster. It is derived from the virtual topics and not from their
// grants, so that a new subscription needs no new ACL unless it has keepIds.
func Needed(listeners []*config.Listener) []ACL {
	all := entries{}
	for _, listener := range listeners {
		if config.AuthenticationOf(listener.Policy) == policy.AtBroker {
			all.addOwnRequests(listener.Policy)
		} else {
			all.addClientsRequests(listener.Policy)
		}
	}
	return all.minimal()
}

type entry struct {
	Pattern
	operation kmsg.ACLOperation
}

type entries map[entry]bool

// add takes a name as the configuration writes it, where a trailing star makes a prefix.
func (e entries) add(resource kmsg.ACLResourceType, written string, operations ...kmsg.ACLOperation) {
	name, prefixed := strings.CutSuffix(written, "*")
	if name == "" {
		name, prefixed = Wildcard, false
	}
	for _, operation := range operations {
		e[entry{Pattern{resource, name, prefixed}, operation}] = true
	}
}

// addClientsRequests is for a listener whose clients reach Kafka as the gateway's user. The gateway's own requests, such as for
// metadata, end offsets and aborting a transaction, need no further ACL.
func (e entries) addClientsRequests(spec *api.Policy) {
	for _, topic := range spec.GetVirtualTopics() {
		e.add(Topic, topic.GetSource(), DescribeConfigs)
		if topic.GetProduce() != nil {
			// Write on any topic also lets an idempotent producer get its id.
			e.add(Topic, topic.GetSource(), Write)
			e.addTransactionalIDs(policy.IDNamespace + "*")
		}
		if topic.GetConsume() != nil {
			e.add(Topic, topic.GetSource(), Read)
			e.addGroups(policy.IDNamespace + "*")
		}
	}
	for _, subscription := range spec.GetSubscriptions() {
		for _, id := range subscription.GetKeepIds() {
			if len(subscription.GetProduce()) > 0 {
				e.addTransactionalIDs(id)
			}
			if len(subscription.GetConsume()) > 0 {
				e.addGroups(id)
			}
		}
	}
}

func (e entries) addTransactionalIDs(written string) { e.add(TransactionalID, written, Write) }

// addGroups covers share groups too. Delete is for DeleteGroups, OffsetDelete and DeleteShareGroupOffsets.
func (e entries) addGroups(written string) { e.add(Group, written, Read, Delete) }

// addOwnRequests is for a listener whose clients reach Kafka as themselves.
func (e entries) addOwnRequests(spec *api.Policy) {
	e.add(Topic, Wildcard, Describe) // to know which topic an id stands for
	for _, topic := range spec.GetVirtualTopics() {
		if spec.GetPlacement() != nil {
			e.add(Topic, topic.GetSource(), DescribeConfigs) // headgate topology reads min.insync.replicas
		}
		if policy.Converts(topic, policy.Consume) {
			e.add(Topic, topic.GetSource(), Read) // validate --connect tries the latest records
		}
	}
}

// minimal leaves out each entry that another implies, and groups the rest by pattern.
func (e entries) minimal() (acls []ACL) {
	byPattern := map[Pattern][]kmsg.ACLOperation{}
	for one := range e {
		if !e.implied(one) {
			byPattern[one.Pattern] = append(byPattern[one.Pattern], one.operation)
		}
	}
	for pattern, operations := range byPattern {
		slices.Sort(operations)
		acls = append(acls, ACL{pattern, operations})
	}
	slices.SortFunc(acls, func(a, b ACL) int {
		return cmp.Or(cmp.Compare(a.Resource, b.Resource), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Type(), b.Type()))
	})
	return acls
}

func (e entries) implied(one entry) bool {
	operations := []kmsg.ACLOperation{one.operation}
	if one.operation == Describe {
		operations = append(operations, Read, Write, Delete)
	}
	patterns := []Pattern{{one.Resource, Wildcard, false}, one.Pattern}
	for end := range len(one.Name) {
		patterns = append(patterns, Pattern{one.Resource, one.Name[:end+1], true})
	}
	for _, pattern := range patterns {
		for _, operation := range operations {
			if other := (entry{pattern, operation}); other != one && e[other] {
				return true
			}
		}
	}
	return false
}
