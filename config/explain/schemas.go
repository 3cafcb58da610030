package explain

import (
	"fmt"
	"maps"
	"slices"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/config"
	"github.com/headgate/headgate/filter/policy"
)

// Records says what the gateway does to a virtual topic's records, a line for each step.
func Records(topic config.Sides) (lines []string) {
	if spec := topic.GetProduce().GetSchema(); spec != nil {
		lines = produced(spec)
	}
	consume := topic.GetConsume()
	if spec := consume.GetSchema(); spec.GetAs() == "json" {
		lines = append(lines, "consumers get JSON, decoded from the Avro of "+readable(spec))
	} else if spec != nil && len(consume.GetRedact()) > 0 {
		lines = append(lines, "consumers get the Avro of "+readable(spec))
	}
	for _, redaction := range consume.GetRedact() {
		line := config.RedactionName(redaction)
		if redaction.GetPath() != "" && consume.GetSchema() == nil {
			line += ", in values that must be plain JSON"
		}
		lines = append(lines, "consumers see "+line)
	}
	return lines
}

func produced(spec *api.Schema) []string {
	if spec.GetFrom() != "json" {
		return []string{"producers send Avro, which must be valid under " + writable(spec, "any version")}
	}
	unknown, unfit := "dropped", "refuses its batch"
	if spec.GetValidate() {
		unknown = "a mistake"
	}
	if spec.GetFormatAsJsonWhenEncodeFailed() {
		unfit = "is stored as it came"
	}
	return []string{
		"producers send JSON, which is stored as Avro under " + writable(spec, "the latest version"),
		fmt.Sprintf("unknown fields are %s; a record that does not fit %s", unknown, unfit),
	}
}

func writable(spec *api.Schema, unpinned string) string {
	switch {
	case spec.GetId() != 0:
		return fmt.Sprintf("id %d in registry %s", spec.GetId(), spec.GetRegistry())
	case spec.GetDefinition() != "" || spec.GetName() != "":
		return "a local schema, registered if need be in " + readable(spec)
	case policy.SchemaVersion(spec) != policy.Latest:
		return fmt.Sprintf("version %s of %s", spec.GetVersion(), readable(spec))
	default:
		return unpinned + " of " + readable(spec)
	}
}

func readable(spec *api.Schema) string {
	if spec.GetId() != 0 {
		return fmt.Sprintf("the subjects that have id %d in registry %s", spec.GetId(), spec.GetRegistry())
	}
	return fmt.Sprintf("subject %q of registry %s", config.Subject(spec), spec.GetRegistry())
}

func records(topic *api.PolicyTopic) []string {
	lines := Records(topic)
	for i := range lines {
		lines[i] = "  " + lines[i]
	}
	return lines
}

func (p page) registries(groups []*config.Group) {
	registries := gather(groups, (*api.Policy).GetRegistries)
	for _, name := range slices.Sorted(maps.Keys(registries)) {
		fmt.Fprintf(p, "Registry %s\n", name)
		p.row("Gateways dial", registries[name].GetUrl())
		if registries[name].GetApiKey() != nil {
			p.row("Sign-in", "HTTP Basic, with apiKey and apiSecret")
		} else {
			p.row("Sign-in", "none")
		}
		fmt.Fprintln(p)
	}
}
