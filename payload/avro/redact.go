package avro

// A Redaction hides parts of the values of one schema.
type Redaction struct {
	root *node
	edit *edit
}

// Redaction compiles rules for values that were written with p. The paths are those of reference, the version of the
// schema that the rules were written for, which may be p. It is an error if a path matches nothing in reference, if a
// hash or a constant does not fit what a path selects, or if p may hold a path's data somewhere else.
func (p *Plan) Redaction(rules []Rule, reference *Plan) (*Redaction, error) {
	e, err := combine(rules, func(rule Rule, m merger) (*edit, error) { return resolve(rule, reference, p, m) })
	if err != nil {
		return nil, err
	}
	return &Redaction{root: p.root, edit: e}, nil
}

// JSON appends payload as [Plan.ToJSON] does, redacted. An [*Error] shows no key from the payload.
func (r *Redaction) JSON(dst, payload []byte, limit int) ([]byte, error) {
	return decode(dst, payload, r.root, r.edit, limit)
}

// Avro checks payload as [Plan.ToJSON] does, and appends it redacted under the same schema.
// The error is an [*Error] that shows no key from the payload, or [ErrTooLarge].
func (r *Redaction) Avro(dst, payload []byte, limit int) ([]byte, error) {
	s := splicer{reader: reader{in: payload, lenient: true}, maxLen: maxOutputLen(dst, limit)}
	out, pos := s.value(dst, r.root, r.edit, 0, 0)
	s.discarded = len(out) - len(dst)
	s.hideKeys()
	if err := s.finish(pos); err != nil {
		return dst, err
	}
	if len(out)+len(payload)-s.copied > s.maxLen {
		return dst, ErrTooLarge
	}
	return s.copyAndSkip(out, pos, pos), nil
}

// A splicer copies Avro and changes some spans of it. Its methods return the output, and the next position or failed.
type splicer struct {
	reader
	copied int // The input before this position has been copied or skipped.
	maxLen int
}

// copyAndSkip copies the input up to start, and skips it from there to end.
func (s *splicer) copyAndSkip(out []byte, start, end int) []byte {
	out = append(out, s.in[s.copied:start]...)
	s.copied = end
	return out
}

func (s *splicer) value(out []byte, n *node, e *edit, start, depth int) ([]byte, int) {
	pos := start
	if e == nil || n.empty {
		return out, s.skip(n, pos, depth)
	}
	if n.kind == kindUnion {
		var branch int
		branch, pos = s.branch(n, pos)
		if pos < 0 {
			return out, failed
		}
		n, e = n.branches[branch], e.parts[branch]
	}
	switch {
	case e == nil:
		return out, s.skip(n, pos, depth)
	case e.mask != nil:
		return s.masked(out, n, e.mask, start, pos, depth)
	case n.kind == kindRecord:
		return s.record(out, n, e, pos, depth+1)
	}
	return s.collection(out, n, e, pos, depth+1)
}

// masked replaces the value at pos. In a union, the branch index is between start and pos.
func (s *splicer) masked(out []byte, n *node, m *mask, start, pos, depth int) ([]byte, int) {
	var end int
	if m.hasher == nil {
		end = s.skip(n, pos, depth)
		if end < 0 {
			return out, failed
		}
		out = append(s.copyAndSkip(out, start, end), m.avro...)
	} else {
		var sum digest
		out, sum, end = s.hash(out, n, m.hasher, pos)
		if end < 0 {
			return out, failed
		}
		out = appendHash(s.copyAndSkip(out, pos, end), n, sum)
	}
	if len(out) > s.maxLen {
		return out, s.fail(reasonTooLarge)
	}
	return out, end
}

func (s *splicer) record(out []byte, n *node, e *edit, pos, depth int) ([]byte, int) {
	if depth+n.height > MaxDepth {
		return out, s.fail(reasonDepth)
	}
	for _, f := range n.stored {
		out, pos = s.value(out, f.node, e.parts[f.position], pos, depth)
		if pos < 0 {
			return out, s.inField(f.name)
		}
	}
	return out, pos
}

// collection needs no check of its depth, since no path is as long as MaxDepth.
func (s *splicer) collection(out []byte, n *node, e *edit, pos, depth int) ([]byte, int) {
	if n.kind == kindArray && n.elem.empty {
		return out, s.skipCollection(n, pos, depth)
	}
	var b block
	for index := 0; ; {
		header := pos
		b, pos = s.nextBlock(n, b, pos)
		if b.count == 0 {
			return out, pos
		}
		if b.end != 0 {
			// The block's size in bytes is about to change. It is optional, so it is omitted.
			out = appendCount(s.copyAndSkip(out, header, pos), b.count)
		}
		for end := index + b.count; index < end; index++ {
			if n.kind == kindMap {
				out, pos = s.entry(out, n.elem, e, pos, depth)
				if pos < 0 {
					return out, failed
				}
			} else {
				out, pos = s.value(out, n.elem, e.each, pos, depth)
				if pos < 0 {
					return out, s.inItem(index)
				}
			}
		}
	}
}

func (s *splicer) entry(out []byte, value *node, e *edit, pos, depth int) ([]byte, int) {
	key, pos := s.text(pos)
	if pos < 0 {
		return out, failed
	}
	out, pos = s.value(out, value, e.entry(key), pos, depth)
	if pos < 0 {
		return out, s.inKey(key)
	}
	return out, pos
}
