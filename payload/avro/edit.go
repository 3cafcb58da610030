package avro

import (
	"errors"
	"fmt"
	"unicode/utf8"
)

// A Rule hides what its path selects: by a hash if Hasher is set, and otherwise by the constant Replace.
// Where rules overlap the shorter path wins, and then the earlier rule.
type Rule struct {
	Path    Path
	Replace string
	Hasher  *Hasher
}

// An edit is what rules do to one value and the values inside it. A nil edit leaves them alone.
type edit struct {
	mask  *mask            // The replacement for the whole value.
	parts []*edit          // For a record's fields or a union's branches.
	named map[string]*edit // For the entries with these keys.
	each  *edit            // For items, and for the other entries.
}

// A mask is a hash or a constant.
type mask struct {
	hasher *Hasher
	json   []byte
	avro   []byte // In a union it begins with the branch, which may differ from the value's.
	other  []byte // Without a schema, the JSON for values that are not strings.
}

func (e *edit) part(i int) *edit {
	if e == nil {
		return nil
	}
	return e.parts[i]
}

func (e *edit) item() *edit {
	if e == nil {
		return nil
	}
	return e.each
}

func (e *edit) entry(key []byte) *edit {
	if e == nil {
		return nil
	}
	if named, ok := e.named[string(key)]; ok {
		return named
	}
	return e.each
}

// selecting returns the edit of a collection that applies inner to what s selects.
func selecting(s step, inner *edit) *edit {
	switch {
	case inner == nil:
		return nil
	case s.all:
		return &edit{each: inner}
	}
	return &edit{named: map[string]*edit{s.name: inner}}
}

// combine returns the edit that applies all the rules, given a function that makes the edit for one.
func combine(rules []Rule, editFor func(Rule, merger) (*edit, error)) (*edit, error) {
	var all *edit
	m := merger{}
	for _, rule := range rules {
		if rule.Hasher == nil && !utf8.ValidString(rule.Replace) {
			return nil, fmt.Errorf("path %s: the constant is not UTF-8", rule.Path)
		}
		e, err := editFor(rule, m)
		if err != nil {
			return nil, fmt.Errorf("path %s: %w", rule.Path, err)
		}
		all = m.merge(all, e)
		if m.exhausted() {
			return nil, errors.New("the paths overlap in too many ways")
		}
	}
	return all, nil
}

// A merger merges edits of the same value. It caches its results, because edits share their parts.
type merger map[[2]*edit]*edit

// exhausted reports that the cache is full, so the results are incomplete. Wildcards at different steps can multiply their
// number.
func (m merger) exhausted() bool { return len(m) > 1<<16 }

func (m merger) merge(a, b *edit) *edit {
	switch {
	case b == nil || a == b || a != nil && a.mask != nil:
		return a
	case a == nil || b.mask != nil:
		return b
	}
	if merged, ok := m[[2]*edit{a, b}]; ok || m.exhausted() {
		return merged
	}
	merged := &edit{each: m.merge(a.each, b.each), named: map[string]*edit{}}
	for i := range a.parts {
		merged.parts = append(merged.parts, m.merge(a.parts[i], b.parts[i]))
	}
	for _, named := range []map[string]*edit{a.named, b.named} {
		for key := range named {
			merged.named[key] = m.merge(a.entry([]byte(key)), b.entry([]byte(key)))
		}
	}
	m[[2]*edit{a, b}] = merged
	return merged
}
