package avro

import (
	"bytes"
	"hash/maphash"
	"math/bits"
	"slices"
)

// The seed is secret, so that a sender cannot choose keys that collide.
var keySeed = maphash.MakeSeed()

// A keySet finds a repeated key. It is a hash table of tokens, because a Go map would allocate a string for each.
type keySet struct {
	table      []keySlot
	one, other []byte // Unescaped keys.
}

type keySlot struct{ token, hash uint32 }

// findDuplicate returns the token of a key that equals an earlier one, or 0. It checks the count members between the tokens
// first and end.
func (s *keySet) findDuplicate(d *document, first, end, count int) int {
	if count < 2 {
		return 0
	}
	size := 2 << bits.Len(uint(count))
	s.table = slices.Grow(s.table[:0], size)[:size]
	clear(s.table)
	for key := first; key < end; key = d.after(key + 1) {
		name := d.unquote(key, &s.one)
		hash := uint32(maphash.Bytes(keySeed, name))
		i := int(hash) & (size - 1)
		for ; s.table[i].token != 0; i = (i + 1) & (size - 1) {
			if s.table[i].hash == hash && bytes.Equal(name, d.unquote(int(s.table[i].token), &s.other)) {
				return key
			}
		}
		s.table[i] = keySlot{uint32(key), hash}
	}
	return 0
}
