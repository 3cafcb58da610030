package config

import (
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"go.yaml.in/yaml/v3"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/headgate/headgate/api"
)

const (
	// maxValues limits the size of a file with its aliases expanded.
	maxValues = 2_000_000
	// bytesPerValue makes long text count as several values.
	bytesPerValue = 64

	secretForm = "write {file: PATH} or {env: NAME}"
)

var standardTags = []string{"!!map", "!!seq", "!!str", "!!int", "!!float", "!!bool", "!!null", "!!timestamp"}

// decoder fills messages from YAML and records each setting's location. After an error it leaves the value empty, discards its
// location and continues, so that the rest can still be validated. Its error messages never repeat a value.
type decoder struct {
	*report
	folder string // the base of relative paths
	values int
	// resolveSecret, if set, decodes each reference to a secret instead of the {file} and {env} forms.
	resolveSecret func(at *location, into *api.Secret)
}

// charge counts a node against maxValues. Past the limit it reports an error and discards the whole file.
func (d *decoder) charge(node *yaml.Node, at *location) {
	d.values += 1 + len(node.Value)/bytesPerValue
	if !d.overLimit() {
		return
	}
	d.errorf(at, "with its aliases expanded, the file holds more than %d values; use fewer or shorter ones", maxValues)
	for at.parent != nil {
		at = at.parent
	}
	at.discarded = true
}

func (d *decoder) overLimit() bool { return d.values > maxValues }

// expect returns the node at a location if it is of that kind. Otherwise it discards the location, with form as the advice.
func (d *decoder) expect(at *location, kind yaml.Kind, form string) *yaml.Node {
	node := unalias(at.value)
	d.charge(node, at)
	switch {
	case d.overLimit():
	case !slices.Contains(standardTags, node.ShortTag()):
		d.discard(at, "YAML tags are not supported; %s, with quotes around text that starts with !", form)
	case isNull(node):
		d.discard(at, "has no value; %s, or remove it", form)
	case node.Kind != kind:
		found := map[yaml.Kind]string{yaml.ScalarNode: "a single value", yaml.SequenceNode: "a list", yaml.MappingNode: "a mapping"}
		d.discard(at, "cannot be %s; %s", found[node.Kind], form)
	case pastedCharacterAdvice(node) != "":
		d.discard(at, "%s", pastedCharacterAdvice(node))
	default:
		return node
	}
	return nil
}

