package registry

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/headgate/headgate/payload"
	"github.com/headgate/headgate/payload/avro"
)

// maxReferences limits the schemas that one schema may refer to, directly or indirectly.
const maxReferences = 100

// compiledSchema is one schema of a registry.
type compiledSchema struct {
	identity
	subject    string
	plan       *avro.Plan
	compileErr error // why there is no plan
	writeRule  string
}

// identity has more than the id, because a registry that has been reset gives known ids to other schemas.
type identity struct {
	id     int32
	guid   payload.GUID // zero from a registry that gives none
	digest [sha256.Size]byte
}

func identify(found registeredSchema) identity {
	return identity{int32(found.ID), parseGUID(found.GUID), sha256.Sum256([]byte(found.Schema))}
}

// subjectCache is what has been read of one subject. It keeps what a failed refresh has read, so the next one gets further.
type subjectCache struct {
	name       string
	versions   map[int]*compiledSchema
	all, live  []int
	referenced map[sr.SubjectVersion]registeredSchema
}

func newSubjectCache(name string) *subjectCache {
	return &subjectCache{name: name, versions: map[int]*compiledSchema{}, referenced: map[sr.SubjectVersion]registeredSchema{}}
}

// update reads the versions that it lacks.
func (s *subjectCache) update(ctx context.Context, c apiClient) (err error) {
	s.all, s.live, err = c.versions(ctx, s.name)
	if err != nil {
		return err
	}
	if err := s.resetIfRecreated(ctx, c); err != nil {
		return err
	}
	for _, number := range s.all {
		if s.versions[number] != nil {
			continue
		}
		found, err := c.fetch(ctx, sr.SubjectVersion{Subject: s.name, Version: number})
		if err != nil {
			return err
		}
		result, err := s.compile(ctx, c, found)
		if err != nil {
			return err
		}
		if result.compileErr != nil {
			result.compileErr = fmt.Errorf("version %d of subject %q cannot be used: %s", number, s.name, c.access.redact(result.compileErr.Error()))
		}
		s.versions[number] = result
	}
	return nil
}

// resetIfRecreated detects a subject that was permanently deleted and created again, which reuses version numbers.
func (s *subjectCache) resetIfRecreated(ctx context.Context, c apiClient) error {
	for number := range s.versions {
		if _, listed := slices.BinarySearch(s.all, number); !listed {
			delete(s.versions, number)
		}
	}
	for _, number := range slices.Backward(s.all) {
		if known := s.versions[number]; known != nil {
			found, err := c.fetch(ctx, sr.SubjectVersion{Subject: s.name, Version: number})
			if err == nil && identify(found) != known.identity {
				clear(s.versions)
				clear(s.referenced)
			}
			return err
		}
	}
	return nil
}

// newest is the latest version that is not deleted or, failing that, the latest.
func (s *subjectCache) newest() int {
	if len(s.live) > 0 {
		return slices.Max(s.live)
	}
	return slices.Max(s.all)
}

// compile fails only if a schema could not be fetched. An unusable schema gets a compileErr instead.
func (s *subjectCache) compile(ctx context.Context, c apiClient, found registeredSchema) (*compiledSchema, error) {
	result := &compiledSchema{identity: identify(found), subject: s.name, writeRule: firstWriteRule(found.RuleSet.DomainRules)}
	if found.SchemaType != "" && !strings.EqualFold(found.SchemaType, "AVRO") {
		result.compileErr = fmt.Errorf("its type is %.40q, and only Avro is supported", found.SchemaType)
		return result, nil
	}
	if encoding := firstWriteRule(found.RuleSet.EncodingRules); encoding != "" {
		result.compileErr = fmt.Errorf("its rule %s changes whole values, and the gateway does not run rules", encoding)
		return result, nil
	}
	r := resolver{subject: s, client: c, finished: map[sr.SubjectVersion]bool{}}
	switch err := r.resolve(ctx, s.name, found.References); {
	case errors.Is(err, errCycle) || errors.Is(err, errTooManyReferences):
		result.compileErr = err
	case err != nil:
		return nil, err
	default:
		result.plan, result.compileErr = payload.Compile(found.Schema, r.texts...)
	}
	return result, nil
}

var (
	errCycle             = errors.New("its references form a cycle")
	errTooManyReferences = fmt.Errorf("it refers to more than %d other schemas, the limit", maxReferences)
)

// resolver collects the schemas that one schema refers to, each after its own references.
type resolver struct {
	subject  *subjectCache
	client   apiClient
	finished map[sr.SubjectVersion]bool // false while a schema's own references are being gathered
	texts    []string
}

func (r *resolver) resolve(ctx context.Context, from string, references []sr.SchemaReference) error {
	for _, reference := range references {
		at := sr.SubjectVersion{Subject: inContextOf(from, reference.Subject), Version: reference.Version}
		switch finished, begun := r.finished[at]; {
		case finished:
			continue
		case begun:
			return errCycle
		case len(r.finished) == maxReferences:
			return errTooManyReferences
		}
		r.finished[at] = false
		found, err := r.fetch(ctx, at)
		if err != nil {
			return err
		}
		if err := r.resolve(ctx, at.Subject, found.References); err != nil {
			return err
		}
		r.finished[at] = true
		r.texts = append(r.texts, found.Schema)
	}
	return nil
}

func (r *resolver) fetch(ctx context.Context, at sr.SubjectVersion) (registeredSchema, error) {
	if known, ok := r.subject.referenced[at]; ok {
		return known, nil
	}
	found, err := r.client.fetch(ctx, at)
	if err == nil && at.Version > 0 { // -1 stands for whichever is the latest
		r.subject.referenced[at] = found
	}
	return found, err
}

// inContextOf puts a subject that names no context into that of the subject which refers to it.
func inContextOf(from, subject string) string {
	const mark = ":."
	if rest, ok := strings.CutPrefix(from, mark); ok && !strings.HasPrefix(subject, mark) {
		name, _, _ := strings.Cut(rest, ":")
		return mark + name + ":" + subject
	}
	return subject
}

func parseGUID(text string) (guid payload.GUID) {
	if raw, err := hex.DecodeString(strings.ReplaceAll(text, "-", "")); err == nil && len(raw) == len(guid) {
		return payload.GUID(raw)
	}
	return guid
}
