//go:build !race

package apis

import (
	"fmt"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/filter/records/recordstest"
	"github.com/headgate/headgate/filter/wire"
)

// BenchmarkExchange shows what each partition adds, without the proxy's noise.
func BenchmarkExchange(b *testing.B) {
	batch := recordstest.Of(make([]byte, 100)).Encode("none")
	for _, partitions := range []int{1, 1000} {
		write, wrote, read, got := produceTo(13, 0, "orders"), written(13, "orders"), fetchFrom(17, "orders"), fetched(17, 0, "orders")
		write.Topics[0].Partitions[0].Records, got.Topics[0].Partitions[0].RecordBatches = batch, batch
		write.Topics[0].Partitions = slices.Repeat(write.Topics[0].Partitions[:1], partitions)
		wrote.Topics[0].Partitions = slices.Repeat(wrote.Topics[0].Partitions[:1], partitions)
		read.Topics[0].Partitions = slices.Repeat(read.Topics[0].Partitions[:1], partitions)
		got.Topics[0].Partitions = slices.Repeat(got.Topics[0].Partitions[:1], partitions)
		for request, response := range map[kmsg.Request]kmsg.Response{write: wrote, read: got} {
			b.Run(fmt.Sprint(kmsg.NameForKey(request.Key()), "/", partitions), func(b *testing.B) {
				exchange, _ := replayOf(b, request, response)
				for b.Loop() {
					exchange()
				}
			})
		}
	}
}

// replayOf returns a function that relays a request and its answer, and the relay that it uses.
func replayOf(t failer, request kmsg.Request, response kmsg.Response) (exchange func(), r *relay) {
	r, in, out := newRelay(t), newReplay(frameOf(request)), newReplay(wire.ResponseFrame(correlationID, response))
	r.begin(in.frame)
	return func() {
		r.x.Reset(r.x.Header)
		in.run(t, func(e *wire.Editor) error { return r.takeRequest(e) })
		out.run(t, func(e *wire.Editor) error { return r.takeResponse(len(out.frame), e) })
	}, r
}
