package avro

import (
	"slices"
	"strconv"
	"sync"
)

// A JSONRedaction hides parts of plain JSON, which has no schema.
type JSONRedaction struct {
	edit *edit
}

// NewJSONRedaction compiles rules for plain JSON.
func NewJSONRedaction(rules []Rule) (*JSONRedaction, error) {
	e, err := combine(rules, func(rule Rule, _ merger) (*edit, error) {
		e := &edit{mask: newJSONMask(rule)}
		for _, s := range slices.Backward(rule.Path.steps) {
			e = selecting(s, e)
		}
		return e, nil
	})
	if err != nil {
		return nil, err
	}
	return &JSONRedaction{edit: e}, nil
}

func newJSONMask(rule Rule) *mask {
	m := &mask{hasher: rule.Hasher, json: appendString(nil, []byte(rule.Replace))}
	m.other = m.json
	var constant document
	if constant.parse([]byte(rule.Replace), MaxDepth-MaxPathSteps) {
		m.other = constant.raw(0)
	}
	return m
}

// Apply checks that text is JSON and appends it redacted. Keys are compared by value, and each of several equal keys
// is redacted. The error is an [*Error] that shows no key from the text, or [ErrTooLarge].
func (r *JSONRedaction) Apply(dst, text []byte, limit int) ([]byte, error) {
	s := jsonSplicers.Get().(*jsonSplicer)
	defer s.recycle()
	if !s.parse(text, MaxDepth) {
		s.hideKeys()
		return dst, s.err()
	}
	s.out = dst
	s.copied = 0
	s.maxLen = maxOutputLen(dst, limit)
	fits := s.value(r.edit, 0)
	if !fits || len(s.out)+len(s.text)-s.copied > s.maxLen {
		return dst, ErrTooLarge
	}
	return append(s.out, s.text[s.copied:]...), nil
}

var jsonSplicers = sync.Pool{New: func() any { return new(jsonSplicer) }}

// A jsonSplicer copies a document and changes some values. Its methods return false when the output is too large.
type jsonSplicer struct {
	document
	out    []byte
	copied int // The text before this position has been copied or skipped.
	maxLen int
	buffer []byte
}

func (s *jsonSplicer) recycle() {
	s.out = nil
	s.release()
	jsonSplicers.Put(s)
}

func (s *jsonSplicer) value(e *edit, i int) bool {
	ok := true
	switch t := s.tokens[i]; {
	case e == nil || t.kind == tokenNull:
	case e.mask != nil:
		s.out = append(s.out, s.text[s.copied:t.start]...)
		s.copied = int(t.end)
		s.appendMask(e.mask, i)
		return len(s.out) <= s.maxLen
	case t.kind == tokenArray:
		for item := i + 1; ok && item < int(t.next); item = s.after(item) {
			ok = s.value(e.each, item)
		}
	case t.kind == tokenObject:
		for key := i + 1; ok && key < int(t.next); key = s.after(key + 1) {
			ok = s.value(e.entry(s.unquote(key, &s.buffer)), key+1)
		}
	}
	return ok
}

func (s *jsonSplicer) appendMask(m *mask, i int) {
	switch {
	case m.hasher != nil:
		s.out = append(m.hasher.Append(append(s.out, '"'), s.hashed(i)), '"')
	case s.tokens[i].kind == tokenString:
		s.out = append(s.out, m.json...)
	default:
		s.out = append(s.out, m.other...)
	}
}

// hashed returns the text to hash for token i: a string's value, a long's digits however it is written, or else the raw JSON.
func (s *jsonSplicer) hashed(i int) []byte {
	switch t := s.tokens[i]; t.kind {
	case tokenString:
		return s.unquote(i, &s.buffer)
	case tokenNumber:
		if v, reason := parseLong(s.raw(i), t.plain, &s.buffer); reason == "" {
			s.buffer = strconv.AppendInt(s.buffer[:0], v, 10)
			return s.buffer
		}
	}
	return s.raw(i)
}
