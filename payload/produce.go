package payload

import (
	"cmp"
	"encoding/json"
	"errors"
	"time"
	"unicode/utf8"

	"github.com/headgate/headgate/filter/records"
	"github.com/headgate/headgate/payload/avro"
)

// MaxRecordErrors is the most bad records that are reported for one batch. Validation stops there.
const MaxRecordErrors = 16

var (
	errOtherVersion       = errors.New("the topic takes one version of its schema, and the value has another")
	errDeleted            = errors.New("the value's schema has been deleted from the registry")
	errUnusable           = errors.New("the gateway cannot check values of this version of the schema; its operator can see why")
	errConflictingHeaders = errors.New("the record has " + valueSchemaHeader + " headers that differ")
)

// produce checks or encodes the one batch that a Produce has for a partition.
func (w *workspace) produce(p *Part, input []byte) {
	batch, rest, whole := records.Cut(input)
	switch {
	case !whole || len(rest) > 0 || !batch.Current() || batch.Control():
		p.Verdict = Malformed
		return
	case !batch.Intact():
		p.Verdict = Corrupt
		return
	case w.view == nil || p.Rules.viewError(w.view) != nil:
		p.Verdict = Waiting
		w.waitForView(p, w.writtenBy)
		return
	}
	err := w.produceRecords(p, batch)
	switch {
	case errors.Is(err, records.ErrTooLarge) || errors.Is(err, avro.ErrTooLarge):
		p.Verdict = TooLarge
	case errors.Is(err, errNeedRefresh):
		p.Verdict = Waiting
	case err != nil:
		p.Verdict = Malformed
	case len(p.RecordErrors) > 0:
		p.Verdict = Invalid
		if p.Rules.json && !p.Rules.fallback && !w.view.Pinned {
			w.waitForView(p, w.writtenBy) // a newer version may have been registered
		}
	case len(w.job.output) > maxGrowth*len(w.job.input)+growthAllowance:
		p.Verdict = TooLarge
		w.job.output = w.job.output[:p.output.start]
	case p.Rules.json:
		p.Verdict = Converted
	}
	if p.Verdict != Converted {
		p.Counts = Counts{}
	}
}

func (w *workspace) produceRecords(p *Part, batch records.Batch) error {
	rest, err := w.open(batch)
	if err != nil {
		return err
	}
	var record records.Record
	index := 0
	w.newestMismatch = time.Time{}
	for ; len(rest) > 0 && len(p.RecordErrors) < MaxRecordErrors; index++ {
		rest, err = record.Read(rest)
		if err != nil {
			return err
		}
		if p.Rules.json {
			err = w.encode(p, &record)
		} else {
			err = w.validate(p, &record)
		}
		if err == nil {
			continue
		}
		if errors.Is(err, avro.ErrTooLarge) || errors.Is(err, errNeedRefresh) {
			return err
		}
		p.RecordErrors = append(p.RecordErrors, RecordError{index, err})
	}
	switch {
	case len(p.RecordErrors) > 0:
		return nil
	case index != batch.Count():
		return records.ErrMalformed
	case !p.Rules.json:
		return nil
	}
	if err := w.waitForLatestVersion(p); err != nil {
		return err
	}
	return w.rebuild(batch)
}

func (w *workspace) validate(p *Part, record *records.Record) error {
	if record.Value == nil {
		return nil
	}
	if hasConflictingSchemaHeaders(record) {
		return errConflictingHeaders
	}
	writer, payload, err := w.unframe(p, record)
	switch {
	case err != nil:
		return err
	case w.view.Pinned && writer.ID != w.view.Named.ID:
		return errOtherVersion
	case writer.Plan == nil:
		return errUnusable
	case !writer.Deleted:
		return writer.Plan.Validate(payload)
	}
	return cmp.Or(w.waitForSchemas(p, w.writtenBy), errDeleted) // it may have been registered again
}

// encode converts a record's JSON to Avro, and adds the record to the batch that is being rebuilt.
func (w *workspace) encode(p *Part, record *records.Record) error {
	if record.Value == nil {
		return w.appendRecord(record)
	}
	var drop func([]byte)
	if !p.Rules.strict {
		drop = func(key []byte) {
			p.Counts.DroppedFields++
			w.recordMismatch(p, key)
		}
	}
	encoded, err := w.view.Named.Plan.FromJSON(appendID(w.value[:0], w.view.Named.ID), record.Value, drop, w.remaining())
	switch {
	case err == nil:
		w.value = encoded
		record.Value = encoded
	case !p.Rules.fallback || errors.Is(err, avro.ErrTooLarge) || !isJSON(record.Value):
		return err
	default:
		w.chargeFor(err, record)
		p.Counts.Unencoded++
		w.recordMismatch(p, []byte(avro.ForAuthor(err)))
	}
	if err != nil || record.Headers.Len() > 0 {
		w.markFormat(record, err != nil)
	}
	return w.appendRecord(record)
}

// markFormat removes the producer's own headers about the value's format, which would make consumers misread it, and marks a
// value that is stored unencoded.
func (w *workspace) markFormat(record *records.Record, unencoded bool) {
	w.headers.Reset()
	for name, value := range record.Headers.All() {
		if string(name) != valueSchemaHeader && string(name) != UnencodedHeader {
			w.headers.Add(name, value)
		}
	}
	if unencoded {
		w.headers.Add([]byte(UnencodedHeader), []byte(plainJSON))
	}
	record.Headers = w.headers
}

func isJSON(text []byte) bool { return utf8.Valid(text) && json.Valid(text) }
