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
	json   bool   // the client sends or receives JSON

	producing, strict, fallback bool
	mismatches                  mismatches

	paths     []avro.Rule
	plain     *avro.JSONRedaction // the paths, compiled for JSON that has no schema
	key       *replacement
	headers   map[string]replacement
	redactors atomic.Pointer[redactors]
	// blockedBy is the ID of the last version that made a partition wait because the rules cannot use it.
	blockedBy atomic.Pointer[int32]
	// lastWaitView is the view that was in use when a partition last had to wait.
	lastWaitView atomic.Pointer[View]
	// stalledSince is the time by which the last record that had to wait was written. Only a view from that time on can decide
	// it.
	stalledSince atomic.Pointer[time.Time]
	// refreshAskedAt is the Unix second in which a share group last asked for a refresh. Asking more than once a second would
	// use up the refreshes that waiting records need.
	refreshAskedAt atomic.Int64
	endOffsets     endOffsets
	readEnds       EndReader // nil if there is no cluster to ask
}

// replacement is a constant, or with a hasher a keyed hash.
type replacement struct {
	constant string
	hasher   *avro.Hasher
}

// apply writes the replacement for a value into buffer, and returns it. A null value stays null.
func (r replacement) apply(value []byte, buffer *[]byte) []byte {
	switch {
	case value == nil:
		return nil
	case r.hasher != nil:
		*buffer = r.hasher.Append((*buffer)[:0], value)
	default:
		*buffer = append((*buffer)[:0], r.constant...)
	}
	return notNull(*buffer)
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

// view returns nil if r is nil, if the rules need no registry, or if the registry has not answered yet.
func (r *Rules) view() *View {
	if r == nil || r.source == nil {
		return nil
	}
	return r.source.View()
}

// A broker gives up on a share group's record after a few deliveries, and during a registry outage each gateway that tried the
// record would use one up. So a gateway acquires records only while its view is younger than staleViewAfter, which is less than
// twice Kafka's default lock duration, and it refreshes the view well before that.
const refreshViewAfter, staleViewAfter = 20 * time.Second, 40 * time.Second

// Stalled reports whether records that a share group acquires now might have to wait for the registry. It also asks for a
// refresh if one is due.
func (r *Rules) Stalled(subscription string, now time.Time) bool {
	if r == nil {
		return true
	}
	if r.source == nil {
		return false
	}
	view := r.source.View()
	stalled := r.mayWait(view, now)
	if stalled || now.Sub(view.AsOf) > refreshViewAfter {
		r.refreshOncePerSecond(subscription, now)
	}
	return stalled
}

// mayWait reports whether the view is missing, unusable, stale, or older than a record that is already waiting.
func (r *Rules) mayWait(view *View, now time.Time) bool {
	if r.viewError(view) != nil || r.blockingError(view) != nil {
		return true
	}
	since := r.stalledSince.Load()
	return now.Sub(view.AsOf) > staleViewAfter || since != nil && view.AsOf.Before(*since)
}

func (r *Rules) refreshOncePerSecond(subscription string, now time.Time) {
	previous := r.refreshAskedAt.Swap(now.Unix())
	if previous != now.Unix() {
		r.source.Refresh(subscription, func() {})
	}
}
