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

// location ties one setting to where the file has it. Places form a tree of the same shape as the configuration.
type location struct {
	parent   *location
	step     string // the field's JSON name, the map key or the list index
	children []*location
	byStep   map[string]*location // only where there are many children

	key, value *yaml.Node                     // nil where the file has none
	message    protoreflect.MessageDescriptor // set where the value was read as a message
	discarded  bool
	unread     bool // the mapping has a key twice, or one that belongs elsewhere, whose value was not read
}

// at returns the place that the steps lead to, whether or not the file has it.
func (p *location) at(steps ...string) *location {
	for _, step := range steps {
		p = p.child(step)
	}
	return p
}

// fewChildren are searched one by one. A map for every place would take a tenth of a large file's load.
const fewChildren = 12

func (p *location) child(step string) *location {
	for _, child := range p.children[:min(len(p.children), fewChildren)] {
		if child.step == step {
			return child
		}
	}
	if child := p.byStep[step]; child != nil {
		return child
	}
	child := &location{parent: p, step: step}
	p.children = append(p.children, child)
	if len(p.children) > fewChildren {
		if p.byStep == nil {
			p.byStep = map[string]*location{}
		}
		p.byStep[step] = child
	}
	return child
}

func (p *location) index(i int) *location {
	return p.at(strconv.Itoa(i))
}

func (p *location) written() bool {
	return p.value != nil
}

func (p *location) usable() bool {
	return p == nil || !p.discarded && p.parent.usable()
}

// position is where to look: at a single value, at the key of a block, or at what should hold a missing setting.
func (p *location) position() position {
	switch {
	case p.written() && (p.key == nil || p.value.Kind == yaml.ScalarNode && p.value.Value != ""):
		return positionOf(p.value)
	case p.key != nil:
		return positionOf(p.key)
	case p.parent != nil:
		return p.parent.position()
	default:
		return position{1, 1}
	}
}

var simpleStep = regexp.MustCompile(`^[\w-]+$`)

// setting spells the path as in subscriptions.acme.credentials[0].password.
func (p *location) setting() string {
	if p.parent == nil {
		return ""
	}
	outer, step := p.parent.setting(), p.step
	if p.written() && p.key == nil {
		return outer + "[" + step + "]"
	}
	if !simpleStep.MatchString(step) {
		step = strconv.Quote(step)
	}
	return strings.TrimPrefix(outer+"."+step, ".")
}
