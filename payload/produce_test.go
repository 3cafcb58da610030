package payload_test

import (
	"bytes"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/filter/records/recordstest"
	"github.com/headgate/headgate/payload"
	"github.com/headgate/headgate/payload/payloadtest"
	"github.com/headgate/headgate/policy"
)

func TestValidationReadsTheWholePayloadUnderTheSchemaThatConsumersWouldUse(t *testing.T) {
	source := newSource()
	source.Register(2, `"long"`).Deleted = true
	source.Register(3, `syntax = "proto3";`)
	source.Register(4, `"string"`)
	source.FinishRefresh(arrival)
	const byHeader = "__value_schema_id"
	withHeaders := func(value, first, last []byte) recordstest.Batch {
		b := withHeader(value, byHeader, first)
		b.Records[0].Headers = append(b.Records[0].Headers, kmsg.Header{Key: byHeader, Value: last})
		return b
	}
	for name, c := range map[string]struct {
		batch recordstest.Batch
		want  payload.Verdict
	}{
		"an older version":           {recordstest.Of(ada), payload.Valid},
		"a tombstone":                {recordstest.Of(nil), payload.Valid},
		"a GUID in a header":         {withHeader(ada[5:], byHeader, guidName(1)), payload.Valid},
		"a GUID in the value":        {recordstest.Of(append(guidName(1), ada[5:]...)), payload.Valid},
		"a header against a prefix":  {withHeader(ada, byHeader, guidName(4)), payload.Invalid},
		"a null header":              {withHeader(ada, byHeader, nil), payload.Valid},
		"a header twice":             {withHeaders(ada[5:], guidName(1), guidName(1)), payload.Valid},
		"headers that differ":        {withHeaders(ada[5:], guidName(4), guidName(1)), payload.Invalid},
		"a header and a null one":    {withHeaders(ada, guidName(4), nil), payload.Invalid},
		"an empty value":             {recordstest.Of([]byte{}), payload.Invalid},
		"JSON":                       {recordstest.Of(adaJSON), payload.Invalid},
		"a cut payload":              {recordstest.Of(ada[:len(ada)-1]), payload.Invalid},
		"a trailing byte":            {recordstest.Of(append(slices.Clone(ada), 0)), payload.Invalid},
		"a deleted version":          {recordstest.Of([]byte{0, 0, 0, 0, 2, 0}), payload.Invalid},
		"a version that is not Avro": {recordstest.Of([]byte{0, 0, 0, 0, 3, 0}), payload.Invalid},
		"another subject's id":       {recordstest.Of(payloadtest.Value(9, "", "")), payload.Invalid},
	} {
		if part, _ := run(t, policy.Produce, payload.ForProducing(&api.Schema{}, source), c.batch.Encode("none")); part.Verdict != c.want {
			t.Errorf("%s: verdict %d, %v", name, part.Verdict, part.RecordErrors)
		}
	}
	source.Pinned = true
	source.FinishRefresh(arrival)
	if part, _ := run(t, policy.Produce, payload.ForProducing(&api.Schema{}, source), recordstest.Of(ada).Encode("none")); part.Verdict != payload.Invalid {
		t.Errorf("a pinned topic gives another version the verdict %d", part.Verdict)
	}
}

func TestAProduceMustHaveExactlyOneIntactBatchForAPartition(t *testing.T) {
	good := recordstest.Of(ada).Encode("none")
	var miscounted, control kmsg.RecordBatch
	_, _ = miscounted.ReadFrom(good), control.ReadFrom(good)
	miscounted.NumRecords, control.Attributes = 2, 0x20
	flipped, old := slices.Clone(good), slices.Clone(good)
	flipped[len(good)-2], old[16] = 'x', 1
	for name, c := range map[string]struct {
		records []byte
		want    payload.Verdict
	}{
		"none": {nil, payload.Malformed}, "two": {slices.Concat(good, good), payload.Malformed}, "cut": {good[:70], payload.Malformed},
		"old": {old, payload.Malformed}, "control": {recordstest.Seal(control), payload.Malformed},
		"miscounted": {recordstest.Seal(miscounted), payload.Malformed}, "flipped": {flipped, payload.Corrupt},
	} {
		if part, _ := run(t, policy.Produce, payload.ForProducing(&api.Schema{}, newSource()), c.records); part.Verdict != c.want {
			t.Errorf("%s: verdict %d", name, part.Verdict)
		}
	}
}

