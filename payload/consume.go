package payload

import (
	"errors"

	"github.com/headgate/headgate/filter/records"
	"github.com/headgate/headgate/payload/avro"
)

// Why a record is withheld. These go to clients, so they say nothing of its content.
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

// errNoRoom leaves a batch for a later fetch, in which it may have the job to itself.
var errNoRoom = errors.New("the job has no room left")

// consume converts a partition's batches, up to the first that has to wait. A last one that is cut off is left out, as
// it could be neither converted nor shown.
func (w *workspace) consume(p *Part, input []byte) {
	p.Verdict = Converted
	for batch, rest, whole := records.Cut(input); whole; batch, rest, whole = records.Cut(rest) {
		w.since, w.undated = w.job.Since, batch
		before := p.Counts
		err := w.consumeBatch(p, batch)
		if err == nil {
			continue
		}
		p.Counts, p.Verdict, p.LeftFrom = before, Waiting, batch.BaseOffset()
		if errors.Is(err, errNoRoom) {
			p.Verdict = TooLarge
		} else if p.Rules != nil {
			w.noteWait(p, input)
		}
		return
	}
}

// noteWait learns how far the partition has been written, so that the refresh which it waits for decides all that.
func (w *workspace) noteWait(p *Part, input []byte) {
	r := p.Rules
	r.stalledSince.Store(new(w.since))
	r.waitedIn.Store(w.view)
	if p.awaited.IsZero() {
		return
	}
	r.ends.addFetched(p.source(), input, w.job.Since)
	if r.readEnds != nil && r.Health() == nil {
		r.readEnds(p.Topic.Source, r.ends.add)
	}
}

func (w *workspace) consumeBatch(p *Part, batch records.Batch) error {
	before := p.Counts
	switch {
	case p.Rules == nil || p.Rules.source != nil && p.Rules.viewFault(w.view) != nil:
		w.await(p, w.job.Since)
		return errAskRegistry
	case w.room() <= 0 || len(w.job.output) >= MaxAnswerSize:
		return errNoRoom
	case !batch.Current():
		w.standIn(p, batch, oldFormat)
		return nil
	case !batch.Intact():
		w.standIn(p, batch, badBatch).Spoil() // so the client does what it does on any corruption
		return nil
	case batch.Control() || len(batch) == records.HeaderSize:
		w.job.output = append(w.job.output, batch...)
		return nil
	}
	switch err := w.consumeRecords(p, batch); {
	case err == nil || errors.Is(err, errAskRegistry):
		return err
	case errors.Is(err, records.ErrMalformed):
		p.Counts = before
		w.standIn(p, batch, badBatch)
	case w.hadAllRoom:
		p.Counts = before
		w.standIn(p, batch, tooLarge)
	default:
		return errNoRoom
	}
	return nil
}

func (w *workspace) standIn(p *Part, batch records.Batch, why string) records.Batch {
	w.headers.Reset()
	w.headers.Add([]byte(WithheldHeader), []byte(why))
	start := len(w.job.output)
	w.job.output = records.AppendStandIn(w.job.output, batch, w.headers)
	made := records.Batch(w.job.output[start:])
	p.Counts.Withheld += made.Count()
	p.withheldFor = why
	return made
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
		if err := w.show(p, &record); err != nil {
			return err
		}
	}
	if count != batch.Count() {
		return records.ErrMalformed
	}
	return w.rebuild(batch)
}

// show adds a record to those being rebuilt, as consumers may see it.
func (w *workspace) show(p *Part, record *records.Record) error {
	r := p.Rules
	withheld, err := w.decode(p, record)
	if err != nil {
		return err
	}
	if withheld != "" {
		record.Value = []byte{}
		p.Counts.Withheld++
		p.withheldFor = withheld
	}
	if r.key != nil {
		record.Key = r.key.of(record.Key, &w.key)
	}
	if withheld == "" && record.Headers.Len() == 0 {
		return w.keep(record)
	}
	w.headers.Reset()
	var readBy []byte
	if r.source != nil {
		readBy, _ = record.Headers.Last(valueSchemaHeader)
	}
	for name, value := range record.Headers.All() {
		if string(name) == valueSchemaHeader && (r.json || withheld != "" || r.source != nil && !sameHeader(value, readBy)) ||
			string(name) == keySchemaHeader && r.key != nil {
			continue // it is no longer true
		}
		if with, redacted := r.headers[string(name)]; redacted {
			value = with.of(value, &w.header)
		}
		w.headers.Add(name, value)
		if w.headers.Size() > w.room() {
			return records.ErrTooLarge
		}
	}
	if withheld != "" {
		w.headers.Add([]byte(WithheldHeader), []byte(withheld))
	}
	record.Headers = w.headers
	return w.keep(record)
}

// decode changes a record's value, or says why it is to be withheld.
func (w *workspace) decode(p *Part, record *records.Record) (withheld string, err error) {
	r := p.Rules
	switch {
	case record.Value == nil || !r.json && len(r.paths) == 0:
		return "", nil
	case r.plain != nil:
		value, err := r.plain.Apply(w.value[:0], record.Value, w.room())
		return w.adopt(record, value, err, invalidJSON)
	}
	writer, payload, err := w.unframe(p, record)
	switch {
	case errors.Is(err, errUnknownSchema):
		return unknownSchema, nil
	case errors.Is(err, errUnframed):
		return judgeUnframed(r, record), nil
	case err != nil:
		return "", err
	}
	var value []byte
	switch redaction := r.redactorOf(w.view, writer); {
	case redaction.fault != nil && !writer.Purged:
		r.blockedBy.Store(&writer.ID)
		w.await(p, w.job.Since)
		return "", errAskRegistry
	case writer.Plan == nil:
		return unknownSchema, nil
	case len(r.paths) == 0:
		value, err = writer.Plan.ToJSON(w.value[:0], payload, w.room())
	case redaction.Redaction == nil:
		return notRedactable, nil
	case r.json:
		value, err = redaction.JSON(w.value[:0], payload, w.room())
	default:
		prefix := record.Value[:len(record.Value)-len(payload)]
		value, err = redaction.Avro(append(w.value[:0], prefix...), payload, w.room())
	}
	return w.adopt(record, value, err, invalidAvro)
}

// judgeUnframed lets JSON that was stored as it came go to consumers of JSON. It did not fit the schema, so what a path
// is meant to hide could be anywhere in it.
func judgeUnframed(r *Rules, record *records.Record) (withheld string) {
	switch _, marked := record.Headers.Last(UnencodedHeader); {
	case !marked || !isJSON(record.Value):
		return notAvro
	case len(r.paths) > 0:
		return notRedactable
	}
	return ""
}

func (w *workspace) adopt(record *records.Record, value []byte, err error, invalid string) (withheld string, _ error) {
	switch {
	case err == nil:
		w.value, record.Value = value, notNull(value)
		return "", nil
	case errors.Is(err, avro.ErrTooLarge):
		return "", err
	}
	w.chargeFor(err, record)
	return invalid, nil
}
