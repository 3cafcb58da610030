package avro

// Validate checks that payload is exactly one valid value of the schema. It returns nil or an [*Error].
func (p *Plan) Validate(payload []byte) error {
	r := reader{in: payload}
	return r.finish(r.skip(p.root, 0, 0))
}

// skip validates the value at pos, which has depth records and collections around it.
func (r *reader) skip(n *node, pos, depth int) int {
	switch n.kind {
	case kindNull:
	case kindBoolean:
		_, pos = r.boolean(pos)
	case kindInt, kindLong, kindEnum, kindDate, kindTime, kindTimestamp, kindLocalTimestamp:
		_, pos = r.integer(n, pos)
	case kindFloat:
		_, pos = r.take(4, pos)
	case kindDouble:
		_, pos = r.take(8, pos)
	case kindString:
		_, pos = r.text(pos)
	case kindBytes, kindDecimal, kindUUID:
		_, pos = r.binary(n, pos)
	case kindRecord:
		return r.skipRecord(n, pos, depth+1)
	case kindArray, kindMap:
		return r.skipCollection(n, pos, depth+1)
	case kindUnion:
		var branch int
		branch, pos = r.branch(n, pos)
		if pos >= 0 {
			return r.skip(n.branches[branch], pos, depth)
		}
	}
	return pos
}

func (r *reader) skipRecord(n *node, pos, depth int) int {
	if depth+n.height > MaxDepth {
		return r.fail(reasonDepth)
	}
	for _, f := range n.stored {
		if f.node.kind == kindString { // Saves a call for the most common type.
			_, pos = r.text(pos)
		} else {
			pos = r.skip(f.node, pos, depth)
		}
		if pos < 0 {
			return r.inField(f.name)
		}
	}
	return pos
}

func (r *reader) skipCollection(n *node, pos, depth int) int {
	if depth > MaxDepth {
		return r.fail(reasonDepth)
	}
	var b block
	for index := 0; ; index += b.count {
		b, pos = r.nextBlock(n, b, pos)
		if b.count == 0 {
			return pos
		}
		if n.kind == kindMap {
			pos = r.skipEntries(n.elem, b.count, pos, depth)
		} else {
			pos = r.skipItems(n.elem, index, b.count, pos, depth)
		}
		if pos < 0 {
			return failed
		}
	}
}

func (r *reader) skipItems(item *node, first, count, pos, depth int) int {
	if item.empty {
		count = 1 // They are all the same.
	}
	for i := range count {
		pos = r.skip(item, pos, depth)
		if pos < 0 {
			return r.inItem(first + i)
		}
	}
	return pos
}

func (r *reader) skipEntries(value *node, count, pos, depth int) int {
	for range count {
		var key []byte
		key, pos = r.text(pos)
		if pos < 0 {
			return failed
		}
		pos = r.skip(value, pos, depth)
		if pos < 0 {
			return r.inKey(key)
		}
	}
	return pos
}
