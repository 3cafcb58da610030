// Package wiretest drives an editor as a proxy would, and makes up Kafka messages to feed it.
package wiretest

import (
	"bytes"
	"flag"
	"slices"

	"pgregory.net/rapid"

	"github.com/headgate/headgate/filter/wire"
)

// Properties try the same cases on every run. The flag -rapid.seed=0 tries others.
func init() {
	if flag.Set("rapid.seed", "1") != nil || flag.Set("rapid.nofailfile", "true") != nil {
		panic("rapid's flags have changed")
	}
}

// Delivery is the chunks that arrive together.
type Delivery = [][]byte

// Pipe is one direction of a connection.
type Pipe struct {
	Editor  wire.Editor
	Backlog wire.Backlog
	// Sent is all the output so far, of which Copied bytes did not go on in place.
	Sent   []byte
	Copied int
}

// Deliver lends edit a copy of the chunks and then overwrites it, as a proxy that reuses its buffers would.
func (p *Pipe) Deliver(delivery Delivery, edit func(*wire.Editor)) {
	lent := make(Delivery, len(delivery))
	for i := range delivery {
		lent[i] = bytes.Clone(delivery[i])
	}
	p.Editor.Begin(&p.Backlog, lent)
	edit(&p.Editor)
	result := p.Editor.Finish(true)

	pieces, arrived := slices.Concat(result.Pieces...), slices.Concat(lent...)
	p.Sent = append(append(p.Sent, pieces...), arrived[len(arrived)-result.InPlace:]...)
	p.Copied += len(pieces)
	for _, chunk := range lent {
		for i := range chunk {
			chunk[i] = 0xaa
		}
	}
}

// Whole delivers data at once.
func Whole(data []byte) []Delivery { return []Delivery{{data}} }

// Every cuts data into deliveries of size bytes.
func Every(size int, data []byte) []Delivery {
	var deliveries []Delivery
	for chunk := range slices.Chunk(data, size) {
		deliveries = append(deliveries, Delivery{chunk})
	}
	return deliveries
}

// Split cuts data into any deliveries of any chunks, empty ones among them.
func Split(t *rapid.T, data []byte) []Delivery {
	if len(data) > 0 && rapid.IntRange(0, 9).Draw(t, "byte by byte") == 9 {
		return Every(1, data)
	}
	cuts := rapid.SliceOfN(rapid.IntRange(0, len(data)), 0, 12).Draw(t, "cuts")
	slices.Sort(cuts)
	deliveries, from := []Delivery{nil}, 0
	for _, to := range append(cuts, len(data)) {
		if rapid.Bool().Draw(t, "new delivery") {
			deliveries = append(deliveries, nil)
		}
		deliveries[len(deliveries)-1] = append(deliveries[len(deliveries)-1], data[from:to])
		from = to
	}
	return deliveries
}
