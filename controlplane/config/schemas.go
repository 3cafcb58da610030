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

// Sides is a virtual topic as the file or a policy has it.
type Sides interface {
	GetProduce() *api.ProduceControls
	GetConsume() *api.ConsumeControls
}

// Schemas yields the schema of each side of a virtual topic that has one.
func Schemas(topic Sides) iter.Seq2[policy.Access, *api.Schema] {
	return func(yield func(policy.Access, *api.Schema) bool) {
		if spec := topic.GetProduce().GetSchema(); spec != nil && !yield(policy.Produce, spec) {
			return
		}
		if spec := topic.GetConsume().GetSchema(); spec != nil {
			yield(policy.Consume, spec)
		}
	}
}

// checkSchemas checks registries, schemas and redactions, and puts each local file's content in place of its name.
func (l *loader) checkSchemas(folder string) {
	l.unreadSchemas = map[*api.Schema]error{}
	named := map[string]bool{}
	for _, name := range sortedNames(l.spec.GetVirtualTopics()) {
		topic, at := l.spec.GetVirtualTopics()[name], l.root.at("virtualTopics", name)
		var plans [policy.Consume + 1]*avro.Plan
		for side, spec := range Schemas(topic) {
			at := at.at(side.String(), "schema")
			named[spec.GetRegistry()] = true
			resolve(l.report, at.at("registry"), "registry", spec.GetRegistry(), l.spec.GetRegistries(), l.root.at("registries"))
			if l.refuseAll(at, policy.CheckSchema(spec, side)) && at.usable() {
				plans[side] = l.define(spec, at, folder)
			}
		}
		if consume := topic.GetConsume(); consume.GetSchema() != nil && consume.GetSchema().GetAs() != "json" && len(consume.GetRedact()) == 0 {
			l.warn(at.at("consume", "schema"), "with no as: json and no redact, records pass as they are stored, unchecked")
		}
		l.checkRedactions(topic.GetConsume().GetRedact(), plans[policy.Consume], at.at("consume", "redact"))
	}
	for name, spec := range l.spec.GetRegistries() {
		at := l.root.at("registries", name)
		l.refuseAll(at, policy.CheckRegistry(spec))
		if !named[name] {
			l.warn(at, "no virtual topic's schema names this registry")
		}
	}
}

// define compiles a local schema. It returns nil for one that only the registry has, and for one that cannot be had.
func (l *loader) define(spec *api.Schema, at *location, folder string) *avro.Plan {
	if spec.GetName() == "" && spec.GetDefinition() == "" {
		return nil
	}
	if strings.Contains(spec.GetName(), ".") && spec.GetNamespace() != "" {
		l.refuse(at.at("namespace"), "the name has a namespace of its own; keep one of them")
		return nil
	}
	plan, err := l.compileLocal(spec, folder)
	switch {
	case err != nil && spec.GetName() != "":
		// A host needs the files of its own group only, so this waits until the topic's secrets are read.
		l.unreadSchemas[spec] = err
	case err != nil:
		l.refuse(at.at("definition"), "%v", err)
	case spec.GetSubject() == "" && plan.FullName() == "":
		l.refuse(at, "the schema has no name to be registered under; add a subject")
	default:
		spec.Subject = cmp.Or(spec.GetSubject(), plan.FullName())
	}
	return plan
}

func (l *loader) compileLocal(spec *api.Schema, folder string) (*avro.Plan, error) {
	if spec.GetName() == "" {
		return avro.Compile(spec.GetDefinition())
	}
	name, path := avsc.FullName(spec.GetNamespace(), spec.GetName()), cmp.Or(spec.GetPath(), defaultSchemaFolder)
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
	spec.Definition, spec.Namespace, spec.Name = definition, "", ""
	return plan, nil
}

// attachRegistries gives each policy the registries that its virtual topics name, and no others.
func (l *loader) attachRegistries() {
	for _, d := range l.listeners {
		d.policy.Registries = map[string]*api.Registry{}
		for _, topic := range d.policy.GetVirtualTopics() {
			for _, spec := range Schemas(topic) {
				if registry := l.spec.GetRegistries()[spec.GetRegistry()]; registry != nil {
					d.policy.Registries[spec.GetRegistry()] = registry
				}
			}
		}
	}
}

// readSchemaSecrets reads what these registries and virtual topics need of the host.
func readSchemaSecrets[T Sides](l *loader, registries map[string]*api.Registry, topics map[string]T) {
	for name, spec := range registries {
		at := l.root.at("registries", name)
		l.readCredential(spec.GetApiKey(), at.at("apiKey"))
		l.readCredential(spec.GetApiSecret(), at.at("apiSecret"))
		l.readCredential(spec.GetBearerToken(), at.at("bearerToken"))
		l.readCredential(spec.GetOauth().GetClientSecret(), at.at("oauth", "clientSecret"))
		l.readServerAuthorities(spec.GetOauth().GetCa(), at.at("oauth", "ca"))
		l.readServerAuthorities(spec.GetCa(), at.at("ca"))
		l.readKeyPair(spec.GetCert(), spec.GetKey(), at)
	}
	for _, name := range sortedNames(topics) {
		at := l.root.at("virtualTopics", name)
		for side, spec := range Schemas(topics[name]) {
			if err := l.unreadSchemas[spec]; err != nil {
				l.refuse(at.at(side.String(), "schema", "name"), "%v", err)
			}
		}
		l.readHashKeys(topics[name].GetConsume().GetRedact(), at.at("consume", "redact"))
	}
}

// Subject is the subject that a schema's setting leads to, even where its local file has not been read.
func Subject(spec *api.Schema) string {
	if spec.GetSubject() != "" || spec.GetName() == "" {
		return spec.GetSubject()
	}
	return avsc.FullName(spec.GetNamespace(), spec.GetName())
}
