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

// FromJSON appends the Avro encoding of a JSON text. If drop is nil, it rejects fields that the schema lacks. Otherwise it omits
// them, and on success calls drop with the key of each, as written. The error is an [*Error], or [ErrTooLarge] if it would
// append more than limit bytes.
func (p *Plan) FromJSON(dst, text []byte, drop func(key []byte), limit int) ([]byte, error) {
	e := encoders.Get().(*encoder)
	defer e.recycle()
	fits := e.encode(dst, text, p.root, drop == nil, limit, MaxDepth)
	if !fits {
		e.discarded = max(len(e.out)-len(dst), e.work) // Union branches that were tried and undone count as work.
		return dst, e.err()
	}
	for _, key := range e.unknown[:e.dropped] {
		drop(e.quoted(int(key)))
	}
	return e.out, nil
}

var encoders = sync.Pool{New: func() any { return new(encoder) }}

// An encoder writes a document as Avro. Its methods take a token, and return false after recording a failure.
type encoder struct {
	document
	progress
	start, maxLen int
	strict        bool
	// isDefault says that the text is a schema's default. In a default, a logical type is written as its underlying type, and a
	// union has no wrapper and takes the first branch that fits.
	isDefault bool
	work      int
	search

	slots   []uint32 // A stack: for each field of the records that are out of order, the token of its value.
	unknown []uint32 // The keys of dropped fields. Entries beyond the count in dropped are from a branch that was undone.
	keys    keySet
	buffer  []byte // An unescaped string.
	scratch []byte // A number's digits, or a string's bytes.
}

// progress is the state that is restored when the trial of a union's branch is undone.
type progress struct {
	out        []byte
	emptyItems int64
	loss
}

func (e *encoder) encode(dst, text []byte, root *node, strict bool, limit, maxDepth int) bool {
	e.progress = progress{out: dst}
	e.start, e.maxLen = len(dst), maxOutputLen(dst, limit)
	e.strict = strict
	e.work = 0
	e.slots = e.slots[:0]
	return e.parse(text, maxDepth) && e.value(root, 0, MaxDepth-maxDepth)
}

func (e *encoder) recycle() {
	e.out = nil
	e.release()
	if e.tokens == nil {
		e.unknown = nil // It may be as large as the tokens were.
	}
	e.clearChoices()
	encoders.Put(e)
}

func (e *encoder) reject(reason string) bool {
	e.fail(reason)
	return false
}

func (e *encoder) rejectKey(key int, reason string) bool {
	e.fail(reason)
	e.inKey(e.quoted(key))
	return false
}

func (e *encoder) rejectField(f *field, reason string) bool {
	e.fail(reason)
	e.inField(f.name)
	return false
}

// chargeWork counts steps, and rejects a value that needs more than its size allows.
func (e *encoder) chargeWork(steps int) bool {
	const allowance = 1 << 14 // For a short text and a wide schema.
	e.work += steps
	// Written as one expression, so that the compiler can still inline undoTrial.
	return e.work <= allowance+MaxWorkPerByte*(len(e.text)+len(e.out)-e.start) || e.reject(reasonWork)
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
		return e.reject(n.mismatchReason)
	}
	if ok && len(e.out) > e.maxLen {
		return e.reject(reasonTooLarge)
	}
	return ok
}

// record encodes fields directly for as long as they are in the schema's order.
func (e *encoder) record(n *node, i, depth int) bool {
	if !e.chargeWork(1 + len(n.fields)) {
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
	if key != end {
		return e.unordered(n, len(n.fields), key, end, depth)
	}
	return true
}

// unordered encodes a record's fields from index done on, using the members between the tokens key and end.
func (e *encoder) unordered(n *node, done, key, end, depth int) bool {
	base := len(e.slots)
	e.slots = slices.Grow(e.slots, len(n.fields))[:base+len(n.fields)]
	clear(e.slots[base:])
	ok := e.assign(n, e.slots[base:], done, key, end)
	for k := done; ok && k < len(n.fields); k++ {
		f := &n.fields[k]
		if given := int(e.slots[base+k]); given == 0 {
			ok = e.writeDefault(f, depth)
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

// assign stores in slots the value's token for each field that has a member. It rejects or drops unknown members.
func (e *encoder) assign(n *node, slots []uint32, done, first, end int) bool {
	unknown, members := 0, 0
	for key, k := first, done; key < end; key, members = e.after(key+1), members+1 {
		name := e.unquote(key, &e.buffer)
		e.work += 1 + len(name)
		// The field after the last one is the likeliest, and cheaper to try than the index.
		known := true
		k++
		if k >= len(n.fields) || string(name) != n.fields[k].name {
			k, known = n.index[string(name)]
		}
		switch {
		case !known && e.strict:
			return e.rejectKey(key, reasonUnknown)
		case !known:
			e.unknown = append(e.unknown[:e.dropped], uint32(key))
			e.dropped++
			unknown++
		case k < done || slots[k] != 0:
			return e.rejectField(&n.fields[k], reasonDuplicate)
		default:
			slots[k] = uint32(key + 1)
		}
	}
	return unknown < 2 || e.checkDistinctKeys(first, end, members)
}

// writeDefault writes the default of a field that the JSON omits.
func (e *encoder) writeDefault(f *field, depth int) bool {
	if f.missingReason != "" {
		return e.rejectField(f, f.missingReason)
	}
	// A default may break its logical type, or take the value past a limit.
	r := reader{in: f.encodedDefault, emptyItems: e.emptyItems}
	if r.skip(f.node, 0, depth) < 0 {
		return e.rejectField(f, reasonBadDefault)
	}
	e.out = append(e.out, f.encodedDefault...)
	e.emptyItems = r.emptyItems
	e.adapted++
	if len(e.out) > e.maxLen {
		return e.reject(reasonTooLarge)
	}
	return true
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
			return e.reject(reasonEmptyItems)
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
	if !e.checkDistinctKeys(i+1, end, count) {
		return false
	}
	e.out = appendCount(e.out, count)
	for key := i + 1; key < end; key = e.after(key + 1) {
		e.out = appendBytes(e.out, e.unquote(key, &e.buffer))
		if !e.value(n.elem, key+1, depth) {
			e.inKey(e.quoted(key))
			return false
		}
	}
	e.out = append(e.out, 0)
	return true
}

// checkDistinctKeys rejects a duplicate key among the count members between the tokens first and end.
func (e *encoder) checkDistinctKeys(first, end, count int) bool {
	key := e.keys.findDuplicate(&e.document, first, end, count)
	if key != 0 {
		return e.rejectKey(key, reasonDuplicate)
	}
	return true
}
