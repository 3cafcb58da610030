package main

import (
	"maps"
	"math"

	"buf.build/gen/go/bufbuild/protovalidate/protocolbuffers/go/buf/validate"
	"google.golang.org/protobuf/reflect/protoreflect"
)

type object = map[string]any

// dialect is where an editor's JSON Schema and Kubernetes' OpenAPI differ.
type dialect interface {
	// block returns the schema of a nested message.
	block(message protoreflect.MessageDescriptor) object
	text(s setting) object
	// annotate adds what only this dialect can say of a setting.
	annotate(schema object, s setting)
}

// blockSchema describes a message that has these of its settings.
func blockSchema(d dialect, message protoreflect.MessageDescriptor, settings []setting) object {
	properties, required := object{}, []string{}
	for _, s := range settings {
		properties[s.JSONName()] = settingSchema(d, s)
		if s.required {
			required = append(required, s.JSONName())
		}
	}
	schema := object{"type": "object", "description": commentOn(message), "properties": properties}
	if len(required) > 0 {
		schema["required"] = required
	}
	var choices []object
	for _, c := range choicesOf(message) {
		choices = append(choices, choiceSchema(c))
	}
	if len(choices) > 0 {
		schema["allOf"] = choices
	}
	return schema
}

func choiceSchema(c choice) object {
	var options []object
	for _, name := range c.names {
		options = append(options, object{"required": []string{name}})
	}
	if !c.required {
		options = append(options, object{"not": object{"anyOf": options}})
	}
	return object{"oneOf": options}
}

func settingSchema(d dialect, s setting) (schema object) {
	switch {
	case s.IsMap():
		schema = object{"type": "object", "additionalProperties": valueSchema(d, s, s.rules.GetMap().GetValues())}
		if s.required {
			schema["minProperties"] = 1
		}
	case s.IsList():
		schema = object{"type": "array", "items": valueSchema(d, s, s.rules.GetRepeated().GetItems())}
		if s.required {
			schema["minItems"] = 1
		}
	default:
		schema = valueSchema(d, s, s.rules)
	}
	schema["description"] = s.description()
	d.annotate(schema, s)
	return schema
}

func valueSchema(d dialect, s setting, rules *validate.FieldRules) object {
	switch kind := s.element().Kind(); {
	case s.block() != nil:
		return d.block(s.block())
	case s.isTime():
		return object{"type": "string", "format": "date-time"}
	case s.isInteger():
		return integerSchema(s, rules)
	case kind == protoreflect.BoolKind:
		return object{"type": "boolean"}
	case kind == protoreflect.DoubleKind || kind == protoreflect.FloatKind:
		return object{"type": "number"}
	}
	schema := d.text(s)
	if pattern := rules.GetString().GetPattern(); pattern != "" {
		schema["pattern"] = pattern
	}
	if allowed := rules.GetString().GetIn(); len(allowed) > 0 {
		schema["enum"] = allowed
	}
	if rules.GetRequired() {
		schema["minLength"] = 1
	}
	return schema
}

func integerSchema(s setting, rules *validate.FieldRules) object {
	schema := object{"type": "integer"}
	if s.element().Kind() == protoreflect.Uint32Kind {
		maps.Copy(schema, object{"minimum": 0, "maximum": math.MaxUint32})
		if rules.GetRequired() {
			schema["minimum"] = 1
		}
		copyBounds(schema, rules.GetUint32())
	} else {
		copyBounds(schema, rules.GetInt64())
	}
	if restriction, found := s.restriction(); found {
		lowest, highest, switchable := restriction.Range()
		maps.Copy(schema, object{"minimum": lowest, "maximum": highest})
		if switchable {
			schema["minimum"] = -1
		}
		if switchable && lowest > 0 {
			schema["not"] = object{"minimum": 0, "maximum": lowest - 1}
		}
	}
	return schema
}

type bounds[N any] interface {
	HasGte() bool
	GetGte() N
	HasLte() bool
	GetLte() N
}

func copyBounds[N any](schema object, rules bounds[N]) {
	if rules.HasGte() {
		schema["minimum"] = rules.GetGte()
	}
	if rules.HasLte() {
		schema["maximum"] = rules.GetLte()
	}
}
