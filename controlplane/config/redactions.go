package config

import (
	"fmt"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/internal/secret"
	"github.com/headgate/headgate/payload/avro"
)

// Whoever sees one value beside its hash can try keys until one fits.
const (
	shortestHashKey = 8
	soundHashKey    = 16
)

// CheckPath says why a redaction by path cannot apply to a schema, or is nil. It needs no secret.
func CheckPath(redaction *api.Redaction, plan *avro.Plan) error {
	path, err := avro.ParsePath(redaction.GetPath())
	if err != nil || plan == nil {
		return err
	}
	rule := avro.Rule{Path: path, Replace: redaction.GetReplace()}
	if redaction.GetHash() != nil {
		rule.Hasher = avro.NewHasher(nil)
	}
	_, err = plan.Redaction([]avro.Rule{rule}, plan)
	return err
}

// checkRedactions holds paths to the plan too, if the schema is local.
func (l *loader) checkRedactions(redactions []*api.Redaction, plan *avro.Plan, at *location) {
	seen := map[any]bool{}
	for i, redaction := range redactions {
		var what any
		switch at := at.index(i); target := redaction.GetTarget().(type) {
		case *api.Redaction_Path:
			if err := CheckPath(redaction, plan); err != nil {
				l.discard(at.at("path"), "%v", err)
			}
			what = struct{ path string }{target.Path}
		case *api.Redaction_Key:
			what = target.Key
			if !target.Key {
				l.discard(at.at("key"), "write key: true to hide the record's key, or remove this entry")
			}
		case *api.Redaction_Header:
			what = target.Header
			if target.Header == "" {
				l.discard(at.at("header"), "cannot be empty; give the header's name")
			}
		}
		if what != nil && seen[what] {
			l.refuse(at.index(i), "an earlier entry hides the same thing; keep one")
		}
		seen[what] = true
	}
}

func (l *loader) readHashKeys(redactions []*api.Redaction, at *location) {
	for i, redaction := range redactions {
		ref, at := redaction.GetHash().GetKey(), at.index(i).at("hash", "key")
		l.readOrKeep(ref, at, func() { l.readHashKey(ref, at) })
	}
}

func (l *loader) readHashKey(ref *api.Secret, at *location) {
	const advice = "make one with: openssl rand -hex 32"
	switch key, ok := l.read(ref, at); {
	case !ok:
	case len(key) < shortestHashKey:
		l.refuse(at, "a key of fewer than %d bytes is soon guessed, and hides nothing; %s", shortestHashKey, advice)
	case len(key) < soundHashKey:
		l.warn(at, "a key of fewer than %d bytes may be guessed; %s", soundHashKey, advice)
	}
}

// RedactionName says in words what a redaction does.
func RedactionName(redaction *api.Redaction) string {
	instead, of := fmt.Sprintf("%q", redaction.GetReplace()), redaction.GetPath()
	if key := redaction.GetHash().GetKey(); key != nil {
		instead = "a hash, keyed by " + secret.Name(key) + ","
	}
	if redaction.GetKey() {
		of = "the key"
	} else if redaction.GetHeader() != "" {
		of = fmt.Sprintf("header %q", redaction.GetHeader())
	}
	return instead + " in place of " + of
}
