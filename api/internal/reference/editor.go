package main

import "google.golang.org/protobuf/reflect/protoreflect"

// editor writes the JSON Schema of a file, with one definition for each message.
type editor struct{ definitions object }

func fileSchema(described protos) object {
	e := editor{object{}}
	schema := e.define(described.message("Config"))
	schema["$schema"] = "http://json-schema.org/draft-07/schema#"
	schema["$comment"] = notice
	schema["title"] = "Headgate configuration"
	schema["definitions"] = e.definitions
	return schema
}

func (e editor) define(message protoreflect.MessageDescriptor) object {
	schema := blockSchema(e, message, settingsOf(message))
	schema["additionalProperties"] = false
	return schema
}

func (e editor) block(message protoreflect.MessageDescriptor) object {
	name := string(message.Name())
	if e.definitions[name] == nil {
		e.definitions[name] = e.define(message)
	}
	// Draft 7 ignores the keys next to a $ref, such as the setting's own description.
	return object{"allOf": []object{{"$ref": "#/definitions/" + name}}}
}

// text accepts any scalar, since the loader reads 007 and no as they are written.
func (editor) text(setting) object {
	return object{"type": []string{"string", "number", "boolean"}}
}

func (editor) annotate(schema object, s setting) {
	if s.HasDefault() {
		schema["default"] = s.Default().Interface()
	}
	if examples := s.rules.GetString().GetExample(); len(examples) > 0 {
		schema["examples"] = examples
	}
	if pattern := s.rules.GetMap().GetKeys().GetString().GetPattern(); pattern != "" {
		schema["propertyNames"] = object{"pattern": pattern}
	}
}
