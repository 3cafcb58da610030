package payload

import (
	"errors"

	"github.com/headgate/headgate/filter/records"
	"github.com/headgate/headgate/payload/avro"
)

// The reasons for withholding a record. Clients see them, so they reveal nothing of its content.
const (
	notAvro       = "not_avro"
	unknownSchema = "unknown_schema"
	invalidAvro   = "invalid_avro"
	invalidJSON   = "invalid_json"
	notRedactable = "not_redactable"
	tooLarge      = "too_large"
	badBatch      = "bad_batch"
	oldFormat     = "old_format"
)

// errJobFull says that the job has reached its size limit. The batch is left for a later fetch, where it may come first.
var errJobFull = errors.New("the job has reached its size limit")

// consume converts a partition's batches, up to the first one that has to wait. A truncated last batch is left out, because it
// can be neither converted nor sent unconverted.
func (w *workspace) consume(p *Part, input []byte) {
	p.Verdict = Converted
	for batch, rest, whole := records.Cut(input); whole; batch, rest, whole = records.Cut(rest) {
		w.writtenBy = w.job.Since
		w.undatedBatch = batch
		before := p.Counts
		err := w.consumeBatch(p, batch)
		if err == nil {
			continue
		}
		p.Counts = before
		p.Verdict = Waiting
		p.FirstUnsentOffset = batch.BaseOffset()
		if errors.Is(err, errJobFull) {
			p.Verdict = TooLarge
		} else if p.Rules != nil {
			w.recordWait(p, input)
		}
		return
	}
}

// recordWait records that the partition has to wait. It also records the partition's end offset, so that one refresh of the
// registry can decide every unknown schema ID below that offset.
func (w *workspace) recordWait(p *Part, input []byte) {
	r := p.Rules
	r.stalledSince.Store(new(w.writtenBy))
	r.lastWaitView.Store(w.view)
	if p.neededViewTime.IsZero() {
		return
	}
	r.endOffsets.addFetched(p.source(), input, w.job.Since)
	if r.readEnds != nil && r.Health() == nil {
		r.readEnds(p.Topic.Source, r.endOffsets.add)
	}
}

func (w *workspace) consumeBatch(p *Part, batch records.Batch) error {
	before := p.Counts
	switch {
	case p.Rules == nil || p.Rules.source != nil && p.Rules.viewError(w.view) != nil:
		w.waitForView(p, w.job.Since)
		return errNeedRefresh
	case w.remaining() <= 0 || len(w.job.output) >= MaxAnswerSize:
		return errJobFull
	case !batch.Current():
		w.withholdBatch(p, batch, oldFormat)
		return nil
	case !batch.Intact():
		w.withholdBatch(p, batch, badBatch).Spoil() // so that the client handles it like any other corrupt batch
		return nil
	case batch.Control() || len(batch) == records.HeaderSize:
		w.job.output = append(w.job.output, batch...)
		return nil
	}
	err := w.consumeRecords(p, batch)
	switch {
	case err == nil || errors.Is(err, errNeedRefresh):
		return err
	case errors.Is(err, records.ErrMalformed):
		p.Counts = before
		w.withholdBatch(p, batch, badBatch)
	case w.hadFullLimit:
		p.Counts = before
		w.withholdBatch(p, batch, tooLarge)
	default:
		return errJobFull
	}
	return nil
}

// withholdBatch appends a placeholder for a batch that cannot be converted, and returns the placeholder.
func (w *workspace) withholdBatch(p *Part, batch records.Batch, reason string) records.Batch {
	w.headers.Reset()
	w.headers.Add([]byte(WithheldHeader), []byte(reason))
	start := len(w.job.output)
	w.job.output = records.AppendStandIn(w.job.output, batch, w.headers)
	placeholder := records.Batch(w.job.output[start:])
	p.Counts.Withheld += placeholder.Count()
	p.withheldFor = reason
	return placeholder
}

func (w *workspace) consumeRecords(p *Part, batch records.Batch) error {
	rest, err := w.open(batch)
	if err != nil {
		return err
	}
	var record records.Record
	count := 0
	for ; len(rest) > 0; count++ {
		rest, err = record.Read(rest)
		if err != nil {
			return err
		}
		if err := w.consumeRecord(p, &record); err != nil {
			return err
		}
	}
	if count != batch.Count() {
		return records.ErrMalformed
	}
	return w.rebuild(batch)
}

