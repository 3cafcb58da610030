package config

import (
	"cmp"
	"fmt"
	"iter"
	"path/filepath"
	"strings"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/controlplane/config/avsc"
	"github.com/headgate/headgate/payload/avro"
	"github.com/headgate/headgate/policy"
)

const defaultSchemaFolder = "schemas"

// TopicControls is a virtual topic from either the file or a policy.
type TopicControls interface {
	GetProduce() *api.ProduceControls
	GetConsume() *api.ConsumeControls
}

// Schemas yields a virtual topic's produce schema and its consume schema, where it has them.
func Schemas(topic TopicControls) iter.Seq2[policy.Access, *api.Schema] {
	return func(yield func(policy.Access, *api.Schema) bool) {
		if spec := topic.GetProduce().GetSchema(); spec != nil && !yield(policy.Produce, spec) {
			return
		}
		if spec := topic.GetConsume().GetSchema(); spec != nil {
			yield(policy.Consume, spec)
		}
	}
}

// checkSchemas validates registries, schemas and redactions, and replaces each local schema's name by its file's content.
func (l *loader) checkSchemas(folder string) {
	l.schemaErrors = map[*api.Schema]error{}
	named := map[string]bool{}
	for _, name := range sortedNames(l.spec.GetVirtualTopics()) {
		topic := l.spec.GetVirtualTopics()[name]
		at := l.root.field("virtualTopics", name)
		var plans [policy.Consume + 1]*avro.Plan
		for side, spec := range Schemas(topic) {
			at := at.field(side.String(), "schema")
			named[spec.GetRegistry()] = true
			resolve(l.report, at.field("registry"), "registry", spec.GetRegistry(), l.spec.GetRegistries(), l.root.field("registries"))
			problems := policy.CheckSchema(spec, side)
			l.addErrors(at, problems)
			if len(problems) == 0 && at.isUsable() {
				plans[side] = l.compileSchema(spec, at, folder)
			}
		}
		if consume := topic.GetConsume(); consume.GetSchema() != nil && consume.GetSchema().GetAs() != "json" && len(consume.GetRedact()) == 0 {
			l.warnf(at.field("consume", "schema"), "with no as: json and no redact, records pass as they are stored, unchecked")
		}
		l.checkRedactions(topic.GetConsume().GetRedact(), plans[policy.Consume], at.field("consume", "redact"))
	}
	for name, spec := range l.spec.GetRegistries() {
		at := l.root.field("registries", name)
		l.addErrors(at, policy.CheckRegistry(spec))
		if !named[name] {
			l.warnf(at, "no virtual topic's schema names this registry")
		}
	}
}

// compileSchema compiles a local schema. It returns nil for a schema that only the registry has, and after an error.
func (l *loader) compileSchema(spec *api.Schema, at *location, folder string) *avro.Plan {
	if spec.GetName() == "" && spec.GetDefinition() == "" {
		return nil
	}
	if strings.Contains(spec.GetName(), ".") && spec.GetNamespace() != "" {
		l.errorf(at.field("namespace"), "the name has a namespace of its own; keep one of them")
		return nil
	}
	plan, err := l.compileLocal(spec, folder)
	switch {
	case err != nil && spec.GetName() != "":
		// A host needs only its own group's files, so the error is reported only when this topic's secrets are read.
		l.schemaErrors[spec] = err
	case err != nil:
		l.errorf(at.field("definition"), "%v", err)
	case spec.GetSubject() == "" && plan.FullName() == "":
		l.errorf(at, "the schema has no name to be registered under; add a subject")
	default:
		spec.Subject = cmp.Or(spec.GetSubject(), plan.FullName())
	}
	return plan
}

func (l *loader) compileLocal(spec *api.Schema, folder string) (*avro.Plan, error) {
	if spec.GetName() == "" {
		return avro.Compile(spec.GetDefinition())
	}
	name := avsc.FullName(spec.GetNamespace(), spec.GetName())
	path := cmp.Or(spec.GetPath(), defaultSchemaFolder)
	spec.Path = ""
	if !filepath.IsAbs(path) {
		path = filepath.Join(folder, path)
	}
	definition, err := avsc.Load(path, name, func(path string) (string, error) { return readText(l.readFile, path) })
	if err != nil {
		return nil, err
	}
	plan, err := avro.Compile(definition)
	if err != nil {
		return nil, fmt.Errorf("%s, in %s: %w", name, path, err)
	}
	spec.Subject = cmp.Or(spec.GetSubject(), name)
	spec.Definition = definition
	spec.Namespace, spec.Name = "", ""
	return plan, nil
}

// attachRegistries gives each policy the registries that its virtual topics name, and no others.
func (l *loader) attachRegistries() {
	for _, builder := range l.listeners {
		builder.policy.Registries = map[string]*api.Registry{}
		for _, topic := range builder.policy.GetVirtualTopics() {
			for _, spec := range Schemas(topic) {
				if registry := l.spec.GetRegistries()[spec.GetRegistry()]; registry != nil {
					builder.policy.Registries[spec.GetRegistry()] = registry
				}
			}
		}
	}
}

// readSchemaSecrets reads the secrets of these registries and virtual topics, and reports the errors in their local schemas.
func readSchemaSecrets[T TopicControls](l *loader, registries map[string]*api.Registry, topics map[string]T) {
	for name, spec := range registries {
		at := l.root.field("registries", name)
		l.readCredential(spec.GetApiKey(), at.field("apiKey"))
		l.readCredential(spec.GetApiSecret(), at.field("apiSecret"))
		l.readCredential(spec.GetBearerToken(), at.field("bearerToken"))
		l.readCredential(spec.GetOauth().GetClientSecret(), at.field("oauth", "clientSecret"))
		l.readServerAuthorities(spec.GetOauth().GetCa(), at.field("oauth", "ca"))
		l.readServerAuthorities(spec.GetCa(), at.field("ca"))
		l.readKeyPair(spec.GetCert(), spec.GetKey(), at)
	}
	for _, name := range sortedNames(topics) {
		at := l.root.field("virtualTopics", name)
		for side, spec := range Schemas(topics[name]) {
			if err := l.schemaErrors[spec]; err != nil {
				l.errorf(at.field(side.String(), "schema", "name"), "%v", err)
			}
		}
		l.readHashKeys(topics[name].GetConsume().GetRedact(), at.field("consume", "redact"))
	}
}

// Subject returns the registry subject of a schema, even if its local file has not been read.
func Subject(spec *api.Schema) string {
	if spec.GetSubject() != "" || spec.GetName() == "" {
		return spec.GetSubject()
	}
	return avsc.FullName(spec.GetNamespace(), spec.GetName())
}
