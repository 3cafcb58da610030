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

// recordAt records that this entry is where the file has the setting at that location.
func (e entry) recordAt(at *location) *location {
	at.key, at.value = e.key, e.value
	return at
}

// entries lists the mapping at a location, with its merge keys resolved. Its own keys take precedence, and then earlier merges.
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
			inner := unalias(source)
			d.charge(inner, at)
			switch {
			case d.overLimit():
				return
			case inner.Kind != yaml.MappingNode:
				d.keyErrorf(at, source, "<< merges only mappings; give it an alias of one, or a list of such aliases")
			case !visited[inner]:
				visit(inner)
			}
		}
	}
	visit(node)
	return entries
}

// split separates a mapping's own entries from the mappings that it merges, and reports repeated keys.
func (d *decoder) split(mapping *yaml.Node, at *location) (own []entry, merged []*yaml.Node) {
	firstLine := map[string]int{}
	for i := 0; i < len(mapping.Content); i += 2 {
		key, value := mapping.Content[i], mapping.Content[i+1]
		d.charge(unalias(key), at)
		if d.overLimit() {
			break
		}
		name := unalias(key).Value
		switch line, repeated := firstLine[name]; {
		case unalias(key).Kind != yaml.ScalarNode:
			d.keyErrorf(at, key, "a key must be plain text; put it in quotes, and fill in any {{template}} first")
			continue
		case pastedCharacterAdvice(key) != "":
			d.keyErrorf(at, key, "%s", pastedCharacterAdvice(key))
			continue
		case repeated:
			d.keyErrorf(at, key, "%q is repeated from line %d; remove one, or merge the two", name, line)
			at.hasSkippedKey = true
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

// keyErrorf records an error in one key of the mapping at a location.
func (r *report) keyErrorf(at *location, key *yaml.Node, format string, args ...any) {
	if at.isUsable() {
		r.errors.add(positionOf(key), at, fmt.Sprintf(format, args...))
	}
}
