// Under the race detector a sync.Pool loses buffers on purpose.
//go:build !race

package apis

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/filter/exchange"
	"github.com/headgate/headgate/filter/wire"
	"github.com/headgate/headgate/filter/wire/wiretest"
)

// replay is a frame that can be fed again and again without allocating.
type replay struct {
	frame, buffer []byte
	chunk         [1][]byte
	editor        wire.Editor
	backlog       wire.Backlog
}

func newReplay(frame []byte) *replay { return &replay{frame: frame, buffer: slices.Clone(frame)} }

func (p *replay) run(t failer, step func(*wire.Editor) error) {
	copy(p.buffer, p.frame)
	err := wire.ErrShort
	for rest := p.buffer; len(rest) > 0 && errors.Is(err, wire.ErrShort); rest = rest[len(p.chunk[0]):] {
		p.chunk[0] = rest[:min(len(rest), socketRead)]
		p.editor.Begin(&p.backlog, p.chunk[:])
		err = step(&p.editor)
		p.editor.Finish(true)
	}
	if err != nil {
		t.Fatalf("%v", err)
	}
}

func written(version int16, names ...string) *kmsg.ProduceResponse {
	return &kmsg.ProduceResponse{Version: version, Topics: each(each(names, behind), func(t wiretest.Topic) kmsg.ProduceResponseTopic {
		return kmsg.ProduceResponseTopic{
			Topic: t.Name, TopicID: t.ID, Partitions: []kmsg.ProduceResponseTopicPartition{kmsg.NewProduceResponseTopicPartition()},
		}
	})}
}

func expectNoAllocation(t *testing.T, request kmsg.Request, response kmsg.Response) {
	t.Helper()
	run, r := replayOf(t, request, response)
	run()
	if n := testing.AllocsPerRun(100, run); n > 0 || r.x.Outcome != exchange.Forwarded || r.x.Refused() {
		t.Errorf("%v allocations for a request of %d bytes, with outcome %d", n, r.x.Header.Size, r.x.Outcome)
	}
}

func TestTheSteadyPathAllocatesNothing(t *testing.T) {
	for _, names := range [][]string{{"orders"}, bothWays} {
		for _, size := range []int{100, 50_000} {
			t.Run(fmt.Sprintf("%d topics of %d bytes", len(names), size), func(t *testing.T) {
				atEachVersion(t, kmsg.Produce, func(t *testing.T, version int16) {
					request := produceTo(version, size, names...)
					expectNoAllocation(t, request, written(version, names...))
					request.TransactionID = new("a transactional id that is too long for the stack")
					expectNoAllocation(t, request, written(version, names...))
				})
				atEachVersion(t, kmsg.Fetch, func(t *testing.T, version int16) {
					expectNoAllocation(t, fetchFrom(version, names...), fetched(version, size, names...))
				})
			})
		}
	}
}