// consumeRecord converts and redacts a record, and adds it to the batch that is being rebuilt.
func (w *workspace) consumeRecord(p *Part, record *records.Record) error {
	withheld, err := w.convertValue(p, record)
	if err != nil {
		return err
	}
	if withheld != "" {
		record.Value = []byte{}
		p.Counts.Withheld++
		p.withheldFor = withheld
	}
	if key := p.Rules.key; key != nil {
		record.Key = key.apply(record.Key, &w.key)
	}
	if withheld != "" || record.Headers.Len() > 0 {
		if err := w.rewriteHeaders(p.Rules, record, withheld); err != nil {
			return err
		}
	}
	return w.appendRecord(record)
}

// rewriteHeaders redacts a record's headers, drops the schema headers that no longer describe the record, and adds the
// reason if the value is withheld.
func (w *workspace) rewriteHeaders(r *Rules, record *records.Record, withheld string) error {
	w.headers.Reset()
	var usedSchema []byte
	if r.source != nil {
		usedSchema, _ = record.Headers.Last(valueSchemaHeader)
	}
	for name, value := range record.Headers.All() {
		switch string(name) {
		case valueSchemaHeader:
			if r.json || withheld != "" || r.source != nil && !sameHeader(value, usedSchema) {
				continue
			}
		case keySchemaHeader:
			if r.key != nil {
				continue
			}
		}
		if with, redacted := r.headers[string(name)]; redacted {
			value = with.apply(value, &w.header)
		}
		w.headers.Add(name, value)
		if w.headers.Size() > w.remaining() {
			return records.ErrTooLarge
		}
	}
	if withheld != "" {
		w.headers.Add([]byte(WithheldHeader), []byte(withheld))
	}
	record.Headers = w.headers
	return nil
}

// convertValue decodes or redacts a record's value, or returns the reason for withholding it.
func (w *workspace) convertValue(p *Part, record *records.Record) (withheld string, err error) {
	r := p.Rules
	switch {
	case record.Value == nil || !r.json && len(r.paths) == 0:
		return "", nil
	case r.plain != nil:
		value, err := r.plain.Apply(w.value[:0], record.Value, w.remaining())
		return w.setValue(record, value, err, invalidJSON)
	}
	writer, payload, err := w.unframe(p, record)
	switch {
	case errors.Is(err, errUnknownSchema):
		return unknownSchema, nil
	case errors.Is(err, errUnframed):
		return checkUnframed(r, record), nil
	case err != nil:
		return "", err
	}
	var value []byte
	redaction := r.redactorOf(w.view, writer)
	switch {
	case redaction.err != nil && !writer.Purged:
		r.blockedBy.Store(&writer.ID)
		w.waitForView(p, w.job.Since)
		return "", errNeedRefresh
	case writer.Plan == nil:
		return unknownSchema, nil
	case len(r.paths) == 0:
		value, err = writer.Plan.ToJSON(w.value[:0], payload, w.remaining())
	case redaction.Redaction == nil:
		return notRedactable, nil
	case r.json:
		value, err = redaction.JSON(w.value[:0], payload, w.remaining())
	default:
		prefix := record.Value[:len(record.Value)-len(payload)]
		value, err = redaction.Avro(append(w.value[:0], prefix...), payload, w.remaining())
	}
	return w.setValue(record, value, err, invalidAvro)
}

// checkUnframed returns the reason for withholding a value that has no schema ID. JSON that was stored unencoded may pass,
// unless fields are redacted: it did not fit the schema, so the data that a path should hide could be anywhere in it.
func checkUnframed(r *Rules, record *records.Record) (withheld string) {
	_, marked := record.Headers.Last(UnencodedHeader)
	switch {
	case !marked || !isJSON(record.Value):
		return notAvro
	case len(r.paths) > 0:
		return notRedactable
	}
	return ""
}

// setValue gives the record its converted value. If the conversion failed, it returns invalid as the reason for withholding it.
func (w *workspace) setValue(record *records.Record, value []byte, err error, invalid string) (withheld string, _ error) {
	switch {
	case err == nil:
		w.value = value
		record.Value = notNull(value)
		return "", nil
	case errors.Is(err, avro.ErrTooLarge):
		return "", err
	}
	w.chargeFor(err, record)
	return invalid, nil
}
