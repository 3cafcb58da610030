package payload

import (
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/headgate/headgate/payload/avro"
)

// Source provides the current state of one configured schema in its registry. No method blocks.
//
// A source refreshes whole subjects, so a schema ID that a client chooses is never sent to a registry.
type Source interface {
	// View returns nil until the registry has answered once. During an outage it returns the last view.
	View() *View
	// Refresh asks for a refresh that starts after this call, and calls done when that has succeeded or failed. It reports
	// false, and never calls done, if the subscription has asked too often or the source is in backoff.
	Refresh(subscription string, done func()) bool
	// Err returns the error of the last refresh, or nil if that succeeded.
	Err() error
}

// View is an immutable snapshot of what one refresh found in the registry.
type View struct {
	// AsOf is when the refresh started. The view has every schema that was registered at least Lag before that.
	AsOf time.Time
	// Lag is how far behind the replica that answered may have been.
	Lag time.Duration
	// Named is the version that the setting names: the pinned one, the local file's or the latest.
	Named *Version
	// Latest is nil unless the setting lists subjects. Then it has each one's latest version, and Named is the first's.
	Latest map[string]*Version
	// Pinned says that producers may use no other version.
	Pinned bool
	// ByID and ByGUID hold every version of the subject. For a schema that is configured by ID, they hold the versions of each
	// subject that has it. An unchanged version keeps its pointer in later views.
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
	// Subject is the first subject that has the schema. SharedWith lists the others, each followed by a newline. It is a string
	// so that versions can be compared with ==.
	Subject, SharedWith string
	// Plan is nil if the gateway cannot read values of this schema. The error beside it then says why.
	Plan *avro.Plan
	Err  error
	// WriteRule names a rule that serializers run on its values, such as one that encrypts a field. It is empty for none.
	WriteRule string
	// Deleted versions are still read, but no longer written. Purged ones are also gone from the registry.
	Deleted, Purged bool
}

func (v *Version) subjects() []string {
	return strings.Split(v.SharedWith+v.Subject, "\n")
}

func (v *Version) String() string { return fmt.Sprintf("id %d of subject %q", v.ID, v.Subject) }
