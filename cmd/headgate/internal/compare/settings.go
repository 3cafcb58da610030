package compare

import (
	"cmp"
	"fmt"
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// differences lists the settings in which a part of the old file and of the new one differ, each after a prefix.
func differences(prefix string, old, next proto.Message) (lines []string) {
	before, after := map[string]string{}, map[string]string{}
	flatten(before, prefix, old.ProtoReflect())
	flatten(after, prefix, next.ProtoReflect())
	for _, name := range namesIn(before, after) {
		if before[name] != after[name] {
			lines = append(lines, fmt.Sprintf("%s goes from %s to %s", name, cmp.Or(before[name], "unset"), cmp.Or(after[name], "unset")))
		}
	}
	return lines
}

// flatten stores each setting's value as text, under its dotted name.
func flatten(into map[string]string, prefix string, message protoreflect.Message) {
	for field, value := range message.Range {
		switch name := prefix + field.JSONName(); {
		case field.IsMap():
			for key, entry := range value.Map().Range {
				into[name+"."+key.String()] = "set"
				if field.MapValue().Message() != nil {
					flatten(into, name+"."+key.String()+".", entry.Message())
				} else {
					into[name+"."+key.String()] = entry.String()
				}
			}
		case field.IsList():
			entries := make([]string, value.List().Len())
			for i := range entries {
				entries[i] = value.List().Get(i).String()
			}
			into[name] = "[" + strings.Join(entries, ", ") + "]"
		case field.Message() != nil:
			flatten(into, name+".", value.Message())
		default:
			into[name] = value.String()
		}
	}
}

// onOrOff says how a part that may be left out has changed, and is empty if it is there in both files or in neither.
func onOrOff(part string, before, after bool) string {
	switch {
	case before == after:
		return ""
	case after:
		return part + " is turned on"
	default:
		return part + " is turned off"
	}
}

// compareOptional reports on a part that has an effect even when it holds no setting.
func (c *comparison) compareOptional(owner, part string, old, next proto.Message) {
	if turned := onOrOff(part, old.ProtoReflect().IsValid(), next.ProtoReflect().IsValid()); turned != "" {
		c.change("%s%s", owner, turned)
		return
	}
	c.compareSettings(owner+part+".", old, next)
}

func (c *comparison) compareSettings(prefix string, old, next proto.Message) {
	for _, line := range differences(prefix, old, next) {
		c.change("%s", line)
	}
}
