package payload_test

import (
	"slices"
	"testing"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/filter/records/recordstest"
	"github.com/headgate/headgate/payload"
	"github.com/headgate/headgate/payload/avro/avrotest"
	"github.com/headgate/headgate/payload/payloadtest"
	"github.com/headgate/headgate/policy"
)

// BenchmarkJob is for profiling each mode without the proxy. It counts the values' bytes as they come.
func BenchmarkJob(b *testing.B) {
	for _, sample := range avrotest.Samples() {
		source := &payloadtest.Source{}
		plan := source.Register(1, sample.Schema).Plan
		source.FinishRefresh(epoch)
		var texts, values [][]byte
		for size := 0; size < 256<<10; size += len(texts[len(texts)-1]) {
			text := sample.JSON(len(texts))
			value, err := plan.FromJSON([]byte{0, 0, 0, 0, 1}, text, nil, payload.MaxExpanded)
			if err != nil {
				b.Fatal(err)
			}
			texts, values = append(texts, text), append(values, value)
		}
		for _, mode := range []struct {
			name      string
			direction policy.Access
			rules     *payload.Rules
			values    [][]byte
		}{
			{"validate", policy.Produce, payload.ForProducing(&api.Schema{}, source), values},
			{"from-json", policy.Produce, payload.ForProducing(&api.Schema{From: "json"}, source), texts},
			{"as-json", policy.Consume, consuming(b, source, "json"), values},
		} {
			for _, codec := range recordstest.Codecs {
				batch := recordstest.Of(mode.values...).Encode(codec)
				b.Run(mode.name+"/"+codec+"/"+sample.Name, func(b *testing.B) {
					b.SetBytes(int64(len(slices.Concat(mode.values...))))
					b.ReportAllocs()
					for b.Loop() {
						job := newJob(mode.direction, mode.rules, batch)
						job.Run()
						if job.Parts()[0].Verdict > payload.Converted {
							b.Fatal(job.Parts()[0])
						}
						job.Free()
					}
				})
			}
		}
	}
}
