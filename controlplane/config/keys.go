package config

import (
	"regexp"
	"slices"

	"google.golang.org/protobuf/reflect/protoreflect"
)

var leadingWord = regexp.MustCompile(`^[\w-]*`)

// unknownKey refuses a key that the message at a place does not have. When it is plainly a slip for a field that the
// mapping lacks, it returns that field, so that the value is still checked and the field is not also called missing.
func (d *decoder) unknownKey(at *location, unknown entry, siblings []entry) protoreflect.FieldDescriptor {
	fields := at.message.Fields()
	// The rest of such a key may be a secret, as in {password:hunter2}.
	word := leadingWord.FindString(unknown.name)
	refuse := func(format string, args ...any) { d.refuseKey(at, unknown.key, format, args...) }

	if at.message.Name() == "Quota" && word == "megabytesPerSecond" {
		refuse("rates are in bytes here; write bytesPerSecond, as in 1048576 for 1 MiB")
		at.discarded = true
		return nil
	}
	if word != unknown.name && fields.ByJSONName(word) != nil {
		refuse("%q needs a colon and a space before its value", word)
		at.discarded = true
		return nil
	}
	if home := homeOf(unknown.name, at); home != "" {
		refuse("%q does not belong here but %s; check its indentation", word, home)
		at.unread = true
		return nil
	}
	near, found := nearest(word, fieldNames(fields))
	switch {
	case found:
		refuse("unknown key %q; did you mean %q?", word, near)
		if !at.at(near).written() && !slices.ContainsFunc(siblings, func(e entry) bool { return e.name == near }) {
			return fields.ByJSONName(near)
		}
	case at.message.Name() == "Secret":
		d.discard(at, "does not say where the secret is kept; %s", secretForm)
	case isNull(unknown.value):
		// This may be the tail of a password that a comma has split.
		refuse("unknown key with no value; the keys here are %s", either(fieldNames(fields)))
	default:
		refuse("unknown key %q; use %s", word, either(fieldNames(fields)))
	}
	return nil
}

// homeOf says where a key belongs if one step less or more of indentation would make it right.
func homeOf(key string, at *location) string {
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
		return "further out, in " + outer.setting()
	}
	var homes []string
	fields := at.message.Fields()
	for i := range fields.Len() {
		field, home := fields.Get(i), fields.Get(i).JSONName()
		if field.IsMap() {
			field, home = field.MapValue(), "an entry of "+home
		}
		if inner := field.Message(); inner != nil && inner.Fields().ByJSONName(key) != nil {
			homes = append(homes, home)
		}
	}
	if len(homes) == 0 {
		return ""
	}
	return "under " + either(homes)
}

func fieldNames(fields protoreflect.FieldDescriptors) []string {
	names := make([]string, fields.Len())
	for i := range names {
		names[i] = fields.Get(i).JSONName()
	}
	return names
}