func unalias(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

func (d *decoder) message(at *location, message protoreflect.Message) {
	switch typed := message.Interface().(type) {
	case *timestamppb.Timestamp:
		d.timestamp(at, typed)
	case *api.Secret:
		d.secret(at, typed)
	case *api.ProduceControls, *api.ConsumeControls:
		d.fields(at, message, "write "+at.step+": {} to allow it")
	case *api.Audit:
		d.fields(at, message, "write audit: {file: PATH}")
		d.makeAbsolute(typed.File)
	case *api.Admin:
		d.fields(at, message, "write admin: {} for its default address")
		d.makeAbsolute(typed.Socket)
	default:
		d.fields(at, message, "give it settings such as "+joinWithOr(fieldNames(message.Descriptor().Fields())))
	}
}

func (d *decoder) timestamp(at *location, into *timestamppb.Timestamp) {
	const form = `write a time with its zone, as in "2030-01-01T00:00:00Z"`
	node := d.expect(at, yaml.ScalarNode, form)
	if node == nil {
		return
	}
	moment, err := time.Parse(time.RFC3339, node.Value)
	// Programs write year 1 for an unset time, so it might be meant as "never".
	if err != nil || moment.Unix() < 0 || !timestamppb.New(moment).IsValid() {
		d.discard(at, "is not a full date and time from 1970 on; %s", form)
		return
	}
	proto.Merge(into, timestamppb.New(moment))
}

func (d *decoder) secret(at *location, into *api.Secret) {
	if d.resolveSecret != nil {
		d.resolveSecret(at, into)
		return
	}
	if node := unalias(at.value); node.Kind == yaml.ScalarNode && !isNull(node) {
		d.discard(at, "a secret, key or certificate must not be written in this file; %s", secretForm)
		return
	}
	d.fields(at, into.ProtoReflect(), secretForm)
	if source, ok := into.GetSource().(*api.Secret_File); ok {
		d.makeAbsolute(&source.File)
	}
}

// makeAbsolute resolves a relative path from the configuration file's folder.
func (d *decoder) makeAbsolute(path *string) {
	if path != nil && *path != "" && !filepath.IsAbs(*path) {
		*path = filepath.Join(d.folder, *path)
	}
}

func (d *decoder) fields(at *location, message protoreflect.Message, form string) {
	at.message = message.Descriptor()
	entries := d.entries(at, form)
	for _, entry := range entries {
		field := at.message.Fields().ByJSONName(entry.name)
		if field == nil {
			field = d.unknownKey(at, entry, entries)
			if field == nil {
				continue
			}
		}
		inner := entry.recordAt(at.field(field.JSONName()))
		if oneof := field.ContainingOneof(); oneof != nil && message.WhichOneof(oneof) != nil {
			d.discard(inner, "cannot be combined with %s; keep one of them", message.WhichOneof(oneof).JSONName())
			continue
		}
		switch {
		case field.IsMap():
			d.mapEntries(inner, field.MapValue(), message.Mutable(field).Map())
		case field.IsList():
			d.list(inner, field, message.Mutable(field).List())
		default:
			message.Set(field, d.value(inner, field, message.NewField(field)))
		}
	}
}

func (d *decoder) mapEntries(at *location, field protoreflect.FieldDescriptor, into protoreflect.Map) {
	for _, entry := range d.entries(at, "put each entry under its name, with no dash (or write {} for none)") {
		value := d.value(entry.recordAt(at.field(entry.name)), field, into.NewValue())
		into.Set(protoreflect.ValueOfString(entry.name).MapKey(), value)
	}
}

func (d *decoder) list(at *location, field protoreflect.FieldDescriptor, into protoreflect.List) {
	node := d.expect(at, yaml.SequenceNode, "write a list, in [brackets] or with a dash before each entry")
	if node == nil {
		return
	}
	for i, item := range node.Content {
		if !at.isUsable() {
			return
		}
		at.index(i).value = item
		into.Append(d.value(at.index(i), field, into.NewElement()))
	}
}

// value decodes one value of a field's type. After an error it returns empty unchanged.
func (d *decoder) value(at *location, field protoreflect.FieldDescriptor, empty protoreflect.Value) protoreflect.Value {
	if field.Message() != nil {
		d.message(at, empty.Message())
		return empty
	}
	scalar := scalars[field.Kind()]
	node := d.expect(at, yaml.ScalarNode, scalar.form)
	if node == nil {
		return empty
	}
	value, ok := scalar.parse(node.Value)
	if !ok {
		d.discard(at, "has a value of the wrong type; %s", scalar.form)
		return empty
	}
	return protoreflect.ValueOf(value)
}

// scalars parse the text as it is written. YAML's own typing would turn 007 into a number, and 010 into eight.
var scalars = map[protoreflect.Kind]struct {
	form  string
	parse func(text string) (any, bool)
}{
	protoreflect.StringKind: {"write text, in quotes if it holds { } [ ] or a colon and a space", func(text string) (any, bool) {
		return text, true
	}},
	protoreflect.BoolKind: {"write true or false", func(text string) (any, bool) {
		value, err := strconv.ParseBool(text)
		return value, err == nil
	}},
	protoreflect.Int64Kind: {"write a whole number in digits, with no unit", func(text string) (any, bool) {
		value, err := strconv.ParseInt(text, 10, 64)
		return value, err == nil
	}},
	protoreflect.Uint32Kind: {"write a whole number from 0 to " + strconv.Itoa(math.MaxUint32), func(text string) (any, bool) {
		value, err := strconv.ParseUint(text, 10, 32)
		return uint32(value), err == nil
	}},
}
