package config

import (
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	"google.golang.org/protobuf/reflect/protoreflect"
)

type position struct{ line, column int }

func positionOf(node *yaml.Node) position {
	return position{node.Line, node.Column}
}

// location records where one setting is in the file. Locations form a tree with the same shape as the configuration.
type location struct {
	parent   *location
	step     string // the field's JSON name, the map key or the list index
	children []*location
	byStep   map[string]*location // only where there are many children

	key, value    *yaml.Node                     // nil if the file does not have the setting
	message       protoreflect.MessageDescriptor // set where the value was read as a message
	discarded     bool                           // the value has an error that makes it, and everything under it, unusable
	hasSkippedKey bool                           // the mapping has a repeated or misplaced key, whose value was not read
}

// field returns the location that the steps lead to, whether or not the file has that setting.
func (loc *location) field(steps ...string) *location {
	for _, step := range steps {
		loc = loc.child(step)
	}
	return loc
}

// maxUnindexedChildren is how many children are searched linearly. A map in every location would cost a tenth of a large file's
// load time.
const maxUnindexedChildren = 12

func (loc *location) child(step string) *location {
	for _, child := range loc.children[:min(len(loc.children), maxUnindexedChildren)] {
		if child.step == step {
			return child
		}
	}
	if child := loc.byStep[step]; child != nil {
		return child
	}
	child := &location{parent: loc, step: step}
	loc.children = append(loc.children, child)
	if len(loc.children) > maxUnindexedChildren {
		if loc.byStep == nil {
			loc.byStep = map[string]*location{}
		}
		loc.byStep[step] = child
	}
	return child
}

func (loc *location) index(i int) *location {
	return loc.field(strconv.Itoa(i))
}

func (loc *location) isSet() bool {
	return loc.value != nil
}

// isUsable reports whether neither this value nor one that contains it has been discarded.
func (loc *location) isUsable() bool {
	return loc == nil || !loc.discarded && loc.parent.isUsable()
}

// position is where an error points: at a scalar value, at the key of a block, or at the block that lacks a setting.
func (loc *location) position() position {
	switch {
	case loc.isSet() && (loc.key == nil || loc.value.Kind == yaml.ScalarNode && loc.value.Value != ""):
		return positionOf(loc.value)
	case loc.key != nil:
		return positionOf(loc.key)
	case loc.parent != nil:
		return loc.parent.position()
	default:
		return position{1, 1}
	}
}

var simpleStep = regexp.MustCompile(`^[\w-]+$`)

// settingPath formats the path, as in subscriptions.acme.credentials[0].password.
func (loc *location) settingPath() string {
	if loc.parent == nil {
		return ""
	}
	outer, step := loc.parent.settingPath(), loc.step
	if loc.isSet() && loc.key == nil {
		return outer + "[" + step + "]"
	}
	if !simpleStep.MatchString(step) {
		step = strconv.Quote(step)
	}
	return strings.TrimPrefix(outer+"."+step, ".")
}
