package config

import (
	"fmt"
	"time"

	"github.com/headgate/headgate/controlplane/config/kinds"
)

// Resource is a Kubernetes resource, which stands for one entry of a file's section.
type Resource struct {
	Kind                 *kinds.Kind
	Namespace, Name, UID string
	Created              time.Time
	Spec                 map[string]any
	Generation           int64 // of the spec
	// Outbid says that this spec has lost a claim, perhaps to a resource that cannot be seen now. It gains none meanwhile.
	Outbid bool
	// Record is what an earlier [Verdict] said. Kept in the resource's status, it lets every control plane decide alike.
	Record
}

func (r *Resource) String() string { return fmt.Sprintf("%s %s/%s", r.Kind.Name, r.Namespace, r.Name) }

// Record is what must be remembered of a resource from one load to the next.
type Record struct {
	// Holds are the name, credentials and kept ids that no other resource can take from this one.
	Holds []string `json:"holds,omitempty"`
	// LastAccepted is the last spec without a mistake. A Subscription has none.
	LastAccepted map[string]any `json:"lastAccepted,omitempty"`
	// LastAcceptedGeneration tells which of two records is the later.
	LastAcceptedGeneration int64 `json:"lastAcceptedGeneration,omitempty"`
}

// Verdict is what a load makes of one resource. Once its record is in the resource, every control plane reaches it.
type Verdict struct {
	Refusal  Refusal  // empty for a spec that is accepted
	Problems []string // why it is not
	// Unresolved are the references that lead nowhere. The spec applies without them.
	Unresolved []string
	Warnings   []string
	Record
}

// Refusal is the kind of a resource's first problem.
type Refusal string

// The refusals.
const (
	Invalid    Refusal = "Invalid"
	Conflict   Refusal = "Conflict"
	NotAllowed Refusal = "NotAllowed"
)

func (v *Verdict) refuse(refusal Refusal, problems ...string) {
	if v.Refusal == "" && len(problems) > 0 {
		v.Refusal = refusal
	}
	v.Problems = append(v.Problems, problems...)
}

// SecretReader returns one key of a Kubernetes Secret. Its errors say what to do.
type SecretReader func(namespace, name, key string) ([]byte, error)
