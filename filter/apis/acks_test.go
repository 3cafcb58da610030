package apis

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"pgregory.net/rapid"

	"github.com/headgate/headgate/filter/wire/wiretest"
)

func TestNoWriteWithFewerAcksReachesATopicThatDemandsAll(t *testing.T) {
	names := []string{"orders", "same-length", "open", "payments-under-a-longer-name"}
	spec := newSpec(names, nil)
	spec.GetVirtualTopics()["orders"].Produce.Acks, spec.GetVirtualTopics()["open"].Produce.Acks = "all", "all"
	rapid.Check(t, func(t *rapid.T) {
		r := &relay{Session: sessionUnder(t, spec), t: t, split: func(frame []byte) []wiretest.Delivery { return wiretest.Split(t, frame) }}
		asked := rapid.SliceOfNDistinct(rapid.SampledFrom(names), 1, len(names), rapid.ID).Draw(t, "asked")
		request := produceTo(rapid.Int16Range(table[kmsg.Produce].Versions.Min, table[kmsg.Produce].Versions.Max).Draw(t, "version"), 100, asked...)
		request.Acks = rapid.SampledFrom([]int16{-1, 0, 1}).Draw(t, "acks")
		passed, told, response := map[string]int16{}, map[string]int16{}, &kmsg.ProduceResponse{Version: request.Version}
		for _, name := range asked {
			if request.Acks != -1 && (name == "orders" || name == "open") {
				told[name] = kerr.InvalidRequiredAcks.Code
			} else {
				passed[sourceOf[name]], told[name] = 0, 0
				response.Topics = append(response.Topics, kmsg.ProduceResponseTopic{Topic: behind(name).Name, TopicID: behind(name).ID})
			}
		}
		sent := map[string]int16{}
		if forwarded := r.send(request); forwarded != nil {
			for _, void := range takeVoid(forwarded.(*kmsg.ProduceRequest)) {
				response.Topics = append(response.Topics, kmsg.ProduceResponseTopic{Topic: void.Name, TopicID: void.ID})
			}
			sent = outcomes(forwarded)
		}
		expect(t, "the topics that the broker got", sent, passed)
		if request.Acks != 0 {
			expect(t, "the answer", outcomes(r.answer(response)), told)
		}
	})
}
