package payload_test

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/filter/records"
	"github.com/headgate/headgate/filter/records/recordstest"
	"github.com/headgate/headgate/payload"
	"github.com/headgate/headgate/payload/avro"
	"github.com/headgate/headgate/payload/payloadtest"
	"github.com/headgate/headgate/policy"
)

func TestDecodingKeepsOffsetsGapsEpochsAndControlBatches(t *testing.T) {
	for _, codec := range recordstest.Codecs {
		compacted, marker, emptied := recordstest.Of(ada, nil), recordstest.Of([]byte{0, 0, 0, 0, 0, 0}), recordstest.Of()
		compacted.Header.FirstOffset, compacted.Header.LastOffsetDelta, compacted.Header.PartitionLeaderEpoch = 10, 9, 3
		compacted.Records[0].OffsetDelta, compacted.Records[1].OffsetDelta = 2, 7
		marker.Header.FirstOffset, marker.Header.Attributes = 20, 0x30
		emptied.Header.FirstOffset, emptied.Header.LastOffsetDelta = 21, 4
		log := func() []byte {
			return slices.Concat(compacted.Encode(codec), marker.Encode("none"), emptied.Encode("none"))
		}
		cutOff := recordstest.Of(ada).Encode("none")
		part, got := run(t, policy.Consume, consuming(t, newSource(), "json"), append(log(), cutOff[:len(cutOff)-1]...))

		compacted.Records[0].Value = adaJSON
		want, _ := recordstest.Decode(log())
		if diff := cmp.Diff(want, got); diff != "" || part.Verdict != payload.Converted {
			t.Errorf("%s: verdict %d, %s", codec, part.Verdict, diff)
		}
	}
}

