package registry

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/policy"
)

// target is the part of a schema's setting that decides what is read from the registry.
type target struct {
	subject string
	// subjects is joined by newlines, because a target is a map's key.
	subjects   string
	version    int
	id         int
	definition string
	action     localAction
}

// localAction is what is to be done about a local schema.
type localAction uint8

const (
	readOnly localAction = iota
	register             // unless the registry has it
	dryRun               // ask whether registering would succeed
)

func targetOf(spec *api.Schema, side policy.Access) target {
	t := target{subject: spec.GetSubject(), version: policy.SchemaVersion(spec), id: int(spec.GetId()), definition: spec.GetDefinition()}
	t.subjects = strings.Join(spec.GetSubjects(), "\n")
	if t.definition != "" && side == policy.Produce {
		t.action = register
	}
	return t
}

// subjectNames lists those that the setting names. For an id, only the registry knows them.
func (t target) subjectNames() []string { return strings.Split(cmp.Or(t.subjects, t.subject), "\n") }

func (t target) pinned() bool {
	return t.version != policy.Latest || t.id != 0 || t.definition != ""
}

func (t target) String() string {
	switch {
	case t.id != 0:
		return fmt.Sprintf("schema with id %d", t.id)
	case t.subjects != "":
		return "subjects " + strings.Join(t.subjectNames(), ", ")
	case t.definition != "":
		return "local schema for subject " + t.subject
	case t.version != policy.Latest:
		return fmt.Sprintf("version %d of subject %s", t.version, t.subject)
	default:
		return "latest version of subject " + t.subject
	}
}
