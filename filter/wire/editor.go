package wire

import "slices"

const (
	// smallPiece is the size below which copying a piece next to its neighbour is cheaper than sending it alone.
	smallPiece = 2 << 10
	// largestKeptBuffer is the most working memory that an editor keeps from one call to the next.
	largestKeptBuffer = 1 << 20
	// roomAhead is how many times its own size an incomplete frame may reserve. Its full size is only the sender's claim.
	roomAhead = 8
)

// Editor makes one direction's output from its input during one call from the proxy, between Begin and Finish.
// The input is the backlog followed by the chunks that have just arrived, and
// it is consumed from the front: passed on, dropped or replaced.
//
// A proxy can forward its whole buffer at no cost, but must copy any part of it. So bytes that are passed on, or replaced
// by the same number of bytes, stay in its buffer. They become pieces, which the proxy copies, only if a change of length or
// an unconsumed remainder comes after them.
//
// One editor serves any number of connections, one at a time, and allocates nothing once its buffers have grown.
type Editor struct {
	backlog *Backlog
	input   [][]byte
	at      position // of the first unconsumed byte
	unread  int
	expect  int // what Need has asked for

	run       position // of the passed bytes that are not yet pieces
	runLength int
	pieces    [][]byte

	inserted, spill, joined, draft []byte
	retired                        []Freer // pieces may point into these until the next call
}

// Freer is memory that can be given back.
type Freer interface{ Free() }

type position struct{ chunk, offset int }

// Edit is what a call sends in one direction: the pieces in order, then the last InPlace bytes of the chunks that arrived.
// It is valid until the editor's next Begin. Whatever else arrived has been used up.
type Edit struct {
	Pieces  [][]byte
	InPlace int
}

// Len counts the bytes that it sends.
func (e Edit) Len() int {
	size := e.InPlace
	for _, piece := range e.Pieces {
		size += len(piece)
	}
	return size
}

// Begin starts a call.
func (e *Editor) Begin(backlog *Backlog, arrived [][]byte) {
	for i, memory := range e.retired {
		memory.Free()
		e.retired[i] = nil
	}
	e.retired = e.retired[:0]
	clear(e.pieces)
	e.backlog, e.input, e.pieces = backlog, append(e.input[:0], backlog.bytes()), e.pieces[:0]
	e.input = append(e.input, arrived...)
	e.at, e.run = position{}, position{}
	e.unread, e.expect, e.runLength = 0, 0, 0
	for _, chunk := range e.input {
		e.unread += len(chunk)
	}
	e.inserted, e.spill, e.joined = reuse(e.inserted), reuse(e.spill), reuse(e.joined)
}

func reuse(b []byte) []byte {
	if cap(b) > largestKeptBuffer {
		return nil
	}
	return b[:0]
}

// Len counts the unconsumed bytes.
func (e *Editor) Len() int { return e.unread }

// Need returns ErrShort if fewer than n bytes have arrived. Finish then enlarges the backlog towards n, so that it is seldom copied.
func (e *Editor) Need(n int) error {
	if e.unread < n {
		e.expect = n
		return ErrShort
	}
	return nil
}

// Awaited is how many bytes the backlog will grow to if the call ends now.
func (e *Editor) Awaited() int { return max(e.unread, e.expect) }

// CancelNeed cancels the reservation of memory that Need asked for.
func (e *Editor) CancelNeed() { e.expect = 0 }

// Reader looks at the next limit bytes, which need not have arrived.
func (e *Editor) Reader(limit int, flexible bool) (r Reader) {
	e.initReader(&r, limit, flexible)
	return r
}

// initReader sets up a zero reader in place. Copying one that has just been written stalls the processor.
func (e *Editor) initReader(r *Reader, limit int, flexible bool) {
	for e.at.offset == len(e.input[e.at.chunk]) && e.at.chunk+1 < len(e.input) {
		e.at = position{chunk: e.at.chunk + 1}
	}
	chunk := e.input[e.at.chunk][e.at.offset:]
	r.chunk, r.later = chunk[:min(len(chunk), limit)], e.input[e.at.chunk+1:]
	r.Flexible, r.beyond, r.limit, r.spill = flexible, limit-len(r.chunk), limit, &e.spill
}

// FreeLater frees memory once what has been sent in this call is no longer needed.
func (e *Editor) FreeLater(memory Freer) { e.retired = append(e.retired, memory) }

