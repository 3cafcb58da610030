package xds

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/anypb"
	"google.golang.org/protobuf/types/known/structpb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/headgate/headgate/api"
)

// maxInline is the most text that a map or list may hold and still be written on one line.
const maxInline = 60

// Envoy reads YAML 1.1, in which an unquoted no is false and an unquoted 010 is 8. So a string is left unquoted only if it cannot
// be read as anything else.
var (
	unquotedText = regexp.MustCompile(`^([A-Za-z/][\w./-]*|\d+s|\d+(\.\d+){3})$`)
	yamlKeyword  = regexp.MustCompile(`(?i)^(y|n|yes|no|on|off|true|false|null)$`)
)

// marshalYAML writes protobuf's JSON form for people to read: fields in the order of their definition, and every integer as an
// integer.
//
// The YAML library only encodes the nodes, because no conversion from protojson's output is read correctly by Envoy:
//   - yaml/v3, given the JSON as nodes, leaves the strings no, Y and Off unquoted, and Envoy reads them as booleans.
//   - yaml/v2, and sigs.k8s.io/yaml on top of it, take U+2028 in a string for a line break. Envoy does not, so it reads
//     another string or cannot parse the file. They also sort the keys, which puts a listener's name after its whole
//     policy, and they leave 64-bit integers quoted.
func marshalYAML(message proto.Message) ([]byte, error) {
	var w writer
	root := w.message(message.ProtoReflect())
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	w.check(encoder.Encode(root))
	w.check(encoder.Close())
	return []byte(envoyEscapes.Replace(out.String())), w.err
}

// envoyEscapes replaces the two escapes that Envoy's parser turns into a single byte instead of UTF-8. The first pair
// skips an escaped backslash. Backslashes occur only in double-quoted strings.
var envoyEscapes = strings.NewReplacer(`\\`, `\\`, `\N`, `\u0085`, `\_`, `\u00a0`)

// writer turns messages into YAML nodes.
type writer struct {
	firstError
}

func (w *writer) message(message protoreflect.Message) *yaml.Node {
	switch typed := message.Interface().(type) {
	case *anypb.Any:
		return w.packed(typed)
	case *structpb.Struct:
		fields := message.Descriptor().Fields().ByName("fields")
		return w.field(fields, message.Get(fields))
	}
	file := message.Descriptor().ParentFile()
	if file.Package() == "google.protobuf" {
		return w.wellKnown(message.Interface())
	}
	var content []*yaml.Node
	fields := message.Descriptor().Fields()
	for i := range fields.Len() {
		if field := fields.Get(i); message.Has(field) {
			content = append(content, text(fieldName(field)), w.field(field, message.Get(field)))
		}
	}
	return collection(yaml.MappingNode, content)
}

// fieldName uses the spelling of each API's manual: camel case for Headgate's, and snake case for Envoy's.
func fieldName(field protoreflect.FieldDescriptor) string {
	if field.ParentFile().Package() == api.File_policy_proto.Package() {
		return field.JSONName()
	}
	return field.TextName()
}

func (w *writer) packed(packed *anypb.Any) *yaml.Node {
	content := []*yaml.Node{text("@type"), text(packed.GetTypeUrl())}
	message, err := packed.UnmarshalNew()
	w.check(err)
	if err != nil {
		return collection(yaml.MappingNode, content)
	}
	// The only packed Struct is a policy. Converting it back restores the order of its fields.
	if settings, ok := message.(*structpb.Struct); ok {
		policy := new(api.Policy)
		w.check(convert(settings, policy))
		return collection(yaml.MappingNode, append(content, text("value"), w.message(policy.ProtoReflect())))
	}
	if settings, ok := message.(*wrapperspb.StringValue); ok {
		return collection(yaml.MappingNode, append(content, text("value"), text(settings.GetValue())))
	}
	return collection(yaml.MappingNode, append(content, w.message(message.ProtoReflect()).Content...))
}

// wellKnown writes a duration, a time or a wrapped value.
func (w *writer) wellKnown(message proto.Message) *yaml.Node {
	encoded, err := protojson.Marshal(message)
	w.check(err)
	if quoted := ""; json.Unmarshal(encoded, &quoted) == nil {
		return text(quoted)
	}
	return unquoted(string(encoded))
}

func (w *writer) field(field protoreflect.FieldDescriptor, value protoreflect.Value) *yaml.Node {
	var content []*yaml.Node
	switch {
	case field.IsList():
		for i := range value.List().Len() {
			content = append(content, w.value(field, value.List().Get(i)))
		}
		return collection(yaml.SequenceNode, content)
	case field.IsMap():
		entries := make(map[string]protoreflect.Value)
		for key, entry := range value.Map().Range {
			entries[key.String()] = entry
		}
		for _, key := range slices.Sorted(maps.Keys(entries)) {
			content = append(content, text(key), w.value(field.MapValue(), entries[key]))
		}
		return collection(yaml.MappingNode, content)
	default:
		return w.value(field, value)
	}
}

func (w *writer) value(field protoreflect.FieldDescriptor, value protoreflect.Value) *yaml.Node {
	switch field.Kind() {
	case protoreflect.MessageKind:
		return w.message(value.Message())
	case protoreflect.EnumKind:
		return text(string(field.Enum().Values().ByNumber(value.Enum()).Name()))
	case protoreflect.StringKind:
		return text(value.String())
	case protoreflect.BytesKind:
		return text(base64.StdEncoding.EncodeToString(value.Bytes()))
	default:
		return unquoted(fmt.Sprint(value.Interface()))
	}
}

func unquoted(value string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Value: value}
}

func text(value string) *yaml.Node {
	node := unquoted(value)
	if !unquotedText.MatchString(value) || yamlKeyword.MatchString(value) {
		node.Style = yaml.DoubleQuotedStyle
	}
	return node
}

func collection(kind yaml.Kind, content []*yaml.Node) *yaml.Node {
	node := &yaml.Node{Kind: kind, Content: content}
	length := 0
	for _, child := range content {
		length += len(child.Value)
		if child.Kind != yaml.ScalarNode || length > maxInline {
			return node
		}
	}
	node.Style = yaml.FlowStyle
	return node
}
