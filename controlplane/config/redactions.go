package config

import (
	"fmt"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/internal/secret"
	"github.com/headgate/headgate/payload/avro"
)

// Anyone who knows one value and its hash can search for a short key by brute force.
const (
	minHashKeyBytes         = 8
	recommendedHashKeyBytes = 16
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

// checkRedactions validates a topic's redactions. With a local schema, it also validates their paths against its plan.
func (l *loader) checkRedactions(redactions []*api.Redaction, plan *avro.Plan, at *location) {
	seen := map[any]bool{}
	for i, redaction := range redactions {
		var what any
		switch at := at.index(i); target := redaction.GetTarget().(type) {
		case *api.Redaction_Path:
			if err := CheckPath(redaction, plan); err != nil {
				l.discard(at.field("path"), "%v", err)
			}
			what = struct{ path string }{target.Path}
		case *api.Redaction_Key:
			what = target.Key
			if !target.Key {
				l.discard(at.field("key"), "write key: true to hide the record's key, or remove this entry")
			}
		case *api.Redaction_Header:
			what = target.Header
			if target.Header == "" {
				l.discard(at.field("header"), "cannot be empty; give the header's name")
			}
		}
		if what != nil && seen[what] {
			l.errorf(at.index(i), "an earlier entry hides the same thing; keep one")
		}
		seen[what] = true
	}
}

func (l *loader) readHashKeys(redactions []*api.Redaction, at *location) {
	for i, redaction := range redactions {
		ref := redaction.GetHash().GetKey()
		at := at.index(i).field("hash", "key")
		l.readOrUseLastGood(ref, at, func() { l.readHashKey(ref, at) })
	}
}

func (l *loader) readHashKey(ref *api.Secret, at *location) {
	const advice = "make one with: openssl rand -hex 32"
	key, ok := l.readGatewaySecret(ref, at)
	switch {
	case !ok:
	case len(key) < minHashKeyBytes:
		l.errorf(at, "a key of fewer than %d bytes is easily guessed, so the hash hides nothing; %s", minHashKeyBytes, advice)
	case len(key) < recommendedHashKeyBytes:
		l.warnf(at, "a key of fewer than %d bytes may be guessed; %s", recommendedHashKeyBytes, advice)
	}
}

// RedactionName describes what a redaction does.
func RedactionName(redaction *api.Redaction) string {
	replacement := fmt.Sprintf("%q", redaction.GetReplace())
	if key := redaction.GetHash().GetKey(); key != nil {
		replacement = "a hash, keyed by " + secret.Name(key) + ","
	}
	target := redaction.GetPath()
	if redaction.GetKey() {
		target = "the key"
	} else if redaction.GetHeader() != "" {
		target = fmt.Sprintf("header %q", redaction.GetHeader())
	}
	return replacement + " in place of " + target
}
