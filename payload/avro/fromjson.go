package avro

import (
	"slices"
	"sync"
)

const (
	reasonUnknown    = "the schema has no such field"
	reasonMissing    = "missing, and the schema has no default"
	reasonBadDefault = "missing, and the schema's default is not valid here"
	reasonDuplicate  = "the key appears twice"
	reasonWork       = "fitting the value to the schema takes too much work"
)

// FromJSON appends the Avro encoding of a JSON text. It refuses fields that the schema lacks if drop is nil. Otherwise it
// leaves them out, and on success calls drop with the key of each, as it is written.
// The error is an [*Error], or [ErrTooLarge] if it would append more than limit bytes.
func (p *Plan) FromJSON(dst, text []byte, drop func(key []byte), limit int) ([]byte, error) {
	e := encoders.Get().(*encoder)
	defer e.recycle()
	fits := e.encode(dst, text, p.root, drop == nil, limit, MaxDepth)
	if !fits {
		e.discarded = max(len(e.out)-len(dst), e.work) // The branches that a union has given up count as work.
		return dst, e.err()
	}
	for _, key := range e.unknown[:e.dropped] {
		drop(e.quoted(int(key)))
	}
	return e.out, nil
}

var encoders = sync.Pool{New: func() any { return new(encoder) }}

// An encoder writes a document as Avro. Its methods take a token, and return false after noting a fault.
type encoder struct {
	document
	progress
	start, ceiling int
	strict         bool
	// The text is a schema's default. There a logical type is written as the type that carries it, and a union
	// takes the first branch that fits, with no wrapper.
	isDefault bool
	work      int
	search

	slots   []uint32 // A stack: for each field of the records that are out of order, the token of its value.
	unknown []uint32 // The keys of the fields that are dropped. Any past that count were of a branch given up.
	keys    keySet
	space   []byte // An unescaped string.
	scratch []byte // A number's digits, or a string's bytes.
}

// progress is what is undone when a union's branch is given up.
type progress struct {
	out        []byte
	emptyItems int64
	loss
}

func (e *encoder) encode(dst, text []byte, root *node, strict bool, limit, maxDepth int) bool {
	e.progress = progress{out: dst}
	e.start, e.ceiling, e.strict, e.work, e.slots = len(dst), ceiling(dst, limit), strict, 0, e.slots[:0]
	return e.parse(text, maxDepth) && e.value(root, 0, MaxDepth-maxDepth)
}

func (e *encoder) recycle() {
	e.out = nil
	e.release()
	if e.tokens == nil {
		e.unknown = nil // It may be as outsize as they were.
	}
	e.forget()
	encoders.Put(e)
}

func (e *encoder) refuse(reason string) bool {
	e.fail(reason)
	return false
}

func (e *encoder) refuseKey(key int, reason string) bool {
	e.fail(reason)
	e.inKey(e.quoted(key))
	return false
}

func (e *encoder) refuseField(f *field, reason string) bool {
	e.fail(reason)
	e.inField(f.name)
	return false
}

// spend counts steps, and refuses a value that has taken more than its share.
func (e *encoder) spend(steps int) bool {
	const allowance = 1 << 14 // For a short text and a wide schema.
	e.work += steps
	return e.work <= allowance+MaxWorkPerByte*(len(e.text)+len(e.out)-e.start) || e.refuse(reasonWork)
}

func (e *encoder) value(n *node, i, depth int) bool {
	t := &e.tokens[i]
	var ok bool
	switch {
	case n.kind == kindUnion:
		return e.union(n, i, depth)
	case t.kind < tokenArray:
		e.work += int(t.end - t.start)
		ok = e.scalar(n, i)
	case t.kind == tokenObject && n.kind == kindRecord:
		ok = e.record(n, i, depth+1)
	case t.kind == tokenObject && n.kind == kindMap:
		ok = e.entries(n, i, depth+1)
	case t.kind == tokenArray && n.kind == kindArray:
		ok = e.items(n, i, depth+1)
	default:
		return e.refuse(n.misfit)
	}
	return ok && (len(e.out) <= e.ceiling || e.refuse(reasonTooLarge))
}

