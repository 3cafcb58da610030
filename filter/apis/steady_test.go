package apis

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/filter/wire"
	"github.com/headgate/headgate/filter/wire/wiretest"
)

const (
	bulk       = 1 << 20
	socketRead = 16 << 10
)

// expectNoRecordsCopied allows for a frame's head and the fields around one partition's records.
func expectNoRecordsCopied(t *testing.T, pipe *wiretest.Pipe) {
	t.Helper()
	if len(pipe.Sent) < bulk || pipe.Copied > 128 {
		t.Errorf("%d of %d bytes were copied", pipe.Copied, len(pipe.Sent))
	}
}

func TestALargeWriteNeverGrowsByLessThanThirtyTwoBytesWhereItHasTaggedFields(t *testing.T) {
	for name, split := range map[string]func([]byte) []wiretest.Delivery{"whole": wiretest.Whole, "streaming": inDeliveriesOf(socketRead)} {
		for version, want := range map[int16]int{8: 10, 12: 64, 13: 0} {
			r, request := newRelay(t), produceTo(version, bulk, "orders")
			r.split = split
			r.send(request)
			if growth := len(r.toBroker.Sent) - len(frameOf(request)); growth != want {
				t.Errorf("%s, version %d: it grew by %d bytes, want %d", name, version, growth, want)
			}
		}
	}
}

func TestRecordsAreNotCopiedWhereOnlyIdsOrAFramesHeadChange(t *testing.T) {
	// By name, only the first topic's name may change its length.
	topicsAt := func(version int16) []string {
		if version >= 13 {
			return bothWays
		}
		return []string{"orders"}
	}
	for name, split := range map[string]func([]byte) []wiretest.Delivery{"whole": wiretest.Whole, "streaming": inDeliveriesOf(socketRead)} {
		t.Run(name, func(t *testing.T) {
			atEachVersion(t, kmsg.Produce, func(t *testing.T, version int16) {
				r, request := newRelay(t), produceTo(version, bulk, topicsAt(version)...)
				r.split, request.TransactionID = split, new("txn")
				r.send(request)
				expectNoRecordsCopied(t, &r.toBroker)
			})
			atEachVersion(t, kmsg.Fetch, func(t *testing.T, version int16) {
				r := newRelay(t)
				r.split = split
				r.send(fetchFrom(version, topicsAt(version)...))
				r.answer(fetched(version, bulk, topicsAt(version)...))
				expectNoRecordsCopied(t, &r.toClient)
			})
		})
	}
}

func TestAFetchAnswerUnderNamesOfOtherLengthsStreams(t *testing.T) {
	r, frame := newRelay(t), wire.ResponseFrame(correlationID, fetched(12, bulk, bothWays...))
	r.send(fetchFrom(12, bothWays...))
	for _, delivery := range wiretest.Every(socketRead, frame) {
		_ = feed(&r.toClient, []wiretest.Delivery{delivery}, func(e *wire.Editor) error { return r.takeResponse(len(frame), e) })
		if held := r.toClient.Backlog.Len(); held > 128 {
			t.Fatalf("%d bytes are held", held)
		}
	}
	if len(r.toClient.Sent) < len(bothWays)*bulk || r.StreamingResponse() {
		t.Errorf("the answer stopped after %d bytes", len(r.toClient.Sent))
	}
}

func TestAWriteToSeveralTopicsUnderNamesOfOtherLengthsStreams(t *testing.T) {
	r, frame := newRelay(t), frameOf(produceTo(9, bulk, bothWays...))
	r.begin(frame)
	for _, delivery := range wiretest.Every(socketRead, frame) {
		_ = r.resume(delivery)
		if r.toBroker.Backlog.Len() > 128 {
			t.Fatalf("%d bytes are held", r.toBroker.Backlog.Len())
		}
	}
	sent, err := r.forwarded()
	expectError(t, err, nil)
	expect(t, "topics", valuesOf[string](sent, "Topic"), each(bothWays, func(name string) string { return sourceOf[name] }))
}
