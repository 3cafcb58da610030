package avro

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"hash"
	"slices"
	"sync"
)

// A Hasher computes HMAC-SHA-256 under one key.
type Hasher struct {
	macs sync.Pool
}

type digest = [sha256.Size]byte

type mac struct {
	hash.Hash
	sum digest // Here, because a buffer given to Sum escapes to the heap.
}

// NewHasher returns a Hasher with a copy of key.
func NewHasher(key []byte) *Hasher {
	key = slices.Clone(key)
	return &Hasher{macs: sync.Pool{New: func() any { return &mac{Hash: hmac.New(sha256.New, key)} }}}
}

// Append appends the hash of value as 64 hexadecimal digits in lower case.
func (h *Hasher) Append(dst, value []byte) []byte {
	sum := h.sum(value)
	return hex.AppendEncode(dst, sum[:])
}

func (h *Hasher) sum(value []byte) digest {
	m := h.macs.Get().(*mac)
	defer h.macs.Put(m)
	m.Reset()
	m.Write(value)
	return digest(m.Sum(m.sum[:0]))
}
