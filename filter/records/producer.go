package records

import (
	"encoding/binary"
	"hash/crc32"
)

// SetProducerID changes the id in a batch's header, and corrects the checksum without reading the records.
// A checksum that was wrong stays wrong.
func (b Batch) SetProducerID(id int64) {
	var change, none [8]byte
	binary.BigEndian.PutUint64(change[:], uint64(b.ProducerID()^id))
	binary.BigEndian.PutUint64(b[producerAt:], uint64(id))
	// A CRC is linear: the change of the checksum is the checksum of the change, followed by as many zeros as the batch has bytes left.
	difference := crc32.Checksum(change[:], castagnoli) ^ crc32.Checksum(none[:], castagnoli)
	for zeros, power := b.Size()-producerAt-len(change), 0; zeros > 0; zeros, power = zeros>>1, power+1 {
		if zeros&1 != 0 {
			difference = multiply(difference, zeroRuns[power])
		}
	}
	binary.BigEndian.PutUint32(b[checksumAt:], binary.BigEndian.Uint32(b[checksumAt:])^difference)
}

// zeroRuns holds, for each n, the polynomial by which 2^n zero bytes multiply a checksum.
var zeroRuns = func() (runs [33]uint32) {
	runs[0] = 1 << (31 - 8) // x^8
	for n := 1; n < len(runs); n++ {
		runs[n] = multiply(runs[n-1], runs[n-1])
	}
	return runs
}()

// multiply gives the product of two polynomials modulo Castagnoli's. The highest bit of each stands for x^0.
func multiply(a, b uint32) (product uint32) {
	for ; a != 0; a <<= 1 {
		product ^= b * (a >> 31)
		b = b>>1 ^ crc32.Castagnoli*(b&1)
	}
	return product
}
