package policy

import "github.com/headgate/headgate/api"

// Converts reports whether the gateway reads the topic's records in that direction, for a schema or a redaction.
func (v *VirtualTopic) Converts(direction Access) bool { return v.converts[direction] }

// Converts reports whether the gateway reads the records of any topic that is granted to the subscription in that direction.
func (s *Subscription) Converts(direction Access) bool {
	return direction != Describe && s.converts[direction]
}

// Converts is [VirtualTopic.Converts] for a topic's settings. A consume schema alone needs no conversion, because consumers then
// get the values as they are stored.
func Converts(spec *api.PolicyTopic, direction Access) bool {
	if direction == Produce {
		return spec.GetProduce().GetSchema() != nil
	}
	return spec.GetConsume().GetSchema().GetAs() == "json" || len(spec.GetConsume().GetRedact()) > 0
}
