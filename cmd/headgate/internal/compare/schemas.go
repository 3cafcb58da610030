package compare

import (
	"google.golang.org/protobuf/proto"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/controlplane/config"
	"github.com/headgate/headgate/policy"
)

func (c *comparison) compareRegistries(old, next *api.Policy) {
	had, has := old.GetRegistries(), next.GetRegistries()
	for _, name := range namesIn(had, has) {
		if had[name] != nil && has[name] != nil { // one that is added or removed is reported with the schema that uses it
			c.compareSettings("registry "+name+": ", had[name], has[name])
		}
	}
}

// compareControls reports on both sides of a topic that both files publish.
func (c *comparison) compareControls(name string, before, after *api.PolicyTopic) {
	owner := "topic " + name + ": "
	had, has := withoutLongValues(before), withoutLongValues(after)
	c.compareOptional(owner, "produce", had.GetProduce(), has.GetProduce())
	c.compareOptional(owner, "consume", had.GetConsume(), has.GetConsume())
	if before.GetProduce() != nil && after.GetProduce() != nil {
		old, next := before.GetProduce().GetSchema(), after.GetProduce().GetSchema()
		c.compareDefinitions(owner, policy.Produce, old, next)
		if next != nil && (old == nil || sendsJSON(old) != sendsJSON(next)) {
			c.losesAccess("producers to %s, unless they send %s that fits its schema", name, format(sendsJSON(next)))
		}
		if before.GetProduce().GetAcks() == "" && after.GetProduce().GetAcks() != "" {
			c.losesAccess("producers to %s, unless they use acks=all", name)
		}
	}
	if before.GetConsume() != nil && after.GetConsume() != nil {
		old, next := before.GetConsume().GetSchema(), after.GetConsume().GetSchema()
		c.compareDefinitions(owner, policy.Consume, old, next)
		if getsJSON(old) != getsJSON(next) {
			c.losesAccess("consumers of %s, unless they can read %s", name, format(getsJSON(next)))
		}
		hid, hides := redactionNames(before), redactionNames(after)
		for _, redaction := range without(hides, hid) {
			c.change("%sconsumers now see %s", owner, redaction)
		}
		for _, redaction := range without(hid, hides) {
			c.change("%sconsumers no longer see %s", owner, redaction)
		}
	}
}

func (c *comparison) compareDefinitions(owner string, side policy.Access, old, next *api.Schema) {
	if old.GetDefinition() != next.GetDefinition() {
		c.change("%sthe local schema of %s changes", owner, side)
	}
}

// withoutLongValues drops the settings whose values do not fit on one line of the report.
func withoutLongValues(topic *api.PolicyTopic) *api.PolicyTopic {
	topic = proto.CloneOf(topic)
	for _, spec := range config.Schemas(topic) {
		spec.Subject, spec.Definition, spec.Namespace, spec.Name = config.Subject(spec), "", "", ""
	}
	if topic.GetConsume() != nil {
		topic.Consume.Redact = nil
	}
	return topic
}

func redactionNames(topic *api.PolicyTopic) (names []string) {
	for _, redaction := range topic.GetConsume().GetRedact() {
		names = append(names, config.RedactionName(redaction))
	}
	return names
}

func sendsJSON(spec *api.Schema) bool { return spec.GetFrom() == "json" }

func getsJSON(spec *api.Schema) bool { return spec.GetAs() == "json" }

func format(json bool) string {
	if json {
		return "JSON"
	}
	return "Avro"
}