func TestAFieldAKeyAndAHeaderHashAlikeInEveryFormat(t *testing.T) {
	mac := hmac.New(sha256.New, []byte("the key"))
	mac.Write([]byte("ada@example.com"))
	hash := hex.EncodeToString(mac.Sum(nil))
	hashed := &api.Redaction_Hash{Hash: &api.KeyedHash{}}
	redactions := []*api.Redaction{
		{Target: &api.Redaction_Path{Path: "$.email"}, Replacement: hashed},
		{Target: &api.Redaction_Key{Key: true}, Replacement: hashed},
		{Target: &api.Redaction_Header{Header: "who"}, Replacement: hashed},
		{Target: &api.Redaction_Header{Header: "what"}, Replacement: &api.Redaction_Replace{}},
	}
	asJSON := `{"name":"Ada","email":"` + hash + `"}`
	for name, c := range map[string]struct {
		rules  *payload.Rules
		stored []byte
		want   string
	}{
		"Avro":         {consuming(t, newSource(), "", redactions...), ada, string(ada[:9]) + "\x80\x01" + hash},
		"Avro as JSON": {consuming(t, newSource(), "json", redactions...), ada, asJSON},
		"JSON":         {consuming(t, nil, "", redactions...), adaJSON, asJSON},
	} {
		batch := recordstest.Of(c.stored, nil)
		email := []byte("ada@example.com")
		batch.Records[0].Key, batch.Records[0].Headers = email, []kmsg.Header{{Key: "who", Value: email}, {Key: "what", Value: email}, {Key: "who", Value: email}}
		_, got := run(t, policy.Consume, c.rules, batch.Encode("snappy"))
		want := []kmsg.Record{
			{Key: []byte(hash), Value: []byte(c.want), Headers: []kmsg.Header{{Key: "who", Value: []byte(hash)}, {Key: "what", Value: []byte{}}, {Key: "who", Value: []byte(hash)}}},
			{OffsetDelta: 1},
		}
		if diff := cmp.Diff(want, got[0].Records); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestAPermanentlyInvalidRecordArrivesEmptyWithTheReason(t *testing.T) {
	source := &payloadtest.Source{}
	source.Register(2, strings.Replace(payloadtest.Person, `"email"`, `"mail"`, 1)).Purged = true
	source.Register(3, `syntax = "proto3";`).Purged = true
	source.Register(1, payloadtest.Person)
	source.FinishRefresh(arrival)
	var garbled kmsg.RecordBatch
	_ = garbled.ReadFrom(recordstest.Of(ada).Encode("none"))
	garbled.Attributes = 1
	redacting := consuming(t, source, "json", replaceWithStar("$.email"))
	for _, c := range []struct {
		want   string
		rules  *payload.Rules
		stored []byte
	}{
		{"not_avro", redacting, recordstest.Of(adaJSON).Encode("none")},
		{"unknown_schema", redacting, recordstest.Of(payloadtest.Value(9, "", "")).Encode("none")},
		{"unknown_schema", redacting, recordstest.Of(payloadtest.Value(3, "", "")).Encode("none")},
		{"invalid_avro", redacting, recordstest.Of(ada[:12]).Encode("none")},
		{"not_redactable", redacting, recordstest.Of(payloadtest.Value(2, "Ada", "ada@example.com")).Encode("none")},
		{"not_redactable", redacting, withHeader(adaJSON, payload.UnencodedHeader, nil).Encode("none")},
		{"invalid_json", consuming(t, nil, "", replaceWithStar("$.email")), recordstest.Of(adaJSON[:30]).Encode("none")},
		{"bad_batch", redacting, recordstest.Seal(garbled)},
		{"too_large", redacting, recordstest.Of(make([]byte, payload.MaxExpanded)).Encode("zstd")},
		{"old_format", redacting, (&kmsg.MessageV1{MessageSize: int32(22 + len(ada)), Magic: 1, Value: ada}).AppendTo(nil)},
	} {
		part, got := run(t, policy.Consume, c.rules, c.stored)
		if r := got[0].Records[0]; r.Value == nil || len(r.Value) > 0 || header(r, "headgate-withheld") != c.want || part.Counts.Withheld != 1 {
			t.Errorf("%s: %+v, %+v", c.want, r, part.Counts)
		}
	}
}

func TestAPartitionWaitsAtAVersionThatTheGatewayCannotUseAndTheOperatorIsTold(t *testing.T) {
	for want, definition := range map[string]string{
		"unknown type":       `"Nothing"`,
		"cannot be redacted": strings.Replace(payloadtest.Person, `"email"`, `"mail"`, 1),
	} {
		source := &payloadtest.Source{}
		source.Register(2, definition)
		source.Register(1, payloadtest.Person)
		source.FinishRefresh(arrival.Add(time.Hour))
		rules := consuming(t, source, "json", replaceWithStar("$.email"))
		if errs := rules.Errors(); rules.Health() != nil || len(errs) != 1 || !strings.Contains(errs[0].Error(), want) {
			t.Errorf("before any record: %v, and of all versions %v", rules.Health(), errs)
		}
		stored := slices.Concat(recordstest.Of(ada).Encode("none"), recordstest.Of(payloadtest.Value(2, "", "")).Encode("none"))
		part, got := run(t, policy.Consume, rules, stored)
		if err := rules.Health(); part.Verdict != payload.Waiting || len(got) != 1 || err == nil || !strings.Contains(err.Error(), want) || !rules.Stalled("acme", arrival) {
			t.Errorf("%s: verdict %d, %d batches, %v", want, part.Verdict, len(got), err)
		}
		source.Register(2, definition).Purged = true
		source.Register(1, payloadtest.Person)
		source.FinishRefresh(arrival.Add(time.Hour))
		if part, _ := run(t, policy.Consume, rules, stored); part.Counts.Withheld != 1 || rules.Health() != nil {
			t.Errorf("%s, once it is permanently deleted: %+v, %v", want, part, rules.Health())
		}
	}
}

func TestAmongSeveralSubjectsAPathAppliesToThoseThatHaveEverHadIt(t *testing.T) {
	version := func(id int32, subject, field string) *payload.Version {
		plan, err := payload.Compile(strings.Replace(payloadtest.Person, "email", field, 1))
		return &payload.Version{ID: id, Subject: subject, Plan: plan, Err: err}
	}
	person, pet, renamed := version(1, "person", "email"), version(2, "pet", "breed"), version(3, "person", "mail")
	view := &payload.View{AsOf: arrival, Named: pet, Latest: map[string]*payload.Version{"person": person, "pet": pet}, ByID: map[int32]*payload.Version{1: person, 2: pet}}
	rules := consuming(t, payload.Snapshot{Found: view}, "json", replaceWithStar("$.email"))
	_, got := run(t, policy.Consume, rules, recordstest.Of(ada, payloadtest.Value(2, "Rex", "pug")).Encode("none"))
	if r := got[0].Records; string(r[0].Value) != `{"name":"Ada","email":"*"}` || string(r[1].Value) != `{"name":"Rex","breed":"pug"}` {
		t.Errorf("%+v", r)
	}
	if consuming(t, payload.Snapshot{Found: view}, "json", replaceWithStar("$.phone")).Health() == nil {
		t.Error("a path that no subject has causes no error")
	}
	view.Latest["person"], view.ByID[3] = renamed, renamed
	view.Latest["staff"], view.ByID[4] = version(4, "staff", "email"), version(4, "staff", "email")
	if err := consuming(t, payload.Snapshot{Found: view}, "json", replaceWithStar("$.email")).Health(); err == nil || !strings.Contains(err.Error(), `subject "person"`) {
		t.Errorf("when one subject renames the field: %v", err)
	}
}

func TestAVersionInTwoSubjectsCannotBypassTheRedactionsOfOne(t *testing.T) {
	compiled := func(definition string) *avro.Plan {
		plan, err := payload.Compile(definition)
		if err != nil {
			t.Fatal(err)
		}
		return plan
	}
	shared := &payload.Version{ID: 1, Subject: "pet", SharedWith: "person\n", Plan: compiled(strings.Replace(payloadtest.Person, "email", "mail", 1))}
	renamed := &payload.Version{ID: 2, Subject: "person", Plan: compiled(payloadtest.Person)}
	view := &payload.View{
		AsOf: arrival, Named: shared, Latest: map[string]*payload.Version{"pet": shared, "person": renamed}, ByID: map[int32]*payload.Version{1: shared, 2: renamed},
	}
	job := newJob(policy.Consume, consuming(t, payload.Snapshot{Found: view}, "json", replaceWithStar("$.email")), recordstest.Of(ada).Encode("none"))
	job.Run()
	if output := job.Output(&job.Parts()[0]); len(output) > 0 {
		t.Errorf("the consumer gets %q", output)
	}
}

func TestOnlyTheLastOfConflictingSchemaHeadersIsUsedAndForwarded(t *testing.T) {
	stored := recordstest.Of(ada[5:])
	stored.Records[0].Headers = []kmsg.Header{{Key: "__value_schema_id", Value: guidName(9)}, {Key: "__value_schema_id", Value: guidName(1)}}
	_, got := run(t, policy.Consume, consuming(t, newSource(), "", replaceWithStar("$.email")), stored.Encode("none"))
	if r := got[0].Records[0]; string(r.Value) != "\x06Ada\x02*" || !cmp.Equal(r.Headers, stored.Records[0].Headers[1:]) {
		t.Errorf("%+v", r)
	}
}

func TestJSONThatWasStoredUnencodedReachesConsumersOfJSON(t *testing.T) {
	_, got := run(t, policy.Consume, consuming(t, newSource(), "json"), withHeader([]byte(`[1]`), payload.UnencodedHeader, nil).Encode("none"))
	if value := got[0].Records[0].Value; string(value) != `[1]` {
		t.Errorf("%q", value)
	}
}

func TestACorruptBatchStaysCorruptAndShowsNothing(t *testing.T) {
	stored := recordstest.Of(ada).Encode("none")
	records.Batch(stored).Spoil()
	job := newJob(policy.Consume, consuming(t, newSource(), "json"), stored)
	job.Run()
	if output := job.Output(&job.Parts()[0]); records.Batch(output).Intact() || bytes.Contains(output, []byte("Ada")) {
		t.Errorf("%q", output)
	}
}

func TestAPartitionWaitsAtASchemaThatTheLastRefreshMayHaveMissed(t *testing.T) {
	source := newSource()
	rules, newer := consuming(t, source, "json"), recordstest.Of([]byte("rubbish"), payloadtest.Value(2, "Bo", ""))
	newer.Header.FirstOffset = 1
	stored := slices.Concat(recordstest.Of(ada).Encode("none"), newer.Encode("none"), recordstest.Of(ada).Encode("none"))
	if part, got := run(t, policy.Consume, rules, stored); part.Verdict != payload.Waiting || part.FirstUnsentOffset != 1 || len(got) != 1 || part.Counts.Withheld > 0 {
		t.Errorf("%+v, %d batches", part, len(got))
	}
	if !rules.Stalled("acme", arrival) || len(source.Asked) != 1 || rules.Health() != nil {
		t.Errorf("the rules are not stalled, or the operator is alarmed by %v", rules.Health())
	}
	source.Register(2, payloadtest.Person)
	source.FinishRefresh(arrival)
	if part, got := run(t, policy.Consume, rules, stored); part.Verdict != payload.Converted || len(got) != 3 || rules.Stalled("acme", arrival) {
		t.Errorf("after a refresh: %+v, %d batches", part, len(got))
	}
}

func TestShareGroupsStopAcquiringSoonAfterARegistryOutageEvenWithNoUnknownSchema(t *testing.T) {
	source := newSource()
	rules := consuming(t, source, "json")
	source.FinishRefresh(arrival)
	for _, step := range []struct {
		age       time.Duration
		stalled   bool
		refreshes int
	}{{20 * time.Second, false, 0}, {21 * time.Second, false, 1}, {21 * time.Second, false, 1}, {41 * time.Second, true, 2}} {
		if stalled := rules.Stalled("acme", arrival.Add(step.age)); stalled != step.stalled || len(source.Asked) != step.refreshes {
			t.Errorf("after %v: stalled is %v, and %d refreshes were asked for", step.age, stalled, len(source.Asked))
		}
	}
}

func TestOneRefreshDecidesOnlyTheBatchesThatWereFetchedBeforeIt(t *testing.T) {
	source := newSource()
	rules := consuming(t, source, "json")
	unknownIDAt := func(offset int64) []byte {
		batch := recordstest.Of(payloadtest.Value(9, "", ""))
		batch.Header.FirstOffset = offset
		return batch.Encode("none")
	}
	run(t, policy.Consume, rules, slices.Concat(unknownIDAt(0), unknownIDAt(1)))
	source.FinishRefresh(arrival)

	job := newJob(policy.Consume, rules, slices.Concat(unknownIDAt(0), unknownIDAt(1), unknownIDAt(2)), unknownIDAt(0))
	job.Since = arrival.Add(time.Minute)
	job.Run()
	if same, other := job.Parts()[0], job.Parts()[1]; same.Counts.Withheld != 2 || same.Verdict != payload.Waiting || other.Counts.Withheld > 0 {
		t.Errorf("the partition that was fetched again: %+v; another: %+v", same, other)
	}
}

func TestHidingOnlyAKeyNeedsNoRegistry(t *testing.T) {
	rules := consuming(t, &payloadtest.Source{}, "", &api.Redaction{Target: &api.Redaction_Key{Key: true}, Replacement: &api.Redaction_Replace{}})
	if _, got := run(t, policy.Consume, rules, recordstest.Of(ada).Encode("none")); len(got) != 1 || !bytes.Equal(got[0].Records[0].Value, ada) {
		t.Errorf("%+v", got)
	}
}

func TestValuesThatExpandAndThenFailCountAgainstTheSizeLimit(t *testing.T) {
	source := &payloadtest.Source{}
	source.Register(1, `{"type":"record","name":"R","fields":[{"name":"filler","type":"string","default":"`+strings.Repeat("x", 1000)+`"},
		{"name":"nulls","type":{"type":"array","items":"null"}}]}`)
	source.FinishRefresh(arrival)
	trailing := []byte{0, 0, 0, 0, 1, 0, 0xd0, 0x0f, 0, 0} // 1,000 nulls, and a byte too many
	long := &api.Redaction{Target: &api.Redaction_Path{Path: "$.filler"}, Replacement: &api.Redaction_Replace{Replace: strings.Repeat("*", 1000)}}
	for name, c := range map[string]struct {
		direction policy.Access
		rules     *payload.Rules
		value     []byte
	}{
		"decoding":  {policy.Consume, consuming(t, source, "json"), trailing},
		"redacting": {policy.Consume, consuming(t, source, "", long), trailing},
		"encoding":  {policy.Produce, payload.ForProducing(&api.Schema{From: "json", FormatAsJsonWhenEncodeFailed: true}, source), []byte("{}")},
	} {
		job := newJob(c.direction, c.rules, recordstest.Of(slices.Repeat([][]byte{c.value}, 100)...).Encode("none"))
		if _, finished := job.RunWithin(32 << 10); finished {
			t.Errorf("%s: 100 KB were written within 32 KiB", name)
		}
		job.Run()
		if job.Parts()[0].Counts.Withheld+job.Parts()[0].Counts.Unencoded != 100 {
			t.Errorf("%s: %+v", name, job.Parts()[0])
		}
	}
}

func TestAPathThatMatchesNothingStopsTheTopicAndSaysSo(t *testing.T) {
	rules := consuming(t, newSource(), "json", replaceWithStar("$.e_mail"))
	part, got := run(t, policy.Consume, rules, recordstest.Of(ada).Encode("none"))
	if err := rules.Health(); part.Verdict != payload.Waiting || len(got) > 0 || err == nil || !strings.Contains(err.Error(), "$.e_mail") {
		t.Errorf("verdict %d, %d batches, %v", part.Verdict, len(got), err)
	}
}

func TestBatchesThatDoNotFitAnAnswerAreLeftForTheNext(t *testing.T) {
	keyless := consuming(t, nil, "", &api.Redaction{Target: &api.Redaction_Key{Key: true}, Replacement: &api.Redaction_Replace{}})
	for codec, size := range map[string]int{"zstd": payload.MaxExpanded * 2 / 3, "none": payload.MaxAnswerSize} {
		first, second := recordstest.Of(make([]byte, size)), recordstest.Of(make([]byte, size))
		second.Header.FirstOffset = 1
		part, got := run(t, policy.Consume, keyless, append(first.Encode(codec), second.Encode(codec)...))
		if part.Verdict != payload.TooLarge || part.FirstUnsentOffset != 1 || len(got) != 1 || len(got[0].Records[0].Value) != size {
			t.Errorf("%s: %+v, %d batches", codec, part, len(got))
		}
	}
}

func FuzzNoStoredValueGetsPastARedaction(f *testing.F) {
	f.Add(ada, []byte{})
	f.Add(ada[5:], guidName(1))
	rules := consuming(f, newSource(), "json", replaceWithStar("$.email"), replaceWithStar("$.name"))
	f.Fuzz(func(t *testing.T, value, named []byte) {
		batch := recordstest.Of(value)
		if len(named) > 0 {
			batch = withHeader(value, "__value_schema_id", named)
		}
		_, got := run(t, policy.Consume, rules, batch.Encode("none"))
		for _, b := range got {
			if shown := string(b.Records[0].Value); shown != "" && shown != `{"name":"*","email":"*"}` {
				t.Fatalf("%q", shown)
			}
		}
	})
}
