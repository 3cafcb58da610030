package main

import (
	"fmt"
	"strings"

	"buf.build/gen/go/bufbuild/protovalidate/protocolbuffers/go/buf/validate"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/headgate/headgate/policy"
)

// setting is what the protos say of one field.
//
// A comment may end in "Left out: X." or in a sentence that starts with "Required". Plain "Required." marks a field that
// the policy compiler requires, with a better message than a protovalidate rule could give.
type setting struct {
	protoreflect.FieldDescriptor
	meaning, leftOut string
	required         bool
	rules            *validate.FieldRules
}

func settingsOf(message protoreflect.MessageDescriptor) []setting {
	settings := make([]setting, message.Fields().Len())
	for i := range settings {
		settings[i] = describe(message.Fields().Get(i))
	}
	return settings
}

func describe(field protoreflect.FieldDescriptor) setting {
	s := setting{FieldDescriptor: field, meaning: commentOn(field)}
	s.rules, _ = proto.GetExtension(field.Options(), validate.E_Field).(*validate.FieldRules)
	if meaning, leftOut, found := strings.Cut(s.meaning, " Left out: "); found {
		s.meaning, s.leftOut = meaning, strings.TrimSuffix(leftOut, ".")
	} else if meaning, condition, found := strings.Cut(s.meaning, ". Required"); found {
		s.meaning, s.leftOut = meaning+".", "Required"+strings.TrimSuffix(condition, ".")
	} else if field.HasDefault() {
		s.leftOut = fmt.Sprint(field.Default().Interface())
	}
	if s.rules.GetRequired() {
		s.leftOut = "Required"
	}
	s.required = s.leftOut == "Required"
	return s
}

func commentOn(descriptor protoreflect.Descriptor) string {
	comment := descriptor.ParentFile().SourceLocations().ByDescriptor(descriptor).LeadingComments
	return strings.Join(strings.Fields(comment), " ")
}

// description is the meaning and the default, in one paragraph.
func (s setting) description() string {
	switch {
	case s.leftOut == "" || s.required:
		return s.meaning
	case strings.HasPrefix(s.leftOut, "Required"):
		return s.meaning + " " + s.leftOut + "."
	}
	return s.meaning + " Left out: " + s.leftOut + "."
}

// element is the field that gives the type of one value: the setting itself, or its map's values.
func (s setting) element() protoreflect.FieldDescriptor {
	if s.IsMap() {
		return s.MapValue()
	}
	return s.FieldDescriptor
}

// block is the message type of a nested block of settings, or nil.
func (s setting) block() protoreflect.MessageDescriptor {
	if message := s.element().Message(); message != nil && message.ParentFile().Package() == s.ParentFile().Package() {
		return message
	}
	return nil
}

func (s setting) isTime() bool {
	message := s.element().Message()
	return message != nil && message.FullName() == "google.protobuf.Timestamp"
}

func (s setting) isInteger() bool {
	return strings.Contains(s.element().Kind().String(), "int")
}

// restriction finds a setting under security among those whose range the policy compiler checks.
func (s setting) restriction() (policy.Setting, bool) {
	for _, restriction := range policy.Settings {
		section := strings.TrimSuffix(string(s.Parent().Name()), "Security")
		if restriction.Field == s.JSONName() && strings.EqualFold(restriction.Section, section) {
			return restriction, true
		}
	}
	return policy.Setting{}, false
}

// choice is a set of settings that exclude each other.
type choice struct {
	names    []string
	required bool
}

func choicesOf(message protoreflect.MessageDescriptor) (choices []choice) {
	for i := range message.Oneofs().Len() {
		oneof := message.Oneofs().Get(i)
		if oneof.Fields().Len() < 2 {
			continue
		}
		rules, _ := proto.GetExtension(oneof.Options(), validate.E_Oneof).(*validate.OneofRules)
		c := choice{required: rules.GetRequired()}
		for j := range oneof.Fields().Len() {
			c.names = append(c.names, oneof.Fields().Get(j).JSONName())
		}
		choices = append(choices, c)
	}
	return choices
}