// Draft returns an empty slice to build the argument of the next Insert or Replace in.
func (e *Editor) Draft() []byte { return e.draft[:0] }

// Pass sends the next n bytes on unchanged.
func (e *Editor) Pass(n int) {
	e.consume(n)
	e.runLength += n
}

// Drop discards the next n bytes.
func (e *Editor) Drop(n int) {
	if n > 0 {
		e.endRun()
		e.consume(n)
		e.run = e.at
	}
}

// Insert sends a copy of b.
func (e *Editor) Insert(b []byte) {
	start := len(e.inserted)
	e.inserted = append(e.inserted, b...)
	e.Send(e.inserted[start:])
	e.keepDraft(b)
}

// Send sends b itself, which must not change afterwards.
func (e *Editor) Send(b []byte) {
	if len(b) > 0 {
		e.endRun()
		e.pieces = append(e.pieces, b)
	}
}

// Replace sends a copy of b instead of the next n bytes.
func (e *Editor) Replace(n int, b []byte) {
	if n != len(b) {
		e.Drop(n)
		e.Insert(b)
		return
	}
	e.keepDraft(b)
	for at := e.at; len(b) > 0; at = (position{chunk: at.chunk + 1}) {
		b = b[copy(e.input[at.chunk][at.offset:], b):]
	}
	e.Pass(n)
}

// keepDraft grows the draft to fit what was last built in it.
func (e *Editor) keepDraft(b []byte) {
	if len(b) > cap(e.draft) {
		e.draft = make([]byte, 0, min(2*len(b), largestKeptBuffer))
	}
}

func (e *Editor) consume(n int) {
	e.unread -= n
	e.at.offset += n
	for e.at.offset > len(e.input[e.at.chunk]) {
		e.at = position{e.at.chunk + 1, e.at.offset - len(e.input[e.at.chunk])}
	}
}

// endRun makes pieces of the bytes passed so far.
func (e *Editor) endRun() { e.cutRun(e.runLength) }

func (e *Editor) cutRun(n int) {
	e.runLength -= n
	for n > 0 {
		rest := e.input[e.run.chunk][e.run.offset:]
		if len(rest) == 0 {
			e.run = position{chunk: e.run.chunk + 1}
			continue
		}
		piece := rest[:min(n, len(rest))]
		e.pieces = append(e.pieces, piece)
		e.run.offset += len(piece)
		n -= len(piece)
	}
}

// Finish ends the call and moves what was not consumed to the backlog. With inPlace false, all output is pieces.
func (e *Editor) Finish(inPlace bool) Edit {
	if e.run.chunk == 0 {
		// Only the proxy's own buffer can go on in place.
		e.cutRun(min(e.runLength, len(e.input[0])-e.run.offset))
	}
	if !inPlace || e.unread > 0 || len(e.pieces) > 0 && e.runLength < smallPiece {
		e.endRun()
	}
	if e.unread > 0 || e.backlog.block != nil {
		e.keepRemainder()
	}
	return Edit{Pieces: e.joinSmallPieces(), InPlace: e.runLength}
}

func (e *Editor) keepRemainder() {
	b, remainder := e.backlog, e.input[e.at.chunk:]
	remainder[0] = remainder[0][e.at.offset:]
	if e.unread > 0 && e.at.chunk == 0 && b.block != nil && b.start+e.at.offset+e.unread <= cap(b.block.bytes) {
		b.start += e.at.offset
		remainder = remainder[1:]
	} else {
		if b.block != nil {
			e.FreeLater(b.block)
		}
		*b = (Backlog{})
		if e.unread == 0 {
			return
		}
		b.block = newBlock(max(e.unread, min(e.expect, roomAhead*e.unread)))
	}
	for _, chunk := range remainder {
		b.block.bytes = append(b.block.bytes, chunk...)
	}
}

func (e *Editor) joinSmallPieces() [][]byte {
	joined := e.pieces[:0]
	for rest := e.pieces; len(rest) > 0; {
		small := slices.IndexFunc(rest, func(piece []byte) bool { return len(piece) >= smallPiece })
		if small < 0 {
			small = len(rest)
		}
		if small < 2 {
			joined, rest = append(joined, rest[0]), rest[1:]
			continue
		}
		start := len(e.joined)
		for _, piece := range rest[:small] {
			e.joined = append(e.joined, piece...)
		}
		joined, rest = append(joined, e.joined[start:]), rest[small:]
	}
	return joined
}
