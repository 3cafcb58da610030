package payload

import (
	"fmt"
	"sync/atomic"
	"time"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/payload/avro"
	"github.com/headgate/headgate/policy"
)

const plainJSON = "json"

// Rules are what one virtual topic does to records in one direction. They are safe for concurrent use.
type Rules struct {
	source Source // nil unless values are read by a schema
	json   bool   // on the client's side

	producing, strict, fallback bool
	misfits                     misfits

	paths     []avro.Rule
	plain     *avro.JSONRedaction // of paths, without a schema
	key       *replacement
	headers   map[string]replacement
	redactors atomic.Pointer[redactors]
	// blockedBy is the id of the last version that a partition has waited at, because the rules cannot use it.
	blockedBy atomic.Pointer[int32]
	// waitedIn is the last view under which a partition has had to wait.
	waitedIn atomic.Pointer[View]
	// stalledSince is the last time by which a record had been written that needs a newer look at the registry.
	stalledSince atomic.Pointer[time.Time]
	// askedAt is the second in which a share group last asked for a look. More would crowd out those who wait for one.
	askedAt  atomic.Int64
	ends     ends
	readEnds EndReader // nil if there is no cluster to ask
}

// replacement is a constant, or with a hasher a keyed hash.
type replacement struct {
	constant string
	hasher   *avro.Hasher
}

// of builds in room what stands for a value. Null stays null.
func (r replacement) of(value []byte, room *[]byte) []byte {
	switch {
	case value == nil:
		return nil
	case r.hasher != nil:
		*room = r.hasher.Append((*room)[:0], value)
	default:
		*room = append((*room)[:0], r.constant...)
	}
	return notNull(*room)
}

func notNull(b []byte) []byte {
	if b == nil {
		return []byte{}
	}
	return b
}

// ForProducing returns the rules for a schema on the producing side.
func ForProducing(spec *api.Schema, source Source) *Rules {
	return &Rules{
		source: source, producing: true, json: spec.GetFrom() == plainJSON,
		strict: !policy.DropsUnknownFields(spec), fallback: spec.GetFormatAsJsonWhenEncodeFailed(),
	}
}

// ForConsuming returns the rules of the consuming side. The source is nil if that has no schema.
func ForConsuming(spec *api.ConsumeControls, source Source, readEnds EndReader, read func(*api.Secret) (string, error)) (_ *Rules, err error) {
	r := &Rules{source: source, readEnds: readEnds, json: spec.GetSchema().GetAs() == plainJSON, headers: map[string]replacement{}}
	for i, redaction := range spec.GetRedact() {
		if err := r.addRedaction(redaction, read); err != nil {
			return nil, fmt.Errorf("redact[%d]: %w", i, err)
		}
	}
	if !r.json && len(r.paths) == 0 {
		r.source = nil // values pass as they are, so nothing need wait for a registry
	}
	if spec.GetSchema() == nil && len(r.paths) > 0 {
		r.plain, err = avro.NewJSONRedaction(r.paths)
		if err != nil {
			return nil, fmt.Errorf("redact: %w", err)
		}
	}
	return r, nil
}

func (r *Rules) addRedaction(spec *api.Redaction, read func(*api.Secret) (string, error)) error {
	with := replacement{constant: spec.GetReplace()}
	if spec.GetHash() != nil {
		key, err := read(spec.GetHash().GetKey())
		if err != nil {
			return err
		}
		with.hasher = avro.NewHasher([]byte(key))
	}
	switch target := spec.GetTarget().(type) {
	case *api.Redaction_Key:
		r.key = &with
	case *api.Redaction_Header:
		r.headers[target.Header] = with
	default:
		path, err := avro.ParsePath(spec.GetPath())
		if err != nil {
			return err
		}
		r.paths = append(r.paths, avro.Rule{Path: path, Replace: with.constant, Hasher: with.hasher})
	}
	return nil
}

// view is nil for no rules, for those that need no registry, and until that has answered.
func (r *Rules) view() *View {
	if r == nil || r.source == nil {
		return nil
	}
	return r.source.View()
}

// A broker gives up on a share group's record after a few deliveries, and each gateway that tried it in an outage would use one.
// So a gateway acquires only while its view is younger than two of Kafka's default locks, and renews it in good time.
const renewViewAfter, staleViewAfter = 20 * time.Second, 40 * time.Second

// Stalled reports whether records that are acquired now might have to wait for the registry. It asks for a look if one is due.
func (r *Rules) Stalled(subscription string, now time.Time) bool {
	if r == nil {
		return true
	}
	if r.source == nil {
		return false
	}
	view, since := r.source.View(), r.stalledSince.Load()
	stalled := r.viewFault(view) != nil || r.blockage(view) != nil || now.Sub(view.AsOf) > staleViewAfter || since != nil && view.AsOf.Before(*since)
	if (stalled || now.Sub(view.AsOf) > renewViewAfter) && r.askedAt.Swap(now.Unix()) != now.Unix() {
		r.source.Refresh(subscription, func() {})
	}
	return stalled
}
