package config

import (
	"regexp"
	"slices"

	"google.golang.org/protobuf/reflect/protoreflect"
)

var leadingWord = regexp.MustCompile(`^[\w-]*`)

// unknownKey reports a key that the message at a location does not have. If it is clearly a typo for a field that the mapping
// lacks, it returns that field, so that the value is still validated and the field is not also reported as missing.
func (d *decoder) unknownKey(at *location, unknown entry, siblings []entry) protoreflect.FieldDescriptor {
	fields := at.message.Fields()
	// Messages quote only the first word. The rest may be a secret, as in {password:hunter2}.
	word := leadingWord.FindString(unknown.name)
	reject := func(format string, args ...any) { d.keyErrorf(at, unknown.key, format, args...) }

	if at.message.Name() == "Quota" && word == "megabytesPerSecond" {
		reject("rates are in bytes here; write bytesPerSecond, as in 1048576 for 1 MiB")
		at.discarded = true
		return nil
	}
	if word != unknown.name && fields.ByJSONName(word) != nil {
		reject("%q needs a colon and a space before its value", word)
		at.discarded = true
		return nil
	}
	if parent := suggestParent(unknown.name, at); parent != "" {
		reject("%q does not belong here but %s; check its indentation", word, parent)
		at.hasSkippedKey = true
		return nil
	}
	near, found := nearest(word, fieldNames(fields))
	switch {
	case found:
		reject("unknown key %q; did you mean %q?", word, near)
		if !at.field(near).isSet() && !slices.ContainsFunc(siblings, func(e entry) bool { return e.name == near }) {
			return fields.ByJSONName(near)
		}
	case at.message.Name() == "Secret":
		d.discard(at, "does not say where the secret is kept; %s", secretForm)
	case isNull(unknown.value):
		// This may be the tail of a password that a comma has split.
		reject("unknown key with no value; the keys here are %s", joinWithOr(fieldNames(fields)))
	default:
		reject("unknown key %q; use %s", word, joinWithOr(fieldNames(fields)))
	}
	return nil
}

// suggestParent says where a key belongs, if one level more or less of indentation would make it valid.
func suggestParent(key string, at *location) string {
	for outer := at.parent; outer != nil; outer = outer.parent {
		if outer.message == nil {
			continue
		}
		if outer.message.Fields().ByJSONName(key) == nil {
			break
		}
		if outer.parent == nil {
			return "at the top level"
		}
		return "further out, in " + outer.settingPath()
	}
	var parents []string
	fields := at.message.Fields()
	for i := range fields.Len() {
		field := fields.Get(i)
		parent := field.JSONName()
		if field.IsMap() {
			field = field.MapValue()
			parent = "an entry of " + parent
		}
		if inner := field.Message(); inner != nil && inner.Fields().ByJSONName(key) != nil {
			parents = append(parents, parent)
		}
	}
	if len(parents) == 0 {
		return ""
	}
	return "under " + joinWithOr(parents)
}

func fieldNames(fields protoreflect.FieldDescriptors) []string {
	names := make([]string, fields.Len())
	for i := range names {
		names[i] = fields.Get(i).JSONName()
	}
	return names
}
