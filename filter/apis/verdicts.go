package apis

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/filter/exchange"
	"github.com/headgate/headgate/filter/records"
	"github.com/headgate/headgate/filter/wire"
	"github.com/headgate/headgate/payload"
	"github.com/headgate/headgate/payload/avro"
	"github.com/headgate/headgate/policy"
)

const (
	// maxExplained partitions of one request are told why, in at most maxExplanation bytes for each record.
	maxExplained   = 64
	maxExplanation = 512
	// firstRecordErrors is the version of Produce from which an answer can name records.
	firstRecordErrors = 8
)

// retryLater is the only code that every client retries and that also tells it that nothing was written.
var retryLater = kerr.NotEnoughReplicas

// verdicts says how each batch that is refused is answered.
var verdicts = map[payload.Verdict]struct {
	err          *kerr.Error
	reason, text string
}{
	payload.Invalid:   {kerr.InvalidRecord, exchange.InvalidRecord, ""},
	payload.Malformed: {kerr.InvalidRecord, exchange.InvalidRecord, "a partition's records must be one well-formed batch of message format 2"},
	payload.Corrupt:   {kerr.CorruptMessage, exchange.InvalidRecord, "the batch fails its checksum"},
	payload.TooLarge:  {kerr.MessageTooLarge, exchange.RecordsTooLarge, "the request's records are too large once uncompressed or encoded"},
	payload.Waiting:   {retryLater, exchange.SchemaUnavailable, "the topic's schema is not available; nothing was written"},
	payload.Bystander: {retryLater, "", "another batch of this request was refused; nothing was written"},
}

type producedPartition = kmsg.ProduceResponseTopicPartition

func refuses(p *payload.Part) bool {
	return p.Verdict != payload.Valid && p.Verdict != payload.Converted
}

// RefuseTogether refuses all of a Produce's batches if one is refused and the client may be an idempotent KafkaJS, which
// stops at version 7. That rewinds the sequence of every partition in a request that fails, and a broker would take the
// next batch of a partition that had been written for a duplicate, and lose it.
func (x *Exchange) RefuseTogether() {
	parts := x.Job.Parts()
	x.refusedTogether = !x.Fetches() && x.Header.Version < firstRecordErrors && slices.ContainsFunc(parts, func(p payload.Part) bool {
		batch := records.Batch(x.Job.Input(&p))
		return refuses(&p) && batch.Current() && batch.ProducerID() >= 0
	})
	for i := range parts {
		if p := &parts[i]; x.refusedTogether && !refuses(p) {
			p.Verdict = payload.Bystander
		}
	}
}

// finalFirst orders error codes for the clients that report a request's first error alone.
func finalFirst(a, b int16) int {
	switch {
	case (a == retryLater.Code) == (b == retryLater.Code):
		return 0
	case a == retryLater.Code:
		return 1
	}
	return -1
}

// refuseBatches answers for the current topic's refused batches, and counts them.
func (s *Session) refuseBatches(x *Exchange, t *policy.Topic, topic *wire.Part) int {
	w := &s.in
	var answers []producedPartition
	for i := range w.parts {
		p := &w.parts[i]
		if !refuses(p) {
			continue
		}
		verdict := verdicts[p.Verdict]
		code, spoiled := x.trueCode(t, p.Partition, verdict.err.Code)
		answer := refusedPartition(p.Partition, code)
		x.moved.discarded += wastedBytes(p, x.Job.Input(p))
		w.explained++
		if w.explained <= maxExplained && !spoiled {
			explain(&answer, p, verdict.text)
			if verdict.reason != "" && s.inHand.Refusal.Reason == "" {
				s.inHand.Refusal = Refusal{Reason: verdict.reason, Topic: t.Virtual.Name(), Asked: t.Name, Detail: cmp.Or(verdict.text, firstBlame(p))}
			}
		}
		answers = append(answers, answer)
		x.Kept += exchange.EntryWeight + len(answer.ErrorRecords)*(exchange.EntryWeight+maxExplanation)
	}
	slices.SortStableFunc(answers, func(a, b producedPartition) int { return finalFirst(a.ErrorCode, b.ErrorCode) })
	switch len(answers) {
	case 0:
	case topic.Partitions:
		x.refused = append(x.refused, refusedTopic{nameOrID: slices.Clone(topic.Topic), code: answers[0].ErrorCode, answers: answers})
	default:
		if x.faulty == nil {
			x.faulty = map[string][]producedPartition{}
		}
		x.faulty[t.Name] = append(x.faulty[t.Name], answers...)
	}
	return len(answers)
}

// wastedBytes is about how many bytes the gateway has read for a batch that it refuses.
func wastedBytes(p *payload.Part, batch records.Batch) int {
	if p.Verdict != payload.Waiting && batch.Current() && batch.Compressed() {
		return invalidExpansion * len(batch)
	}
	return len(batch)
}

// firstBlame is for the operator, and so holds nothing of the record.
func firstBlame(p *payload.Part) string {
	if len(p.Blamed) == 0 {
		return ""
	}
	return fmt.Sprintf("record %d: %v", p.Blamed[0].Index, p.Blamed[0].Err)
}

func explain(answer *producedPartition, p *payload.Part, text string) {
	for _, blame := range p.Blamed {
		why := avro.ForAuthor(blame.Err)
		why = strings.ToValidUTF8(why[:min(len(why), maxExplanation)], "")
		text = cmp.Or(text, fmt.Sprintf("record %d: %s", blame.Index, why))
		answer.ErrorRecords = append(answer.ErrorRecords, kmsg.ProduceResponseTopicPartitionErrorRecord{RelativeOffset: int32(blame.Index), ErrorMessage: &why})
	}
	answer.ErrorMessage = &text
}

// appendPartitions encodes the refused partitions as they stand inside an answer's topic.
func (x *Exchange) appendPartitions(dst []byte, partitions []producedPartition) []byte {
	answer := func(partitions []producedPartition) kmsg.Response {
		return &kmsg.ProduceResponse{Version: x.Header.Version, Topics: []kmsg.ProduceResponseTopic{{Partitions: partitions}}}
	}
	return append(dst, entriesOf(answer(partitions), answer(nil), len(partitions))...)
}
