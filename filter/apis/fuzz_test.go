package apis

import (
	"errors"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/filter/exchange"
	"github.com/headgate/headgate/filter/wire"
	"github.com/headgate/headgate/filter/wire/wiretest"
	"github.com/headgate/headgate/policy"
)

func FuzzRequestsReachOnlyWhatIsGranted(f *testing.F) {
	for _, key := range relayedKeys() {
		for version := table[key].Versions.Min; version <= table[key].Versions.Max; version++ {
			f.Add(key.Int16(), version, uint8(version), sampleRequest(key, version, "orders", "theirs", "feed.eu").AppendTo(nil))
		}
	}
	session := newSession(f, producible, consumable)
	f.Fuzz(func(t *testing.T, key, version int16, delivery uint8, body []byte) {
		if !Offers(nil, key, version) || table[key].handler == nil {
			return
		}
		request := kmsg.RequestForKey(key)
		request.SetVersion(version)
		frame := wire.SetSize(append(wire.RequestHeader{Key: key, Version: version}.AppendTo(nil, nil, request.IsFlexible()), body...), 0)
		r := &relay{Session: new(*session), t: t}
		r.begin(frame)
		err := r.resume(wiretest.Every(8*int(delivery)+1, frame)...)
		if errors.Is(err, wire.ErrShort) {
			t.Fatal("the session waits for more of a whole frame")
		}
		sent, sentErr := r.forwarded()
		if (err == nil) != (sentErr == nil) && len(r.toBroker.Sent) > 0 {
			t.Fatalf("the session said %v, and a broker would say %v", err, sentErr)
		}
		if sent == nil || sentErr != nil {
			return
		}
		for _, name := range valuesOf[string](sent, topicFields...) {
			if strings.Trim(name, exchange.RefusedMark) != "" && r.Catalog.BySource(r.Subscription, policy.Describe, name) == nil {
				t.Errorf("the broker was asked about topic %q", name)
			}
		}
		for _, id := range valuesOf[[16]byte](sent, "TopicID") {
			if id != voidID && r.Catalog.BySourceID(r.Subscription, policy.Describe, id) == nil {
				t.Errorf("the broker was asked about topic id %q", id)
			}
		}
		for _, id := range valuesOf[string](sent, idFields...) {
			if !strings.HasPrefix(id, "hg.acme.") && !strings.HasPrefix(id, "kept-") {
				t.Errorf("the broker was asked about id %q", id)
			}
		}
	})
}

func FuzzDataPathAnswersEndWholeOrInAnError(f *testing.F) {
	requests := []kmsg.Request{
		produceTo(8, 1, "orders", "theirs"), produceTo(13, 1, "orders"),
		fetchFrom(4, "orders", "open"), fetchFrom(12, "orders", "theirs"), fetchFrom(18, "orders"),
	}
	for i, request := range requests {
		f.Add(uint8(i), uint8(255), sampleResponse(request).AppendTo(nil))
		f.Add(uint8(i), uint8(1), fetched(request.GetVersion(), 20, "orders").AppendTo(nil))
	}
	session := newSession(f, producible, consumable)
	f.Fuzz(func(t *testing.T, which, delivery uint8, body []byte) {
		r, request := &relay{Session: new(*session), t: t, split: inDeliveriesOf(8*int(delivery) + 1)}, requests[int(which)%len(requests)]
		r.send(request)
		err := r.tryAnswer(wire.SetSize(append(wire.AppendResponseHeader(nil, correlationID, request.IsFlexible()), body...), 0))
		if errors.Is(err, wire.ErrShort) {
			t.Fatal("the session waits for more of a whole frame")
		}
		if sent := wire.NewReader(r.toClient.Sent, false); err == nil && int(sent.Int32()) != sent.Left() {
			t.Fatalf("the client was sent a frame of the wrong size: %q", r.toClient.Sent)
		}
	})
}
