package payload

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"sync"

	"github.com/headgate/headgate/payload/avro"
)

// redactors holds the redaction paths, compiled for each schema version of a view.
type redactors struct {
	view      *View
	bySubject map[string]subjectPaths
	err       error     // set if the paths do not fit the versions that they were written for
	byWriter  *sync.Map // of *Version to redactor
}

// subjectPaths holds the paths that apply to a subject, and the version that they were written for.
type subjectPaths struct {
	paths     []avro.Rule
	reference *avro.Plan
}

type redactor struct {
	*avro.Redaction
	err error
}

var noRedactors = &redactors{}

func (r *Rules) redactorsFor(view *View) *redactors {
	if len(r.paths) == 0 {
		return noRedactors
	}
	current := r.redactors.Load()
	switch {
	case current != nil && current.view == view:
		return current
	case current != nil && current.view.sameVersions(view):
		current = &redactors{view, current.bySubject, current.err, current.byWriter}
	default:
		current = &redactors{view: view, byWriter: new(sync.Map)}
		current.bySubject, current.err = pathsBySubject(r.paths, view)
	}
	r.redactors.Store(current)
	return current
}

// pathsBySubject assigns to each subject the paths that match any of its versions. A subject that renames a redacted field
// therefore causes an error, even if another subject still has that field.
func pathsBySubject(paths []avro.Rule, view *View) (map[string]subjectPaths, error) {
	if view.Latest == nil {
		only, err := checkPaths(view.Named, paths)
		return map[string]subjectPaths{"": only}, err
	}
	found := map[string][]avro.Rule{}
	for _, rule := range paths {
		subjects := view.subjectsWith(rule.Path)
		if len(subjects) == 0 {
			return nil, fmt.Errorf("path %s matches nothing in any of the subjects", rule.Path)
		}
		for subject := range subjects {
			found[subject] = append(found[subject], rule)
		}
	}
	bySubject := map[string]subjectPaths{}
	var errs []error
	for _, subject := range slices.Sorted(maps.Keys(view.Latest)) {
		described, err := checkPaths(view.Latest[subject], found[subject])
		if err != nil {
			errs = append(errs, fmt.Errorf("subject %q: %w", subject, err))
		}
		bySubject[subject] = described
	}
	return bySubject, errors.Join(errs...)
}

func (v *View) subjectsWith(path avro.Path) map[string]bool {
	subjects := map[string]bool{}
	add := func(subject string, version *Version) {
		if version.Plan != nil && version.Plan.Has(path) {
			subjects[subject] = true
		}
	}
	for _, version := range v.ByID {
		for _, subject := range version.subjects() {
			add(subject, version)
		}
	}
	for subject, latest := range v.Latest { // a latest version may also belong to another subject
		add(subject, latest)
	}
	return subjects
}

func checkPaths(reference *Version, paths []avro.Rule) (subjectPaths, error) {
	if reference.Plan == nil {
		return subjectPaths{}, reference.Err
	}
	_, err := reference.Plan.Redaction(paths, reference.Plan)
	return subjectPaths{paths, reference.Plan}, err
}

// redactorOf returns the redactor for a version, whose err says why the rules cannot use that version. The view must have no
// viewError.
func (r *Rules) redactorOf(view *View, writer *Version) redactor {
	if writer.Err != nil || len(r.paths) == 0 {
		return redactor{err: writer.Err}
	}
	return r.redactorsFor(view).forWriter(writer)
}

func (r *redactors) forWriter(writer *Version) redactor {
	known, found := r.byWriter.Load(writer)
	if !found {
		redaction, err := r.compile(writer)
		if err != nil {
			err = fmt.Errorf("%s cannot be redacted: %w", writer, err)
		}
		known, _ = r.byWriter.LoadOrStore(writer, redactor{redaction, err})
	}
	return known.(redactor)
}

// compile requires every subject that has the version to redact the same paths, because a record does not say under which
// subject it was written.
func (r *redactors) compile(writer *Version) (*avro.Redaction, error) {
	names := []string{""}
	if r.view.Latest != nil {
		names = writer.subjects()
	}
	chosen := r.bySubject[names[0]]
	for _, name := range names[1:] {
		if other := r.bySubject[name]; !reflect.DeepEqual(other.paths, chosen.paths) {
			return nil, fmt.Errorf("subject %q has it too, and hides other fields", name)
		}
	}
	return writer.Plan.Redaction(chosen.paths, chosen.reference)
}
