package payload

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
)

var (
	errNoAnswer        = errors.New("the registry has not answered yet")
	errAwaitingRefresh = errors.New("an unknown schema id is waiting for the next refresh of the registry")
)

// WaitError returns the reason why a partition that had to wait would have to wait again, so that a fetch need not spend its size
// limit on it. It returns nil once the partition is worth fetching in full again.
func (r *Rules) WaitError() error {
	if view := r.view(); view != nil && view == r.lastWaitView.Load() {
		return cmp.Or(r.Health(), errAwaitingRefresh)
	}
	return r.Health()
}

// Health returns, for the operator, the error that stops the rules from refreshing their schemas or stops records from passing.
// It returns nil if there is none.
func (r *Rules) Health() error {
	if r.source == nil {
		return nil
	}
	view := r.source.View()
	if err := cmp.Or(r.source.Err(), r.viewError(view)); err != nil {
		return err
	}
	return r.blockingError(view)
}

// Errors lists every error that would make clients wait, for any schema version that their records might have.
func (r *Rules) Errors() (errs []error) {
	if r.source == nil {
		return nil
	}
	view := r.source.View()
	if err := r.viewError(view); err != nil {
		return []error{err}
	}
	for _, id := range slices.Sorted(maps.Keys(view.ByID)) {
		if err := r.versionError(view, view.ByID[id]); err != nil {
			errs = append(errs, err)
		}
	}
	return errs
}

// viewError returns the reason why no record at all can be converted with a view. The view may be nil.
func (r *Rules) viewError(view *View) error {
	switch {
	case view == nil:
		return errNoAnswer
	case !r.producing:
		return r.redactorsFor(view).err
	case !r.json && !view.Pinned:
		return nil
	case view.Named.Err != nil:
		return view.Named.Err
	case r.json && view.Named.Deleted:
		return fmt.Errorf("%s is deleted, so nothing can be written under it", view.Named)
	case r.json && view.Named.WriteRule != "":
		return fmt.Errorf("%s has the rule %s, which the gateway does not run; producers must send Avro from a serializer that does",
			view.Named, view.Named.WriteRule)
	}
	return nil
}

// versionError returns the reason why the rules cannot use a version that clients' records may have. The view must have no
// viewError.
func (r *Rules) versionError(view *View, version *Version) error {
	if version.Purged || r.producing && (r.json || view.Pinned || version.Deleted) {
		return nil
	}
	return r.redactorOf(view, version).err
}

// blockingError returns the versionError of the last version that made a partition wait. The view must have no viewError.
func (r *Rules) blockingError(view *View) error {
	id := r.blockedBy.Load()
	if id == nil || view.ByID[*id] == nil {
		return nil
	}
	return r.versionError(view, view.ByID[*id])
}