func TestEncodingChangesValuesAndNothingElse(t *testing.T) {
	source := newSource()
	source.FinishRefresh(arrival)
	rules := payload.ForProducing(&api.Schema{From: "json", Validate: new(false)}, source)
	for _, codec := range recordstest.Codecs {
		sent := recordstest.Of(adaJSON, nil, []byte(`{"email":"ada@example.com","age":36,"name":"Ada"}`))
		sent.Header.ProducerID, sent.Header.FirstSequence, sent.Header.Attributes, sent.Header.FirstTimestamp = 7, 40, 16, 1e12
		sent.Records[0].Key, sent.Records[2].TimestampDelta64 = []byte("key"), 5
		sent.Records[0].Headers = []kmsg.Header{{Key: "trace", Value: []byte("1")}, {Key: "null"}}
		part, got := run(t, policy.Produce, rules, sent.Encode(codec))

		sent.Records[0].Value, sent.Records[2].Value = ada, ada
		want, _ := recordstest.Decode(sent.Encode(codec))
		if diff := cmp.Diff(want, got); diff != "" || part.Counts != (payload.Counts{DroppedFields: 1}) {
			t.Errorf("%s: %+v %s", codec, part.Counts, diff)
		}
	}
}

func TestAHeaderThatWouldOverrideTheEncodedPrefixIsDropped(t *testing.T) {
	rules := payload.ForProducing(&api.Schema{From: "json"}, newSource())
	for _, name := range []string{"__value_schema_id", payload.UnencodedHeader} {
		if _, got := run(t, policy.Produce, rules, withHeader(adaJSON, name, guidName(9)).Encode("none")); len(got[0].Records[0].Headers) > 0 {
			t.Errorf("%s was stored", name)
		}
	}
}

func TestBadRecordsAreNamedByIndexAndPathUpToALimit(t *testing.T) {
	values := append([][]byte{adaJSON, []byte(`{"name":"Ada","email":"","age":36}`)}, slices.Repeat([][]byte{[]byte(`{"name":1}`)}, 100)...)
	part, stored := run(t, policy.Produce, payload.ForProducing(&api.Schema{From: "json"}, newSource()), recordstest.Of(values...).Encode("lz4"))
	if part.Verdict != payload.Invalid || len(stored) > 0 || len(part.RecordErrors) != payload.MaxRecordErrors {
		t.Fatalf("%+v", part)
	}
	for i, path := range []string{"$.*", "$.name"} {
		if recordError := part.RecordErrors[i]; recordError.Index != i+1 || !strings.Contains(recordError.Err.Error(), path) {
			t.Errorf("record %d: %v", recordError.Index, recordError.Err)
		}
	}
}

func TestTheFallbackStoresOnlyJSONAndNeverForLackOfARegistry(t *testing.T) {
	spec, mismatch := &api.Schema{From: "json", FormatAsJsonWhenEncodeFailed: true}, []byte(`{"name": 1}`)
	source := newSource()
	source.FinishRefresh(arrival)
	part, got := run(t, policy.Produce, payload.ForProducing(spec, source), recordstest.Of(mismatch, adaJSON).Encode("none"))
	if first, second := got[0].Records[0], got[0].Records[1]; !bytes.Equal(first.Value, mismatch) || header(first, "headgate-unencoded") != "json" ||
		!bytes.Equal(second.Value, ada) || len(second.Headers) > 0 || part.Counts.Unencoded != 1 {
		t.Errorf("%+v %+v", part.Counts, got)
	}
	if part, _ := run(t, policy.Produce, payload.ForProducing(spec, newSource()), recordstest.Of([]byte("{")).Encode("none")); part.Verdict != payload.Invalid {
		t.Errorf("invalid JSON has the verdict %d", part.Verdict)
	}
	for _, rules := range []*payload.Rules{payload.ForProducing(spec, &payloadtest.Source{}), nil} {
		if part, _ := run(t, policy.Produce, rules, recordstest.Of(mismatch).Encode("none")); part.Verdict != payload.Waiting {
			t.Errorf("with no schema the verdict is %d", part.Verdict)
		}
	}
}

