package apis

import (
	"bytes"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/filter/exchange"
	"github.com/headgate/headgate/filter/wire"
	"github.com/headgate/headgate/filter/wire/wiretest"
)

// kmsg reads a request and ignores what follows it.
func TestBytesPastARequestsEndNeverReachTheBroker(t *testing.T) {
	const trailer = "\x00\x00\x00\x00smuggled"
	atEachAPIAndVersion(t, func(t *testing.T, key kmsg.Key, version int16) {
		r, frame := newRelay(t), wire.SetSize(append(frameOf(sampleRequest(key, version, "orders")), trailer...), 0)
		r.begin(frame)
		if err := r.resume(wiretest.Whole(frame)...); bytes.Contains(r.toBroker.Sent, []byte(trailer)) {
			t.Errorf("the session said %v, and the broker was sent %q", err, r.toBroker.Sent)
		}
	})
}

func TestTheClientIdThatUnlocksInternalTopicsAtABrokerUnlocksNoneHere(t *testing.T) {
	r, frame := newRelay(t), wire.RequestFrame(correlationID, []byte("__admin_client"), produceTo(9, 100, "__consumer_offsets"))
	r.begin(frame)
	expectError(t, r.resume(wiretest.Whole(frame)...), nil)
	expect(t, "bytes to the broker, and the refusal", []any{len(r.toBroker.Sent), r.step.Refusal.Reason}, []any{0, exchange.TopicNotGranted})
}

func TestABrokersCallToBootstrapAgainReachesTheClient(t *testing.T) {
	r := newRelay(t)
	r.send(&kmsg.MetadataRequest{Version: 13})
	told := r.answer(&kmsg.MetadataResponse{Version: 13, ErrorCode: kerr.RebootstrapRequired.Code}).(*kmsg.MetadataResponse)
	expect(t, "the error", told.ErrorCode, kerr.RebootstrapRequired.Code)
}

type inDebt struct{ unlimited }

func (inDebt) Debt(*exchange.Route) time.Duration { return 500 * time.Millisecond }

func TestAClientIsToldTheLargerOfTheBrokersAndTheGatewaysThrottleTime(t *testing.T) {
	spec, quota := newSpec(producible, consumable), &api.Quota{BytesPerSecond: new(int64(1000))}
	spec.VirtualTopics["orders"].Produce.Quota, spec.VirtualTopics["orders"].Consume.Quota = quota, quota
	r := &relay{Session: sessionUnder(t, spec), t: t, split: wiretest.Whole}
	r.Limits = inDebt{}
	for brokers, want := range map[int32]int32{100: 500, 900: 900} {
		r.send(produceTo(9, 100, "orders"))
		produced := r.answer(&kmsg.ProduceResponse{Version: 9, ThrottleMillis: brokers}).(*kmsg.ProduceResponse)
		r.send(fetchFrom(12, "orders"))
		got := r.answer(&kmsg.FetchResponse{Version: 12, ThrottleMillis: brokers}).(*kmsg.FetchResponse)
		expect(t, "the throttle exchange.Times", []int32{produced.ThrottleMillis, got.ThrottleMillis}, []int32{want, want})
	}
}
