package main

import (
	"slices"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/headgate/headgate/controlplane/config/kinds"
)

// keepUnknown stops the API server from dropping a key that it does not know. A misspelt restriction must reach the
// control plane and be rejected there.
const keepUnknown = "x-kubernetes-preserve-unknown-fields"

// numericText are the text settings that people write as bare numbers.
var numericText = []protoreflect.FullName{"headgate.v1.PortsRouting.broker_ids", "headgate.v1.Schema.version", "headgate.v1.Redaction.replace"}

// openAPI writes the structural schemas that Kubernetes requires.
type openAPI struct{ protos }

func (o openAPI) block(message protoreflect.MessageDescriptor) object {
	if message.Name() == "Secret" {
		message = o.message("ResourceSecret")
	}
	return o.blockWith(message, nil)
}

func (o openAPI) blockWith(message protoreflect.MessageDescriptor, extras []setting) object {
	settings := slices.DeleteFunc(settingsOf(message), func(s setting) bool { return kinds.OnlyInFiles(s) })
	schema := blockSchema(o, message, append(settings, extras...))
	schema[keepUnknown] = true
	return schema
}

func (openAPI) text(s setting) object {
	if slices.Contains(numericText, s.FullName()) {
		return object{"x-kubernetes-int-or-string": true}
	}
	return object{"type": "string"}
}

// annotate has the API server keep a key with no value, so that the control plane rejects it. If a bare allowFrom
// were dropped, any address would be allowed. A required key may be dropped, since the API server then rejects the resource itself.
//
// It gives no default: the API server would write it into a listener, where it would override the group's value.
func (openAPI) annotate(schema object, s setting) {
	if !s.required {
		schema["nullable"] = true
	}
	if entry, isMap := schema["additionalProperties"].(object); isMap {
		entry["nullable"] = true
	}
}

// definition is the CustomResourceDefinition of a kind.
func definition(described protos, kind *kinds.Kind) object {
	var extras []setting
	for _, name := range kind.Extras {
		extras = append(extras, describe(described.message("ResourceSettings").Fields().ByJSONName(name)))
	}
	entry := described.message(kind.Entry().Name())
	condition := func(name, field string) string { return `.status.conditions[?(@.type=="` + name + `")].` + field }
	return object{
		"apiVersion": "apiextensions.k8s.io/v1",
		"kind":       "CustomResourceDefinition",
		"metadata":   object{"name": kind.Plural + "." + kinds.Group},
		"spec": object{
			"group": kinds.Group,
			"scope": "Namespaced",
			"names": object{"kind": kind.Name, "singular": kind.Singular(), "plural": kind.Plural, "categories": []string{"headgate"}},
			"versions": []object{{
				"name": kinds.Version, "served": true, "storage": true,
				"subresources": object{"status": object{}},
				"additionalPrinterColumns": []object{
					{"name": "Accepted", "type": "string", "jsonPath": condition("Accepted", "status")},
					{"name": "Resolved", "type": "string", "jsonPath": condition("ResolvedRefs", "status")},
					{"name": "Age", "type": "date", "jsonPath": ".metadata.creationTimestamp"},
					{"name": "Message", "type": "string", "jsonPath": condition("Accepted", "message"), "priority": 1},
				},
				"schema": object{"openAPIV3Schema": object{
					"type": "object", "description": commentOn(entry), "required": []string{"spec"},
					"properties": object{"spec": openAPI{described}.blockWith(entry, extras), "status": statusSchema()},
				}},
			}},
		},
	}
}

func statusSchema() object {
	text := object{"type": "string"}
	texts := func(description string) object {
		return object{"type": "array", "items": text, "description": description}
	}
	return object{"type": "object", "description": "The result of the control planes' validation of the resource.", "properties": object{
		"observedGeneration": object{"type": "integer", "description": "The generation that this status is about."},
		"conditions": object{
			"type": "array", "description": "Accepted and ResolvedRefs.",
			"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": []string{"type"},
			"items": object{"type": "object", "required": []string{"type", "status"}, "properties": object{
				"type": text, "status": text, "reason": text, "message": text,
				"observedGeneration": object{"type": "integer"},
				"lastTransitionTime": object{"type": "string", "format": "date-time"},
			}},
		},
		"warnings":               texts("Settings that are valid but probably not intended."),
		"holds":                  texts("The name, credentials and kept IDs that this resource owns. No other resource can take them."),
		"lastAcceptedGeneration": object{"type": "integer", "description": "The generation of lastAccepted."},
		"lastAccepted": object{
			"type": "object", keepUnknown: true, "description": "The last valid spec. It is served while the current spec has an error.",
		},
	}}
}
