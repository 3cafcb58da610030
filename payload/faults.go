package payload

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
)

var (
	errNoAnswer  = errors.New("the registry has not answered yet")
	errUndecided = errors.New("an unknown id waits for the next refresh")
)

// Fault says why a partition that had to wait would still have to, and so need not take up a fetch's room. It is nil
// once it is worth fetching in full again.
func (r *Rules) Fault() error {
	if view := r.view(); view != nil && view == r.waitedIn.Load() {
		return cmp.Or(r.Health(), errUndecided)
	}
	return r.Health()
}

// Health says, for the operator, what keeps the rules from following their registry or records from passing. It is nil
// if nothing does.
func (r *Rules) Health() error {
	if r.source == nil {
		return nil
	}
	view := r.source.View()
	if err := cmp.Or(r.source.Fault(), r.viewFault(view)); err != nil {
		return err
	}
	return r.blockage(view)
}

// Faults lists all that would make clients wait, whichever of the versions their records have.
func (r *Rules) Faults() (faults []error) {
	if r.source == nil {
		return nil
	}
	view := r.source.View()
	if err := r.viewFault(view); err != nil {
		return []error{err}
	}
	for _, id := range slices.Sorted(maps.Keys(view.ByID)) {
		if err := r.versionFault(view, view.ByID[id]); err != nil {
			faults = append(faults, err)
		}
	}
	return faults
}

// viewFault says why no record can be converted by a view, which may be nil.
func (r *Rules) viewFault(view *View) error {
	switch {
	case view == nil:
		return errNoAnswer
	case !r.producing:
		return r.redactorsFor(view).fault
	case !r.json && !view.Pinned:
		return nil
	case view.Named.Flaw != nil:
		return view.Named.Flaw
	case r.json && view.Named.Deleted:
		return fmt.Errorf("%s is deleted, so nothing can be written under it", view.Named)
	case r.json && view.Named.WriteRule != "":
		return fmt.Errorf("%s has the rule %s, which the gateway does not run; producers must send Avro from a serializer that does",
			view.Named, view.Named.WriteRule)
	}
	return nil
}

// versionFault says why the rules cannot use a version that clients may bring, in a view that has no fault.
func (r *Rules) versionFault(view *View, version *Version) error {
	if version.Purged || r.producing && (r.json || view.Pinned || version.Deleted) {
		return nil
	}
	return r.redactorOf(view, version).fault
}

// blockage is the fault of the last version that a partition has had to wait at, in a view that has no fault.
func (r *Rules) blockage(view *View) error {
	id := r.blockedBy.Load()
	if id == nil || view.ByID[*id] == nil {
		return nil
	}
	return r.versionFault(view, view.ByID[*id])
}
