package records

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"slices"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/snappy/xerial"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
)

// Kafka's numbers for its codecs.
const (
	uncompressed = iota
	gzipCodec
	snappyCodec
	lz4Codec
	zstdCodec
)

const (
	// Java frames snappy's blocks as the xerial library does: this mark, two versions, then each block after its length.
	xerialMark       = "\x82SNAPPY\x00"
	xerialHeaderSize = len(xerialMark) + 8
	// maxSnappyRatio is above what the format can reach, which is 64 bytes from 3.
	maxSnappyRatio = 22

	// zstdBlock is the most that one of zstd's blocks holds.
	zstdBlock = 128 << 10
)

// Coder opens batches, and rebuilds them under the codec that they came in. It keeps its memory from one batch to the
// next, and is not safe for concurrent use.
type Coder struct {
	opened, scratch []byte
	source          bytes.Reader
	sink            appender

	gzipReader gzip.Reader
	gzipWriter *gzip.Writer
	lz4Reader  *lz4.Reader
	lz4Writer  *lz4.Writer
	zstdReader *zstd.Decoder
	zstdWriter *zstd.Encoder
}

// Open returns a current batch's records, uncompressed, unless they have more than limit bytes.
// They are valid until the next call.
func (c *Coder) Open(b Batch, limit int) (records []byte, err error) {
	records, c.opened = b[HeaderSize:], c.opened[:0]
	c.source.Reset(records)
	switch b[flagsAt] & codecMask {
	case uncompressed:
		if len(records) > limit {
			return nil, ErrTooLarge
		}
		return records, nil
	case gzipCodec:
		err = c.gzipReader.Reset(&c.source)
		if err == nil {
			// The trailer's size is only a hint, which saves growing the buffer in steps.
			c.opened = slices.Grow(c.opened, min(int(binary.LittleEndian.Uint32(b[len(b)-4:])), limit, len(b)*maxGzipRatio)+bytes.MinRead)
			err = c.readAll(&c.gzipReader, limit)
		}
	case snappyCodec:
		c.makeRoom(b, limit, 0)
		err = c.openSnappy(records, limit)
	case lz4Codec:
		if c.lz4Reader == nil {
			c.lz4Reader = lz4.NewReader(nil)
		}
		c.lz4Reader.Reset(&c.source)
		c.makeRoom(b, limit, bytes.MinRead)
		err = c.readAll(c.lz4Reader, limit)
	case zstdCodec:
		err = c.openZstd(b, limit)
	default:
		err = ErrMalformed
	}
	if err != nil && !errors.Is(err, ErrTooLarge) {
		err = ErrMalformed
	}
	return c.opened, err
}

func (c *Coder) readAll(r io.Reader, limit int) error {
	all := bytes.NewBuffer(c.opened)
	n, err := all.ReadFrom(io.LimitReader(r, int64(limit)+1))
	c.opened = all.Bytes()
	if int(n) > limit {
		return ErrTooLarge
	}
	return err
}

func isXerial(compressed []byte) bool {
	return len(compressed) >= xerialHeaderSize && string(compressed[:len(xerialMark)]) == xerialMark
}

func (c *Coder) openSnappy(compressed []byte, limit int) error {
	if !isXerial(compressed) {
		return c.addSnappyBlock(compressed, limit)
	}
	for rest := compressed[xerialHeaderSize:]; len(rest) > 0; {
		if len(rest) < 4 || int(binary.BigEndian.Uint32(rest)) > len(rest)-4 {
			return ErrMalformed
		}
		end := 4 + int(binary.BigEndian.Uint32(rest))
		if err := c.addSnappyBlock(rest[4:end], limit); err != nil {
			return err
		}
		rest = rest[end:]
	}
	return nil
}

func (c *Coder) addSnappyBlock(block []byte, limit int) error {
	size, err := s2.DecodedLen(block)
	start := len(c.opened)
	switch {
	case err != nil || size > maxSnappyRatio*len(block):
		return ErrMalformed
	case start+size > limit:
		return ErrTooLarge
	}
	c.opened = slices.Grow(c.opened, size)[:start+size]
	_, err = s2.Decode(c.opened[start:], block)
	return err
}

