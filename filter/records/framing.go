package records

import (
	"encoding/binary"

	"github.com/klauspost/compress/zstd"
)

const (
	// FramingPeek is how many bytes [Framing.Advance] needs to see, unless fewer are left.
	FramingPeek = 32

	// These are above what each format can reach.
	maxGzipRatio, maxLZ4Ratio = 1032, 256

	lz4Magic = 0x184d2204
)

// Framing bounds the size to which a batch's records expand, from the headers of its codec's frames and blocks.
// It decodes nothing, and can follow a batch whose bytes are still arriving.
type Framing struct {
	// Bound is final once nothing is Left. For gzip, which has no blocks that say so, it is final from the start.
	Bound int
	// Left counts the compressed bytes that are yet to be read.
	Left int
	// Malformed says that a decoder might read the batch otherwise. Nothing is then Left.
	Malformed bool

	codec   byte
	inFrame bool
	// The current frame's blocks expand to blockSize at most. A checksum of so many bytes follows each, and the last.
	blockSize, blockChecksum, frameChecksum int
}

// NewFraming starts on the records that follow a current batch's header.
func NewFraming(header Batch) Framing {
	size := header.Size() - HeaderSize
	switch codec := header[flagsAt] & codecMask; codec {
	case uncompressed:
		return Framing{Bound: size}
	case gzipCodec:
		return Framing{Bound: size * maxGzipRatio}
	case snappyCodec, lz4Codec, zstdCodec:
		return Framing{Left: size, codec: codec}
	}
	return Framing{Malformed: true}
}

// FramingOf reads all the framing of a batch that is whole.
func FramingOf(b Batch) Framing {
	f := NewFraming(b)
	for rest := b[HeaderSize:]; f.Left > 0; {
		rest = rest[f.Advance(rest[:min(FramingPeek, len(rest))]):]
	}
	return f
}

// Advance reads the header at the start of next, and returns how many bytes lie before the one after it.
func (f *Framing) Advance(next []byte) (size int) {
	switch {
	case f.codec == snappyCodec:
		size = f.snappy(next)
	case f.codec == lz4Codec && f.inFrame:
		size = f.lz4Block(next)
	case f.codec == lz4Codec:
		size = f.lz4Frame(next)
	case f.inFrame:
		size = f.zstdBlock(next)
	default:
		size = f.zstdFrame(next)
	}
	if size <= 0 || size > f.Left {
		f.Malformed, size = true, f.Left
	}
	f.Left -= size
	return size
}

// Each of the methods below returns zero for a header that is malformed.

// snappy counts the size that a block states, since Java allocates that much before it decodes.
func (f *Framing) snappy(next []byte) int {
	if isXerial(next) {
		f.inFrame = true
		return xerialHeaderSize
	}
	size := f.Left
	if f.inFrame {
		if len(next) < 4 {
			return 0
		}
		size, next = 4+int(binary.BigEndian.Uint32(next)), next[4:]
	}
	expanded, n := binary.Uvarint(next)
	if n <= 0 || expanded > uint64(maxSnappyRatio*size) {
		return 0
	}
	f.Bound += int(expanded)
	return size
}

func (f *Framing) lz4Frame(next []byte) int {
	const header, dictionary, frameChecksum, contentSize, blockChecksum = 7, 1 << 0, 1 << 2, 1 << 3, 1 << 4
	if len(next) < header || binary.LittleEndian.Uint32(next) != lz4Magic || next[4]&dictionary != 0 {
		return 0
	}
	sizeIf := func(flag byte, size int) int {
		if next[4]&flag == 0 {
			return 0
		}
		return size
	}
	f.inFrame, f.blockSize = true, 1<<(8+2*int(next[5]>>4&7))
	f.blockChecksum, f.frameChecksum = sizeIf(blockChecksum, 4), sizeIf(frameChecksum, 4)
	return header + sizeIf(contentSize, 8)
}

func (f *Framing) lz4Block(next []byte) int {
	const header, stored = 4, 1 << 31
	if len(next) < header {
		return 0
	}
	word := binary.LittleEndian.Uint32(next)
	size := int(word &^ stored)
	switch {
	case word == 0:
		f.inFrame = false
		return header + f.frameChecksum
	case word&stored != 0:
		f.Bound += size
	default:
		f.Bound += min(f.blockSize, size*maxLZ4Ratio)
	}
	return header + size + f.blockChecksum
}

// zstdFrame takes no bound on the whole from the size that a frame may state, which a streaming decoder finds false only at the frame's end.
func (f *Framing) zstdFrame(next []byte) int {
	var header zstd.Header
	if header.Decode(next) != nil {
		return 0
	}
	f.inFrame, f.frameChecksum = !header.Skippable, 0
	window := header.WindowSize
	if header.SingleSegment {
		window = header.FrameContentSize
	}
	f.blockSize = int(min(max(window, zstd.MinWindowSize), zstdBlock)) // which decoders check of each block
	if header.HasCheckSum {
		f.frameChecksum = 4
	}
	return header.HeaderSize + int(header.SkippableSize)
}

func (f *Framing) zstdBlock(next []byte) int {
	const header, raw, repeated, compressed = 3, 0, 1, 2
	if len(next) < header {
		return 0
	}
	word := int(next[0]) | int(next[1])<<8 | int(next[2])<<16
	size := word >> 3
	switch word >> 1 & 3 {
	case raw:
		f.Bound += size
	case repeated:
		f.Bound += size
		size = 1
	case compressed:
		f.Bound += f.blockSize
	default:
		return 0
	}
	if last := word&1 != 0; last {
		f.inFrame = false
		size += f.frameChecksum
	}
	return header + size
}

// Least is about the least that a zstd batch expands to, since only its last block can be nearly empty.
// It is zero for other codecs, whose bounds say nothing of that.
func (f *Framing) Least() int {
	if f.codec != zstdCodec {
		return 0
	}
	return max(0, f.Bound-zstdBlock)
}
