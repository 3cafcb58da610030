package config

import (
	"fmt"

	"go.yaml.in/yaml/v3"
)

// entry is one key of a YAML mapping, with its value.
type entry struct {
	name       string
	key, value *yaml.Node
}

// settle records that the entry is where the file has the setting at that place.
func (e entry) settle(at *location) *location {
	at.key, at.value = e.key, e.value
	return at
}

// entries lists the mapping at a place with its merge keys resolved: its own keys win, then those merged first.
func (d *decoder) entries(at *location, form string) []entry {
	node := d.expect(at, yaml.MappingNode, form)
	if node == nil {
		return nil
	}
	var entries []entry
	taken := map[string]bool{}
	visited := map[*yaml.Node]bool{}
	var visit func(mapping *yaml.Node)
	visit = func(mapping *yaml.Node) {
		visited[mapping] = true
		own, merged := d.split(mapping, at)
		for _, entry := range own {
			if !taken[entry.name] {
				taken[entry.name] = true
				entries = append(entries, entry)
			}
		}
		for _, source := range merged {
			switch inner := unalias(source); {
			case !d.spend(inner, at):
				return
			case inner.Kind != yaml.MappingNode:
				d.refuseKey(at, source, "<< merges only mappings; give it an alias of one, or a list of such aliases")
			case !visited[inner]:
				visit(inner)
			}
		}
	}
	visit(node)
	return entries
}

// split parts a mapping's own entries from what it merges, and refuses repeated keys.
func (d *decoder) split(mapping *yaml.Node, at *location) (own []entry, merged []*yaml.Node) {
	firstLine := map[string]int{}
	for i := 0; i < len(mapping.Content) && d.spend(unalias(mapping.Content[i]), at); i += 2 {
		key, value := mapping.Content[i], mapping.Content[i+1]
		name := unalias(key).Value
		switch line, repeated := firstLine[name]; {
		case unalias(key).Kind != yaml.ScalarNode:
			d.refuseKey(at, key, "a key must be plain text; put it in quotes, and fill in any {{template}} first")
			continue
		case lookalikeIn(key) != "":
			d.refuseKey(at, key, "%s", lookalikeIn(key))
			continue
		case repeated:
			d.refuseKey(at, key, "%q is repeated from line %d; remove one, or merge the two", name, line)
			at.unread = true
			continue
		case key.ShortTag() != "!!merge":
			own = append(own, entry{name, key, value})
		case value.Kind == yaml.SequenceNode:
			merged = value.Content
		default:
			merged = []*yaml.Node{value}
		}
		firstLine[name] = key.Line
	}
	return own, merged
}

// refuseKey records a mistake in one key of the mapping at a place.
func (r *report) refuseKey(at *location, key *yaml.Node, format string, args ...any) {
	if at.usable() {
		r.mistakes.add(positionOf(key), at, fmt.Sprintf(format, args...))
	}
}