// openZstd decodes into room for all that the framing allows, since a streaming decoder would allocate whatever window
// the sender names. The decoder treats a block that does not fit as corrupt, so there is always space for one more.
func (c *Coder) openZstd(b Batch, limit int) (err error) {
	if c.zstdReader == nil {
		c.zstdReader, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecodeAllCapLimit(true))
		if err != nil {
			return err
		}
	}
	room := c.makeRoom(b, limit, zstdBlock)
	opened, err := c.zstdReader.DecodeAll(b[HeaderSize:], c.opened[:0:room+zstdBlock])
	switch {
	case len(opened) > limit || errors.Is(err, zstd.ErrDecoderSizeExceeded) && room == limit:
		return ErrTooLarge
	case err == nil:
		c.opened = opened
	}
	return err
}

// makeRoom allocates once for a batch, where growing in steps would leave as much again as garbage. It returns how
// much the batch can need within the limit.
func (c *Coder) makeRoom(b Batch, limit, spare int) (room int) {
	room = min(FramingOf(b).Bound, limit)
	c.opened = slices.Grow(c.opened, room+spare)
	return room
}

// Rebuild appends a batch that has these records in place of b's, and is otherwise the same.
func (c *Coder) Rebuild(dst []byte, b Batch, records []byte) (out []byte, err error) {
	out = dst
	out = append(out, b[:HeaderSize]...)
	switch codec := b[flagsAt] & codecMask; {
	case codec == gzipCodec:
		if c.gzipWriter == nil {
			c.gzipWriter, _ = gzip.NewWriterLevel(nil, gzip.BestSpeed) // fails only for a level that does not exist
		}
		out, err = c.writeAll(out, c.gzipWriter, records)
	case codec == snappyCodec && isXerial(b[HeaderSize:]):
		c.scratch = xerial.Encode(c.scratch[:0], records)
		out = append(out, c.scratch...)
	case codec == snappyCodec:
		c.scratch = s2.EncodeSnappy(c.scratch[:cap(c.scratch)], records)
		out = append(out, c.scratch...)
	case codec == lz4Codec:
		out, err = c.appendLZ4(out, records)
	case codec == zstdCodec:
		out, err = c.appendZstd(out, records)
	default:
		out = append(out, records...)
	}
	if err != nil {
		return dst, err
	}
	Batch(out[len(dst):]).seal()
	return out, nil
}

// appendLZ4 writes the frames that Java does.
func (c *Coder) appendLZ4(dst, records []byte) ([]byte, error) {
	if c.lz4Writer == nil {
		w := lz4.NewWriter(nil)
		if err := w.Apply(lz4.BlockSizeOption(lz4.Block64Kb), lz4.ChecksumOption(false)); err != nil {
			return nil, err
		}
		c.lz4Writer = w
	}
	return c.writeAll(dst, c.lz4Writer, records)
}

func (c *Coder) appendZstd(dst, records []byte) (_ []byte, err error) {
	if c.zstdWriter == nil {
		c.zstdWriter, err = zstd.NewWriter(nil,
			zstd.WithEncoderConcurrency(1), zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithWindowSize(1<<20), zstd.WithEncoderCRC(false))
		if err != nil {
			return nil, err
		}
	}
	return c.zstdWriter.EncodeAll(records, dst), nil
}

type compressor interface {
	io.WriteCloser
	Reset(io.Writer)
}

func (c *Coder) writeAll(dst []byte, w compressor, records []byte) ([]byte, error) {
	c.sink = dst
	w.Reset(&c.sink)
	_, err := w.Write(records)
	err = errors.Join(err, w.Close())
	dst, c.sink = c.sink, nil
	return dst, err
}

type appender []byte

func (a *appender) Write(b []byte) (int, error) {
	*a = append(*a, b...)
	return len(b), nil
}