func TestTheBatchesOfARequestShareOneSizeLimit(t *testing.T) {
	source := &payloadtest.Source{}
	source.Register(1, `"bytes"`)
	source.FinishRefresh(epoch)
	const size = 1 << 25
	large := recordstest.Of(append([]byte{0, 0, 0, 0, 1}, make([]byte, size)...)).Encode("zstd")
	job := newJob(policy.Produce, payload.ForProducing(&api.Schema{}, source), large, large, large)
	if used, finished := job.RunWithin(1 << 16); finished || used > 1<<16 {
		t.Errorf("within 64 KiB it used %d", used)
	}
	job.Run()
	if parts := job.Parts(); parts[0].Verdict != payload.Valid || parts[1].Verdict != payload.TooLarge || parts[2].Verdict != payload.TooLarge {
		t.Errorf("%+v", parts)
	}
}

func TestARequestThatDefaultsWouldInflateIsTooLarge(t *testing.T) {
	source := &payloadtest.Source{}
	source.Register(1, `{"type":"record","name":"R","fields":[{"name":"f","type":"string","default":"`+strings.Repeat("x", 10_000)+`"}]}`)
	source.FinishRefresh(epoch)
	empty := recordstest.Of(slices.Repeat([][]byte{[]byte("{}")}, 1000)...)
	if part, stored := run(t, policy.Produce, payload.ForProducing(&api.Schema{From: "json"}, source), empty.Encode("none")); part.Verdict != payload.TooLarge || len(stored) > 0 {
		t.Errorf("verdict %d", part.Verdict)
	}
}

func TestJSONLosesAFieldOrItsEncodingOnlyAfterARefresh(t *testing.T) {
	for _, spec := range []*api.Schema{{From: "json", Validate: new(false)}, {From: "json", FormatAsJsonWhenEncodeFailed: true}} {
		source := newSource()
		source.Lag = time.Second
		rules := payload.ForProducing(spec, source)
		for _, step := range []struct {
			name, field     string
			refreshed, sent time.Duration
			want            payload.Verdict
			asksForARefresh bool
		}{
			{"a new field", "age", -time.Second, 0, payload.Waiting, true},
			{"while a replica may lag", "age", 0, time.Second, payload.Waiting, true},
			{"after that", "age", time.Second, 2 * time.Second, payload.Converted, false},
			{"another field", "height", time.Second, 2 * time.Second, payload.Waiting, true},
			{"the first, by an old view", "age", time.Second, 7 * time.Second, payload.Converted, true},
		} {
			source.FinishRefresh(arrival.Add(step.refreshed))
			job := newJob(policy.Produce, rules, recordstest.Of([]byte(`{"name":"","email":"","`+step.field+`":1}`)).Encode("none"))
			job.Since = arrival.Add(step.sent)
			job.Run()
			if got := job.Parts()[0].Verdict; got != step.want || len(job.DueForRefresh(job.Since)) > 0 != step.asksForARefresh {
				t.Errorf("%v, %s: verdict %d, and %d refreshes are due", spec, step.name, got, len(job.DueForRefresh(job.Since)))
			}
		}
	}
}

func TestNoJSONIsStoredUnderARuleThatTheGatewayDoesNotRun(t *testing.T) {
	source := &payloadtest.Source{}
	source.Register(1, payloadtest.Person).WriteRule = "encrypt"
	source.FinishRefresh(arrival)
	encoding := payload.ForProducing(&api.Schema{From: "json", FormatAsJsonWhenEncodeFailed: true}, source)
	if part, _ := run(t, policy.Produce, encoding, recordstest.Of(adaJSON, []byte("{}")).Encode("none")); part.Verdict != payload.Waiting || encoding.Health() == nil {
		t.Errorf("verdict %d, error %v", part.Verdict, encoding.Health())
	}
	if part, _ := run(t, policy.Produce, payload.ForProducing(&api.Schema{}, source), recordstest.Of(ada).Encode("none")); part.Verdict != payload.Valid {
		t.Errorf("what a serializer wrote has the verdict %d", part.Verdict)
	}
}
