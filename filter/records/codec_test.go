package records

import (
	"bytes"
	"errors"
	"fmt"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/filter/records/recordstest"
)

// streamed compresses as Java's client and librdkafka do, into a frame that does not give its size.
func streamed(t *testing.T, text []byte) []byte {
	t.Helper()
	var frame bytes.Buffer
	w, err := zstd.NewWriter(&frame)
	if err != nil {
		t.Fatal(err)
	}
	_, err = w.Write(text)
	if err := errors.Join(err, w.Flush(), w.Close()); err != nil {
		t.Fatal(err)
	}
	return frame.Bytes()
}

func TestAZstdFrameThatDoesNotGiveItsSizeOpensUpToTheLimit(t *testing.T) {
	open := func(frame []byte, limit int) ([]byte, error) {
		return new(Coder).Open(recordstest.Seal(kmsg.RecordBatch{Attributes: zstdCodec, Records: frame}), limit)
	}
	var text []byte
	for i := 0; len(text) < 1<<20; i++ {
		text = fmt.Appendf(text, `{"id":%d,"email":"customer%d@example.com"}`, i, i*i)
	}
	for _, size := range []int{1000, 32<<10 + 1, 40_000, 128 << 10, 200_000, 256 << 10, 300_000, 1 << 20} {
		frame := streamed(t, text[:size])
		for _, limit := range []int{size, 4 << 20} {
			if opened, err := open(frame, limit); err != nil || !bytes.Equal(opened, text[:size]) {
				t.Errorf("%d bytes under a limit of %d: got %d, %v", size, limit, len(opened), err)
			}
		}
		for _, limit := range []int{0, size / 2, size - 1} {
			if _, err := open(frame, limit); !errors.Is(err, ErrTooLarge) {
				t.Errorf("%d bytes under a limit of %d: %v", size, limit, err)
			}
		}
		if _, err := open(frame[:len(frame)-10], 4<<20); !errors.Is(err, ErrMalformed) {
			t.Errorf("%d bytes, cut short: %v", size, err)
		}
	}
}
