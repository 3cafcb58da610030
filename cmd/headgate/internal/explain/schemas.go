package explain

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/controlplane/config"
	"github.com/headgate/headgate/policy"
)

// Records says what the gateway does to a virtual topic's records, a line for each step.
func Records(topic config.TopicControls) (lines []string) {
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
	unknown, unfit := "an error", "causes its batch to be rejected"
	if policy.DropsUnknownFields(spec) {
		unknown = "dropped"
	}
	if spec.GetFormatAsJsonWhenEncodeFailed() {
		unfit = "is stored unchanged"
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
		return "a local schema, registered if necessary in " + readable(spec)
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
	if len(spec.GetSubjects()) > 0 {
		return fmt.Sprintf("subjects %q of registry %s", spec.GetSubjects(), spec.GetRegistry())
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
	registries := mergeSection(groups, (*api.Policy).GetRegistries)
	for _, name := range slices.Sorted(maps.Keys(registries)) {
		fmt.Fprintf(p, "Registry %s\n", name)
		p.row("Gateways use", registries[name].GetUrl())
		p.row("Authentication", registryCredentials(registries[name]))
		fmt.Fprintln(p)
	}
}

func registryCredentials(spec *api.Registry) string {
	var ways []string
	switch grant := spec.GetOauth(); {
	case spec.GetApiKey() != nil:
		ways = append(ways, "HTTP Basic, with apiKey and apiSecret")
	case spec.GetBearerToken() != nil:
		ways = append(ways, "a bearer token")
	case grant != nil:
		ways = append(ways, fmt.Sprintf("a bearer token, as client %q of %s", grant.GetClientId(), grant.GetTokenUrl()))
	}
	if spec.GetCert() != nil {
		ways = append(ways, "a client certificate")
	}
	return cmp.Or(strings.Join(ways, "; "), "none")
}
