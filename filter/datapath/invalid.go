package datapath

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/filter/exchange"
	"github.com/headgate/headgate/filter/records"
	"github.com/headgate/headgate/payload"
	"github.com/headgate/headgate/payload/avro"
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
	payload.Invalid:            {kerr.InvalidRecord, exchange.InvalidRecord, ""},
	payload.Malformed:          {kerr.InvalidRecord, exchange.InvalidRecord, "a partition's records must be one well-formed batch of message format 2"},
	payload.Corrupt:            {kerr.CorruptMessage, exchange.InvalidRecord, "the batch fails its checksum"},
	payload.TooLarge:           {kerr.MessageTooLarge, exchange.RecordsTooLarge, "the request's records are too large once uncompressed or encoded"},
	payload.Waiting:            {retryLater, exchange.SchemaUnavailable, "the topic's schema is not available; nothing was written"},
	payload.RejectedWithOthers: {retryLater, "", "another batch of this request was refused; nothing was written"},
}

type producedPartition = kmsg.ProduceResponseTopicPartition

func isRefused(p *payload.Part) bool {
	return p.Verdict != payload.Valid && p.Verdict != payload.Converted
}

// RefuseTogether refuses all of a Produce's batches if one is refused and the client may be an idempotent KafkaJS, which
// stops at version 7. That rewinds the sequence of every partition in a request that fails, so in a partition that had been
// written, a broker would treat the next batch as a duplicate and lose it.
func (x *Transfer) RefuseTogether() {
	parts := x.Job.Parts()
	x.refusedTogether = !x.Fetches() && x.Header.Version < firstRecordErrors && slices.ContainsFunc(parts, func(p payload.Part) bool {
		batch := records.Batch(x.Job.Input(&p))
		return isRefused(&p) && batch.Current() && batch.ProducerID() >= 0
	})
	for i := range parts {
		if p := &parts[i]; x.refusedTogether && !isRefused(p) {
			p.Verdict = payload.RejectedWithOthers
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

// refuseInvalidBatches answers for the batches of a topic that its rules have refused, and counts them.
func (x *Transfer) refuseInvalidBatches(nameOrID []byte, d *decision) int {
	t := d.route
	var answers []producedPartition
	for i := range d.parts {
		p := &d.parts[i]
		if !isRefused(p) {
			continue
		}
		verdict := verdicts[p.Verdict]
		code, corrupted := x.realCode(t, p.Partition, verdict.err.Code)
		answer := refusedPartition(p.Partition, code)
		x.waste.discardedBytes += wastedBytes(p, x.Job.Input(p))
		x.stream.explained++
		if x.stream.explained <= maxExplained && !corrupted {
			explain(&answer, p, verdict.text)
			if verdict.reason != "" && x.Refusal.Reason == "" {
				x.Refusal = exchange.Refusal{Reason: verdict.reason, Topic: t.Virtual.Name(), Asked: t.Name, Detail: cmp.Or(verdict.text, firstError(p))}
			}
		}
		answers = append(answers, answer)
		x.Kept += exchange.EntryWeight + len(answer.ErrorRecords)*(exchange.EntryWeight+maxExplanation)
	}
	slices.SortStableFunc(answers, func(a, b producedPartition) int { return finalFirst(a.ErrorCode, b.ErrorCode) })
	switch len(answers) {
	case 0:
	case len(d.parts):
		x.refused = append(x.refused, refusedTopic{nameOrID: slices.Clone(nameOrID), code: answers[0].ErrorCode, answers: answers})
	default:
		if x.refusedBatches == nil {
			x.refusedBatches = map[string][]producedPartition{}
		}
		x.refusedBatches[t.Name] = append(x.refusedBatches[t.Name], answers...)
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

// firstError describes the first invalid record for the operator, and so holds nothing of the record.
func firstError(p *payload.Part) string {
	if len(p.RecordErrors) == 0 {
		return ""
	}
	return fmt.Sprintf("record %d: %v", p.RecordErrors[0].Index, p.RecordErrors[0].Err)
}

func explain(answer *producedPartition, p *payload.Part, text string) {
	for _, blame := range p.RecordErrors {
		why := avro.ForAuthor(blame.Err)
		why = strings.ToValidUTF8(why[:min(len(why), maxExplanation)], "")
		text = cmp.Or(text, fmt.Sprintf("record %d: %s", blame.Index, why))
		answer.ErrorRecords = append(answer.ErrorRecords, kmsg.ProduceResponseTopicPartitionErrorRecord{RelativeOffset: int32(blame.Index), ErrorMessage: &why})
	}
	answer.ErrorMessage = &text
}

// encodePartitions encodes refused partitions as they appear inside an answer's topic.
func (x *Transfer) encodePartitions(partitions []producedPartition) []byte {
	answer := func(partitions []producedPartition) kmsg.Response {
		return &kmsg.ProduceResponse{Version: x.Header.Version, Topics: []kmsg.ProduceResponseTopic{{Partitions: partitions}}}
	}
	return entriesOf(answer(partitions), answer(nil), len(partitions))
}
