package wire_test

import (
	"bytes"
	"errors"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/headgate/headgate/filter/wire"
	"github.com/headgate/headgate/filter/wire/wiretest"
)

// change takes size bytes of the input, and sends them on or sends others.
type change struct {
	kind  string
	size  int
	other []byte
}

func drawChange(t *rapid.T) change {
	size := rapid.SampledFrom([]int{0, 1, 2, 16, 700, 2047, 2048, 5000})
	c := change{kind: rapid.SampledFrom([]string{"pass", "drop", "replace", "overwrite", "insert", "send"}).Draw(t, "kind")}
	c.size, c.other = size.Draw(t, "size"), bytes.Repeat([]byte{rapid.Byte().Draw(t, "byte")}, size.Draw(t, "other size"))
	switch c.kind {
	case "overwrite":
		c.size = len(c.other)
	case "insert", "send":
		c.size = 0
	case "drop":
		c.other = nil
	}
	return c
}

func (c change) apply(e *wire.Editor) {
	switch c.kind {
	case "pass":
		e.Pass(c.size)
	case "drop":
		e.Drop(c.size)
	case "insert":
		e.Insert(append(e.Draft(), c.other...))
	case "send":
		e.Send(c.other)
	default:
		e.Replace(c.size, append(e.Draft(), c.other...))
	}
}

func TestEditsGiveTheSameOutputForAnySplit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		changes := rapid.SliceOfN(rapid.Custom(drawChange), 0, 12).Draw(t, "changes")
		var input, want []byte
		for _, c := range changes {
			taken := wiretest.Records(len(input) + c.size)[len(input):]
			input = append(input, taken...)
			if c.kind != "pass" {
				taken = c.other
			}
			want = append(want, taken...)
		}

		var pipe wiretest.Pipe
		at, measured := 0, len(input)
		var patches wire.Patches
		for _, delivery := range wiretest.Split(t, input) {
			pipe.Deliver(delivery, func(e *wire.Editor) {
				for ; len(changes) > 0 && e.Need(changes[0].size) == nil; changes = changes[1:] {
					c := changes[0]
					patches.Reset()
					if c.kind != "pass" {
						patches.Replace(at, c.size, c.other)
					}
					if r := e.Reader(c.size, false); !bytes.Equal(r.Take(c.size), input[at:at+c.size]) {
						t.Fatalf("the reader sees other bytes than arrived at %d", at)
					}
					c.apply(e)
					at, measured = at+c.size, measured+patches.Growth()
				}
			})
		}
		if !bytes.Equal(pipe.Sent, want) || measured != len(want) {
			t.Fatalf("sent %d bytes and measured %d, which are not the %d wanted", len(pipe.Sent), measured, len(want))
		}
		if pipe.Backlog.Cap() != 0 {
			t.Fatalf("the backlog keeps %d bytes of memory after all was consumed", pipe.Backlog.Cap())
		}
	})
}

func TestOneEditorKeepsConnectionsApart(t *testing.T) {
	var editor wire.Editor
	var backlogs [3]wire.Backlog
	var sent [3][]byte
	for range 100 {
		for i := range backlogs {
			editor.Begin(&backlogs[i], [][]byte{bytes.Repeat([]byte{byte(i)}, 70)})
			if editor.Need(1000) == nil {
				editor.Pass(1000)
			}
			sent[i] = append(sent[i], slices.Concat(editor.Finish(false).Pieces...)...)
		}
	}
	for i := range sent {
		if !bytes.Equal(sent[i], bytes.Repeat([]byte{byte(i)}, 7000)) {
			t.Errorf("connection %d was sent other bytes than its own", i)
		}
	}
}

func TestBytesAfterTheLastChangeOfLengthStayInPlace(t *testing.T) {
	for _, head := range []string{"same", "a longer one", ""} {
		var pipe wiretest.Pipe
		pipe.Deliver(wiretest.Delivery{wiretest.Records(4 + 1<<16)}, func(e *wire.Editor) {
			e.Replace(4, []byte(head))
			e.Pass(1 << 16)
		})
		want := len(head)
		if head == "same" {
			want = 0
		}
		if pipe.Copied != want {
			t.Errorf("with the head %q, %d bytes were copied, want %d", head, pipe.Copied, want)
		}
	}
}

func TestAClaimedSizeReservesLittleMemoryUntilItsBytesArrive(t *testing.T) {
	const claimed = 8 << 20
	var pipe wiretest.Pipe
	steps := map[int]bool{}
	for _, delivery := range wiretest.Every(4096, make([]byte, claimed-1)) {
		pipe.Deliver(delivery, func(e *wire.Editor) {
			if err := e.Need(claimed); !errors.Is(err, wire.ErrShort) || e.Awaited() != claimed {
				t.Fatalf("Need gave %v and awaits %d bytes", err, e.Awaited())
			}
		})
		if held, reserved := pipe.Backlog.Len(), pipe.Backlog.Cap(); reserved > min(16*held, claimed) {
			t.Fatalf("%d bytes reserve %d", held, reserved)
		}
		steps[pipe.Backlog.Cap()] = true
	}
	if len(steps) > 4 {
		t.Errorf("the backlog was moved %d times, want at most 4", len(steps))
	}
}

func TestCancelNeedKeepsOnlyWhatHasArrived(t *testing.T) {
	var pipe wiretest.Pipe
	pipe.Deliver(wiretest.Delivery{make([]byte, 1024)}, func(e *wire.Editor) {
		_ = e.Need(1 << 20)
		e.CancelNeed()
	})
	if pipe.Backlog.Cap() != 1024 {
		t.Errorf("1024 bytes reserve %d", pipe.Backlog.Cap())
	}
}

func TestPatchesApplyInTheOrderOfTheirOffsetsAndSumToTheNewSize(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var input, want []byte
		var additions []func(*wire.Patches)
		for _, c := range rapid.SliceOfN(rapid.Custom(drawChange), 0, 12).Draw(t, "changes") {
			at := len(input)
			input = append(input, wiretest.Records(at + c.size + 1)[at:]...) // one unchanged byte follows each
			want = append(append(want, c.other...), input[at+c.size])
			additions = append(additions, func(p *wire.Patches) {
				switch c.kind {
				case "drop":
					p.Drop(at, c.size)
				case "send", "pass":
					p.Substitute(at, c.size, c.other)
				default:
					p.Replace(at, c.size, append(p.Draft(), c.other...))
				}
			})
		}
		var patches wire.Patches
		for _, add := range rapid.Permutation(additions).Draw(t, "order") {
			add(&patches)
		}
		size := len(input) + patches.Growth()
		var pipe wiretest.Pipe
		pipe.Deliver(slices.Concat(wiretest.Split(t, input)...), func(e *wire.Editor) { patches.Apply(e, 0, len(input)) })
		if !bytes.Equal(pipe.Sent, want) || size != len(want) {
			t.Fatalf("sent %d bytes and predicted %d, which are not the %d wanted", len(pipe.Sent), size, len(want))
		}
	})
}
