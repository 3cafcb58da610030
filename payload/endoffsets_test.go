package payload_test

import (
	"testing"
	"time"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/filter/records/recordstest"
	"github.com/headgate/headgate/payload"
	"github.com/headgate/headgate/payload/payloadtest"
	"github.com/headgate/headgate/policy"
)

func TestAnEndOffsetDatesOnlyTheBatchesBelowIt(t *testing.T) {
	source := newSource()
	source.Ends = map[payload.Partition]payload.End{{}: {At: arrival, Offset: 100, LeaderEpoch: 4}}
	rules, err := payload.ForConsuming(&api.ConsumeControls{Schema: &api.Schema{As: "json"}}, source, source.ReadEnds, nil)
	if err != nil {
		t.Fatal(err)
	}
	run(t, policy.Consume, rules, recordstest.Of(payloadtest.Value(9, "", "")).Encode("none"))
	source.FinishRefresh(arrival)
	for name, c := range map[string]struct {
		topic     policy.Topic
		partition int32
		offset    int64
		epoch     int32
		want      payload.Verdict
	}{
		"below":                     {offset: 99, epoch: 4, want: payload.Converted},
		"written since":             {offset: 100, epoch: 4, want: payload.Waiting},
		"after a truncation":        {offset: 50, epoch: 5, want: payload.Waiting},
		"in another partition":      {partition: 1, want: payload.Waiting},
		"in a topic that is remade": {topic: policy.Topic{SourceID: policy.TopicID{1}}, want: payload.Waiting},
	} {
		batch := recordstest.Of(payloadtest.Value(8, "", ""))
		batch.Header.FirstOffset, batch.Header.PartitionLeaderEpoch = c.offset, c.epoch
		stored, job := batch.Encode("none"), payload.NewJob(policy.Consume)
		job.Since = arrival.Add(time.Second)
		copy(job.Add(0, c.partition, &c.topic, rules, len(stored)), stored)
		job.Run()
		if got := job.Parts()[0].Verdict; got != c.want {
			t.Errorf("%s: verdict %d", name, got)
		}
	}
}