// record encodes fields as they come for as long as they are in the schema's order.
func (e *encoder) record(n *node, i, depth int) bool {
	if !e.spend(1 + len(n.fields)) {
		return false
	}
	key, end := i+1, e.after(i)
	for k := range n.fields {
		f := &n.fields[k]
		if key == end || string(e.quoted(key)) != f.name {
			return e.unordered(n, k, key, end, depth)
		}
		if !e.value(f.node, key+1, depth) {
			e.inField(f.name)
			return false
		}
		key = e.after(key + 1)
	}
	return key == end || e.unordered(n, len(n.fields), key, end, depth)
}

// unordered encodes a record's fields from the position done, out of the members between the tokens key and end.
func (e *encoder) unordered(n *node, done, key, end, depth int) bool {
	base := len(e.slots)
	e.slots = slices.Grow(e.slots, len(n.fields))[:base+len(n.fields)]
	clear(e.slots[base:])
	ok := e.assign(n, e.slots[base:], done, key, end)
	for k := done; ok && k < len(n.fields); k++ {
		f := &n.fields[k]
		if given := int(e.slots[base+k]); given == 0 {
			ok = e.fill(f, depth)
		} else {
			ok = e.value(f.node, given, depth)
			if !ok {
				e.inField(f.name)
			}
		}
	}
	e.slots = e.slots[:base]
	return ok
}

// assign finds the field of each member.
func (e *encoder) assign(n *node, slots []uint32, done, first, end int) bool {
	unknown, members := 0, 0
	for key, k := first, done; key < end; key, members = e.after(key+1), members+1 {
		name := e.unquote(key, &e.space)
		e.work += 1 + len(name)
		// The field after the last one is the likeliest, and cheaper to try than the index.
		known := true
		k++
		if k >= len(n.fields) || string(name) != n.fields[k].name {
			k, known = n.index[string(name)]
		}
		switch {
		case !known && e.strict:
			return e.refuseKey(key, reasonUnknown)
		case !known:
			e.unknown = append(e.unknown[:e.dropped], uint32(key))
			e.dropped++
			unknown++
		case k < done || slots[k] != 0:
			return e.refuseField(&n.fields[k], reasonDuplicate)
		default:
			slots[k] = uint32(key + 1)
		}
	}
	return unknown < 2 || e.distinct(first, end, members)
}

// fill stores a field that was left out.
func (e *encoder) fill(f *field, depth int) bool {
	if f.missing != "" {
		return e.refuseField(f, f.missing)
	}
	// A default may break its logical type, or take the value past a limit.
	r := reader{in: f.fill, emptyItems: e.emptyItems}
	if r.skip(f.node, 0, depth) < 0 {
		return e.refuseField(f, reasonBadDefault)
	}
	e.out, e.emptyItems = append(e.out, f.fill...), r.emptyItems
	e.adapted++
	return len(e.out) <= e.ceiling || e.refuse(reasonTooLarge)
}

func (e *encoder) items(n *node, i, depth int) bool {
	end, count := e.after(i), 0
	for item := i + 1; item < end; item = e.after(item) {
		count++
	}
	e.work += 1 + count
	if n.elem.empty {
		e.emptyItems += int64(count)
		if e.emptyItems > MaxEmptyItems {
			return e.refuse(reasonEmptyItems)
		}
	}
	e.out = appendCount(e.out, count)
	for item, index := i+1, 0; item < end; item, index = e.after(item), index+1 {
		if !e.value(n.elem, item, depth) {
			e.inItem(index)
			return false
		}
	}
	e.out = append(e.out, 0)
	return true
}

func (e *encoder) entries(n *node, i, depth int) bool {
	end, count := e.after(i), 0
	for key := i + 1; key < end; key = e.after(key + 1) {
		count++
		e.work += len(e.raw(key))
	}
	if !e.distinct(i+1, end, count) {
		return false
	}
	e.out = appendCount(e.out, count)
	for key := i + 1; key < end; key = e.after(key + 1) {
		e.out = appendBytes(e.out, e.unquote(key, &e.space))
		if !e.value(n.elem, key+1, depth) {
			e.inKey(e.quoted(key))
			return false
		}
	}
	e.out = append(e.out, 0)
	return true
}

// distinct refuses a repeated key among the count members between the tokens first and end.
func (e *encoder) distinct(first, end, count int) bool {
	key := e.keys.repeated(&e.document, first, end, count)
	return key == 0 || e.refuseKey(key, reasonDuplicate)
}
