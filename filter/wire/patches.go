package wire

import (
	"cmp"
	"slices"
)

// Patches lists the changes to one window of a frame, by their offsets in the frame. They may be added in any order and
// must not overlap. Bytes that no patch covers pass unchanged.
type Patches struct {
	list []patch
	// text holds the replacements, and borrowed those that are too large to copy.
	text     []byte
	borrowed [][]byte
	growth   int
	unsorted bool
}

// patch replaces size bytes with text[from:to], or with borrowed[from] if to is negative.
type patch struct{ at, size, from, to int }

// Reset empties the list.
func (p *Patches) Reset() {
	clear(p.borrowed)
	p.list, p.text, p.borrowed = emptied(p.list), reuse(p.text), emptied(p.borrowed)
	p.growth, p.unsorted = 0, false
}

// Growth is how many bytes the patches add to the frame. It is negative if they shorten it.
func (p *Patches) Growth() int { return p.growth }

// Draft returns an empty slice to build the argument of the next Replace in.
func (p *Patches) Draft() []byte { return p.text[len(p.text):] }

// Replace puts a copy of b in the place of size bytes.
func (p *Patches) Replace(at, size int, b []byte) {
	from := len(p.text)
	p.text = append(p.text, b...)
	p.add(patch{at, size, from, len(p.text)}, len(b))
}

// Substitute is Replace with b itself, which must not change until the editor's next Begin.
func (p *Patches) Substitute(at, size int, b []byte) {
	p.add(patch{at, size, len(p.borrowed), -1}, len(b))
	p.borrowed = append(p.borrowed, b)
}

// Drop leaves out size bytes.
func (p *Patches) Drop(at, size int) { p.add(patch{at: at, size: size}, 0) }

func (p *Patches) add(next patch, newSize int) {
	if last := len(p.list) - 1; last >= 0 && next.at < p.list[last].at {
		p.unsorted = true
	}
	p.list = append(p.list, next)
	p.growth += newSize - next.size
}

// Apply consumes the bytes from offset start, which is at the front of e, to offset end, and sends them on with their patches.
func (p *Patches) Apply(e *Editor, start, end int) {
	if p.unsorted {
		slices.SortStableFunc(p.list, func(a, b patch) int { return cmp.Compare(a.at, b.at) })
	}
	for _, next := range p.list {
		e.Pass(next.at - start)
		if next.to < 0 {
			e.Drop(next.size)
			e.Send(p.borrowed[next.from])
		} else {
			e.Replace(next.size, p.text[next.from:next.to])
		}
		start = next.at + next.size
	}
	e.Pass(end - start)
	p.Reset()
}
