// Package payload applies a virtual topic's schema and redactions to records.
package payload

import (
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/headgate/headgate/payload/avro"
)

// Source is one configured schema as its registry stands. No method blocks.
//
// A source follows whole subjects, so the ids that clients choose never reach a registry.
type Source interface {
	// View is nil until the registry has answered once. An outage leaves the last one.
	View() *View
	// Refresh asks for a look that begins after this call, and calls done when that has succeeded or failed. It reports
	// false, and never calls done, if the subscription has asked too often or the registry is being left in peace.
	Refresh(subscription string, done func()) bool
	// Fault says why the last look failed, or is nil.
	Fault() error
}

// View is what one look at the registry found. It never changes.
type View struct {
	// AsOf is when the look began. Whatever had been registered Lag before that is here.
	AsOf time.Time
	// Lag is how far behind the replica that answered may have been.
	Lag time.Duration
	// Named is the version that the setting names: the pinned one, the local file's or the latest.
	Named *Version
	// Latest is nil unless the setting lists subjects. Then it has each one's latest version, and Named is the first's.
	Latest map[string]*Version
	// Pinned says that producers may use no other version.
	Pinned bool
	// ByID and ByGUID hold every version of the subject. For a schema named by id, that is of each subject that has it.
	// Later views hold the same pointers while a version stays as it is.
	ByID   map[int32]*Version
	ByGUID map[GUID]*Version
}

func (v *View) sameVersions(other *View) bool {
	return v.Named == other.Named && maps.Equal(v.Latest, other.Latest) && maps.Equal(v.ByID, other.ByID)
}

// GUID names a schema in a record's header.
type GUID = [16]byte

// Version is one schema of a subject.
type Version struct {
	ID int32
	// Subject is the first that has it. SharedWith has a line for each of the others, since versions are compared.
	Subject, SharedWith string
	// Plan is nil if the gateway cannot read the schema's values, and Flaw then says why.
	Plan *avro.Plan
	Flaw error
	// WriteRule names a rule that serializers run on its values, such as one that encrypts a field. It is empty for none.
	WriteRule string
	// Deleted versions are still read, but no longer written. Purged ones are also gone from the registry.
	Deleted, Purged bool
}

func (v *Version) subjects() []string {
	return strings.Split(v.SharedWith+v.Subject, "\n")
}

func (v *Version) String() string { return fmt.Sprintf("id %d of subject %q", v.ID, v.Subject) }
