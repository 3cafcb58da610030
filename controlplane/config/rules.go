package config

import (
	"errors"
	"fmt"

	"buf.build/gen/go/bufbuild/protovalidate/protocolbuffers/go/buf/validate"
	"buf.build/go/protovalidate"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// checkRules applies the rules that the protos declare.
func (l *loader) checkRules() error {
	var broken *protovalidate.ValidationError
	if err := protovalidate.Validate(l.spec); !errors.As(err, &broken) {
		return err
	}
	for _, violation := range broken.Violations {
		l.reportViolation(violation)
	}
	return nil
}

func (l *loader) reportViolation(violation *protovalidate.Violation) {
	at, oneof := l.locate(violation.Proto.GetField())
	switch {
	case at == nil:
	case oneof != nil && at.message.Name() == "Secret":
		l.discard(at, "is empty; %s", secretForm)
	case oneof != nil:
		l.errorf(at, "has no %s; add one of %s", oneof.Name(), joinWithOr(fieldNames(oneof.Fields())))
	case violation.Proto.GetForKey():
		l.keyErrorf(at.parent, at.key,
			"%q is not a simple name; use up to 63 letters, digits, underscores and hyphens, starting with a letter or digit", at.step)
	case violation.Proto.GetRuleId() != "required":
		l.discard(at, "%s", violation.Proto.GetMessage())
	case at.isSet():
		l.discard(at, "cannot be empty or zero; fill it in%s", example(violation.FieldDescriptor))
	default:
		l.discard(at, "is missing; add it%s", example(violation.FieldDescriptor))
	}
}

// locate returns the location of a violation, and the oneof there if the violation is about one. It returns nil for a path through
// a value that could not be decoded.
func (l *loader) locate(path *validate.FieldPath) (*location, protoreflect.OneofDescriptor) {
	at := l.root
	for _, element := range path.GetElements() {
		if !at.isUsable() {
			return nil, nil
		}
		name := protoreflect.Name(element.GetFieldName())
		if oneof := at.message.Oneofs().ByName(name); oneof != nil {
			return at, oneof
		}
		at = at.field(at.message.Fields().ByName(name).JSONName())
		switch {
		case element.HasStringKey():
			at = at.field(element.GetStringKey())
		case element.HasIndex():
			at = at.index(int(element.GetIndex()))
		}
	}
	return at, nil
}

// example is the end of a sentence that shows the field in use, if its rules give an example.
func example(field protoreflect.FieldDescriptor) string {
	rules, _ := proto.GetExtension(field.Options(), validate.E_Field).(*validate.FieldRules)
	if texts := rules.GetString().GetExample(); len(texts) > 0 {
		return fmt.Sprintf(", as in %s: %q", field.JSONName(), texts[0])
	}
	if numbers := rules.GetUint32().GetExample(); len(numbers) > 0 {
		return fmt.Sprintf(", as in %s: %d", field.JSONName(), numbers[0])
	}
	return ""
}
