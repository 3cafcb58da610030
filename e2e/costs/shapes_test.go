//go:build e2e

package costs

import (
	"fmt"
	"reflect"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// A change is a way to make one field of a request expensive.
type change string

const (
	unchanged change = "plain"
	wide      change = "a wide topic"
	repeated  change = "repeated entries"
	distinct  change = "distinct entries"
	absent    change = "null"
	longest   change = "longest"
	highest   change = "highest"
	lowest    change = "lowest"
	mostTags  change = "most tags"
)

// A shape is a valid request with one change.
type shape struct {
	change change
	// path names the field, as in ".Topics.Partitions".
	path string
	// size is the number of entries, bytes or tags.
	size int
}

func (s shape) String() string {
	switch {
	case s.path == "":
		return string(s.change)
	case s.size == 0:
		return fmt.Sprintf("%s: %s", s.path[1:], s.change)
	default:
		return fmt.Sprintf("%s: %s, %d", s.path[1:], s.change, s.size)
	}
}

// The sizes that the search starts from are just under what a gateway reads at all.
const (
	maxEntries    = 65_000
	maxBytes      = 2_000_000
	longestString = 32_767
)

// shapesOf finds every field by reflection, so one that Kafka adds is covered at once.
func shapesOf(key kmsg.Key) []shape {
	return append([]shape{{change: unchanged}, {change: wide}}, shapesAt("", reflect.TypeOf(key.Request()))...)
}

func shapesAt(path string, of reflect.Type) (shapes []shape) {
	switch {
	case path == ".Version" || of.Kind() == reflect.Bool || of.Kind() == reflect.Array:
		return nil
	case of == reflect.TypeFor[kmsg.Tags]():
		return []shape{{mostTags, path, maxBytes / 4}}
	case of == reflect.TypeFor[[]byte]():
		return []shape{{longest, path, maxBytes / 2}}
	case of.Kind() == reflect.String:
		return []shape{{longest, path, longestString}}
	case of.Kind() == reflect.Pointer:
		return shapesAt(path, of.Elem())
	case of.Kind() == reflect.Slice:
		return append([]shape{{repeated, path, maxEntries}, {distinct, path, maxEntries}, {absent, path, 0}}, shapesAt(path+entry, of.Elem())...)
	case of.Kind() == reflect.Struct:
		for field := range of.Fields() {
			shapes = append(shapes, shapesAt(strings.TrimSuffix(path, entry)+"."+field.Name, field.Type)...)
		}
		return shapes
	default:
		return []shape{{highest, path, 0}, {lowest, path, 0}}
	}
}

// entry ends the path of a list's entries that are no structures.
const entry = "[]"
