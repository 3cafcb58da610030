package config

import (
	"fmt"
	"time"

	"github.com/headgate/headgate/controlplane/config/kinds"
)

// Resource is a Kubernetes resource, which corresponds to one entry in a section of a file.
type Resource struct {
	Kind                 *kinds.Kind
	Namespace, Name, UID string
	Created              time.Time
	Spec                 map[string]any
	Generation           int64 // of the spec
	// LostConflict is true if this spec has lost a conflict, possibly to a resource that cannot be read at the moment. Meanwhile
	// it gains no credential or kept ID that it does not already own.
	LostConflict bool
	// SavedState comes from an earlier [Result]. It is stored in the resource's status, so that all control planes decide alike.
	SavedState
}

func (r *Resource) String() string { return fmt.Sprintf("%s %s/%s", r.Kind.Name, r.Namespace, r.Name) }

// SavedState is what must be remembered about a resource from one load to the next.
type SavedState struct {
	// Owned lists the name, credentials and kept IDs that no other resource can take from this one. The entries are stored, so
	// their format must not change.
	Owned []string `json:"holds,omitempty"`
	// LastAccepted is the last spec that had no error. A Subscription has none.
	LastAccepted map[string]any `json:"lastAccepted,omitempty"`
	// LastAcceptedGeneration decides which of two saved states is newer.
	LastAcceptedGeneration int64 `json:"lastAcceptedGeneration,omitempty"`
}

// Result is the outcome of a load for one resource. Every control plane gets the same result from the same saved state.
type Result struct {
	Reason   Reason   // empty for a spec that is accepted
	Problems []string // why it is not accepted
	// Unresolved lists the references to things that do not exist. The spec applies without them.
	Unresolved []string
	Warnings   []string
	SavedState
}

// Reason classifies a resource's first problem. It becomes the reason of the Accepted condition.
type Reason string

// The reasons for rejecting a resource.
const (
	Invalid    Reason = "Invalid"
	Conflict   Reason = "Conflict"
	NotAllowed Reason = "NotAllowed"
)

func (r *Result) reject(reason Reason, problems ...string) {
	if r.Reason == "" && len(problems) > 0 {
		r.Reason = reason
	}
	r.Problems = append(r.Problems, problems...)
}

// SecretReader returns one key of a Kubernetes Secret. Its errors include the likely fix.
type SecretReader func(namespace, name, key string) ([]byte, error)
