package wire_test

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/headgate/headgate/filter/wire"
	"github.com/headgate/headgate/filter/wire/wiretest"
)

func TestTheReaderRefusesWhatNoFurtherBytesCouldMakeValid(t *testing.T) {
	length := func(r *wire.Reader) { r.Length() }
	text := func(r *wire.Reader) { r.String() }
	varint := func(r *wire.Reader) { r.Uvarint() }
	tags := func(r *wire.Reader) { r.SkipTags() }
	const limit = 4 << 20
	for name, c := range map[string]struct {
		flexible bool
		input    []byte
		read     func(*wire.Reader)
	}{
		"a null array":             {false, wire.AppendInt32(nil, -1), length},
		"a null compact array":     {true, []byte{0}, length},
		"a negative length":        {false, wire.AppendInt32(nil, -2), func(r *wire.Reader) { r.NullableLength() }},
		"a length past the frame":  {false, wire.AppendInt32(nil, limit), length},
		"a null string":            {false, wire.AppendInt16(nil, -1), text},
		"a string of 32 KiB":       {true, wire.AppendStringLength(nil, math.MaxInt16+1, true), text},
		"a varint of six bytes":    {true, []byte{0x80, 0x80, 0x80, 0x80, 0x80}, varint},
		"a varint past an int32":   {true, wire.AppendUvarint(nil, math.MaxInt32+1), varint},
		"65 tags":                  {true, []byte{65}, tags},
		"a tag of more than 1 MiB": {true, wire.AppendUvarint([]byte{1, 0}, 1<<20+1), tags},
		"tags of more than 1 MiB":  {true, wire.AppendUvarint([]byte{2, 0, 1, 0, 1}, 1<<20), tags},
	} {
		t.Run(name, func(t *testing.T) {
			new(wiretest.Pipe).Deliver(wiretest.Delivery{c.input}, func(e *wire.Editor) {
				r := e.Reader(limit, c.flexible)
				c.read(&r)
				if !errors.Is(r.Err(), wire.ErrMalformed) {
					t.Errorf("got %v, want %v", r.Err(), wire.ErrMalformed)
				}
			})
		})
	}
}

func TestStringsReadBackAndHaveThePredictedSize(t *testing.T) {
	for _, flexible := range []bool{false, true} {
		for _, length := range []int{0, 1, 126, 127, 128, 16382, 16383, math.MaxInt16} {
			s := strings.Repeat("x", length)
			encoded := wire.AppendString(nil, s, flexible)
			r := wire.NewReader(encoded, flexible)
			if string(r.String()) != s || r.Complete() != nil || wire.StringSize(s, flexible) != len(encoded) {
				t.Errorf("flexible %v, length %d: error %v, size %d of %d", flexible, length, r.Err(), wire.StringSize(s, flexible), len(encoded))
			}
		}
	}
}

func TestBlankTagsFillAnySizeExactly(t *testing.T) {
	var blank []byte
	for size := 3; size < 17000; size++ {
		blank = wire.AppendBlankTags(blank[:0], size)
		r := wire.NewReader(blank, true)
		if tag := r.SkipTags(); len(blank) != size || tag < 127 || r.Complete() != nil {
			t.Fatalf("size %d: got %d bytes with tag %d and error %v", size, len(blank), tag, r.Err())
		}
	}
}

// readAll reads the fields that steps name, and describes them.
func readAll(r *wire.Reader, steps []byte) string {
	var out bytes.Buffer
	for _, step := range steps {
		switch step % 7 {
		case 0:
			fmt.Fprintln(&out, r.Int16())
		case 1:
			fmt.Fprintln(&out, r.Int32())
		case 2:
			fmt.Fprintln(&out, r.Uvarint())
		case 3:
			fmt.Fprintln(&out, r.NullableLength())
		case 4:
			s, null := r.NullableString()
			fmt.Fprintln(&out, string(s), null)
		case 5:
			r.Tags(func(tag int, value []byte) { fmt.Fprintln(&out, tag, string(value)) })
		default:
			fmt.Fprintln(&out, string(r.Take(int(step)/7)))
		}
	}
	return fmt.Sprint(out.String(), r.Used(), r.Err())
}

func FuzzReaderSeesTheSameInChunks(f *testing.F) {
	f.Add([]byte("\x00\x01\x03ab\x01\x07\x02xy\x81\x01rest"), []byte{0, 4, 5, 2, 1}, uint8(1), true)
	f.Add([]byte("\x00\x02ab\xff\xff\xff\xffrest"), []byte{4, 3, 34}, uint8(2), false)
	f.Fuzz(func(t *testing.T, input, steps []byte, chunk uint8, flexible bool) {
		together := wire.NewReader(input, flexible)
		want := readAll(&together, steps)
		// The next frame's bytes follow, and must stay out of reach.
		chunks := slices.Collect(slices.Chunk(slices.Concat(input, []byte("next")), int(chunk)+1))
		new(wiretest.Pipe).Deliver(chunks, func(e *wire.Editor) {
			r := e.Reader(len(input), flexible)
			if got := readAll(&r, steps); got != want {
				t.Errorf("in chunks:\n%s\ntogether:\n%s", got, want)
			}
		})
	})
}
