package registry

import (
	"fmt"

	"github.com/twmb/franz-go/pkg/sr"
)

// registeredSchema is a subject's version as a registry gives it. The client's own type lacks the rules on encoding, and fails
// on a kind of schema or of rule that it does not know.
type registeredSchema struct {
	ID         int
	GUID       string
	Schema     string
	SchemaType string // empty for Avro
	References []sr.SchemaReference
	RuleSet    struct {
		// DomainRules work on a value's fields, and EncodingRules on its bytes.
		DomainRules, EncodingRules []rule
	}
}

// rule is one of a data contract's, which Confluent's serializers run.
type rule struct {
	Name, Type, Mode string
	Disabled         bool
}

// firstWriteRule describes the first rule that a serializer would run, or is empty.
func firstWriteRule(rules []rule) string {
	for _, r := range rules {
		if !r.Disabled && r.Mode != "READ" {
			return fmt.Sprintf("%.100q of type %.40q", r.Name, r.Type)
		}
	}
	return ""
}
