package wire

import (
	"math/bits"
	"sync"
)

// Backlog holds what one direction of a connection has received and could not use yet. An empty one holds no memory.
type Backlog struct {
	block *block
	start int
}

// Len counts the bytes that it keeps.
func (b *Backlog) Len() int { return len(b.bytes()) }

// Cap counts the bytes of memory that hold them.
func (b *Backlog) Cap() int {
	if b.block == nil {
		return 0
	}
	return cap(b.block.bytes)
}

func (b *Backlog) bytes() []byte {
	if b.block == nil {
		return nil
	}
	return b.block.bytes[b.start:]
}

// block is a pooled buffer whose capacity is a power of two.
type block struct{ bytes []byte }

const smallestBlock = 512

var blocks [bits.UintSize]sync.Pool

func sizeClass(size int) int { return bits.Len(uint(max(size, smallestBlock) - 1)) }

func newBlock(size int) *block {
	class := sizeClass(size)
	if b, ok := blocks[class].Get().(*block); ok {
		return b
	}
	return &block{make([]byte, 0, 1<<class)}
}

func (b *block) Free() {
	b.bytes = b.bytes[:0]
	blocks[sizeClass(cap(b.bytes))].Put(b)
}
