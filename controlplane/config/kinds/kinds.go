// Package kinds lists the kinds of Kubernetes resource, and the section of a configuration file that each corresponds to.
package kinds

import (
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/headgate/headgate/api"
)

// The API group and version of every kind.
const (
	Group   = "headgate.io"
	Version = "v1alpha1"
)

// Kind is one kind of resource. Its spec is one entry of a section.
type Kind struct {
	Name, Plural string
	Section      string
	// Extras are the fields of [api.ResourceSettings] that its spec may also have.
	Extras []string
}

// The kinds.
var (
	KafkaCluster     = &Kind{"KafkaCluster", "kafkaclusters", "clusters", []string{"name", "allowedKeepIds"}}
	SchemaRegistry   = &Kind{"SchemaRegistry", "schemaregistries", "registries", []string{"name"}}
	IdentityProvider = &Kind{"IdentityProvider", "identityproviders", "identityProviders", []string{"name"}}
	GatewayGroup     = &Kind{"GatewayGroup", "gatewaygroups", "groups", []string{"name"}}
	VirtualTopic     = &Kind{"VirtualTopic", "virtualtopics", "virtualTopics", []string{"name", "allowedNamespaces"}}
	Subscription     = &Kind{"Subscription", "subscriptions", "subscriptions", []string{"name"}}
)

// All lists each kind after those that it depends on.
var All = []*Kind{KafkaCluster, SchemaRegistry, IdentityProvider, GatewayGroup, VirtualTopic, Subscription}

// Singular is the kind's name as kubectl takes it.
func (k *Kind) Singular() string { return strings.ToLower(k.Name) }

// Entry returns the message type of the kind's spec.
func (k *Kind) Entry() protoreflect.MessageDescriptor {
	return (*api.Config)(nil).ProtoReflect().Descriptor().Fields().ByJSONName(k.Section).MapValue().Message()
}

// OnlyInFiles reports whether a setting refers to files on the control plane's host, which a resource must not do.
func OnlyInFiles(field protoreflect.FieldDescriptor) bool {
	switch field.FullName() {
	case "headgate.v1.Schema.path", "headgate.v1.Schema.namespace", "headgate.v1.Schema.name":
		return true
	}
	return false
}
