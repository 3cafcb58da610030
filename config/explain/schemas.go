package explain

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"sync"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/config"
	"github.com/headgate/headgate/filter/avro"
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
	registries, _ := registriesAndTopics(groups)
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

func registriesAndTopics(groups []*config.Group) (map[string]*api.Registry, map[string]*api.PolicyTopic) {
	registries, topics := map[string]*api.Registry{}, map[string]*api.PolicyTopic{}
	for _, group := range groups {
		for _, listener := range group.Listeners {
			maps.Copy(registries, listener.Policy.GetRegistries())
			maps.Copy(topics, listener.Policy.GetVirtualTopics())
		}
	}
	return registries, topics
}

// InspectSchema reads a schema as a gateway would, but writes nothing. Its id is 0 if it is local and has none yet.
type InspectSchema func(context.Context, *api.Registry, *api.Schema, policy.Access) (Found, error)

// Found is the version that a setting names.
type Found struct {
	ID      int32
	Plan    *avro.Plan
	Deleted bool
}

// RegistrySurvey is what came of trying the schemas that virtual topics name in one registry.
type RegistrySurvey struct {
	Registry string
	Schemas  []string
	Faults   []string // what will fail for clients
}

// TryRegistries surveys all the groups' registries at once, and the schemas of each in turn.
func TryRegistries(ctx context.Context, groups []*config.Group, inspect InspectSchema) []*RegistrySurvey {
	registries, topics := registriesAndTopics(groups)
	var surveys []*RegistrySurvey
	var running sync.WaitGroup
	for _, name := range slices.Sorted(maps.Keys(registries)) {
		s := &RegistrySurvey{Registry: name}
		surveys = append(surveys, s)
		running.Go(func() {
			for _, topic := range slices.Sorted(maps.Keys(topics)) {
				for side, spec := range config.Schemas(topics[topic]) {
					if spec.GetRegistry() == name {
						found, err := inspect(ctx, registries[name], spec, side)
						s.note(fmt.Sprintf("%s, to %s: ", topic, side), topics[topic], side, found, err)
					}
				}
			}
		})
	}
	running.Wait()
	return surveys
}

func (s *RegistrySurvey) note(label string, topic *api.PolicyTopic, side policy.Access, found Found, err error) {
	switch {
	case err != nil:
		s.Faults = append(s.Faults, label+err.Error())
		return
	case found.Deleted && side == policy.Produce:
		s.Faults = append(s.Faults, fmt.Sprintf("%sid %d is deleted, so nothing can be written under it", label, found.ID))
	case found.ID != 0:
		s.Schemas = append(s.Schemas, fmt.Sprintf("%sid %d", label, found.ID))
	case side == policy.Produce:
		s.Schemas = append(s.Schemas, label+"the first gateway will register the local schema")
	default:
		s.Schemas = append(s.Schemas, label+"the local schema's subject is there")
	}
	for _, redaction := range topic.GetConsume().GetRedact() {
		if side != policy.Consume || redaction.GetPath() == "" {
			continue
		}
		if err := config.CheckPath(redaction, found.Plan); err != nil {
			s.Faults = append(s.Faults, label+err.Error())
		}
	}
}

// Print writes the survey for people.
func (s *RegistrySurvey) Print(w io.Writer) {
	fmt.Fprintf(w, "Tried registry %s\n", s.Registry)
	for _, line := range s.Schemas {
		fmt.Fprintln(w, " ", line)
	}
	for _, fault := range s.Faults {
		fmt.Fprintln(w, "  fault:", fault)
	}
	fmt.Fprintln(w)
}
