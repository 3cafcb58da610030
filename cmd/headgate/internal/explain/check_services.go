package explain

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/controlplane/config"
	"github.com/headgate/headgate/payload/avro"
	"github.com/headgate/headgate/policy"
)

func (s *CheckResult) checkProvider(ctx context.Context, name string, spec *api.IdentityProvider, inspect Inspectors) {
	switch keys, err := inspect.Provider(ctx, name, spec); {
	case err != nil:
		s.addError("cannot fetch its keys: %v", err)
	case keys == 0:
		s.addError("it publishes no signing key that a gateway can use: RSA of 2048 bits or more, ECDSA or Ed25519")
	default:
		s.success = fmt.Sprintf("Reached %s (keys: %d)", s.Subject, keys)
	}
}

func (s *CheckResult) checkLedger(ctx context.Context, group *config.Group, inspect Inspectors) {
	err := inspect.Ledger(ctx, group.Name, group.Ledger)
	if err == nil {
		s.success = "Reached " + s.Subject
		return
	}
	s.addError("%v; check its valkey, password and tls, and that it is Valkey or Redis 6.2 or later, or each gateway will enforce only its own share of each limit", err)
	if group.Ledger.GetTls() == nil && policy.LedgerTLS(group.Ledger) != nil {
		s.warn("a ledger that is not on loopback is reached over TLS; if it has no TLS, add plaintext: true")
	}
}

// Found is the version that a schema's setting names.
type Found struct {
	ID      int32
	Plan    *avro.Plan
	Deleted bool
	// Errors are the problems that clients would have, under this version or any other.
	Errors []error
}

// checkRegistry reads, in turn, the schemas that the topics name there.
func (s *CheckResult) checkRegistry(ctx context.Context, name string, registry *api.Registry, topics map[string]*api.PolicyTopic, inspect Inspectors) {
	unregistered := map[string]Found{} // by subject. The first gateway makes these, so consumers will find them.
	for _, pass := range []policy.Access{policy.Produce, policy.Consume} {
		for _, topic := range slices.Sorted(maps.Keys(topics)) {
			for side, spec := range config.Schemas(topics[topic]) {
				if side != pass || spec.GetRegistry() != name {
					continue
				}
				use, subject := fmt.Sprintf("%s, to %s", topic, side), config.Subject(spec)
				found, err := inspect.Schema(ctx, registry, topics[topic], side)
				if coming, ok := unregistered[subject]; ok && err != nil && side == policy.Consume && policy.SchemaVersion(spec) == policy.Latest {
					found, err = Found{Errors: pathErrors(topics[topic], coming.Plan)}, nil
				}
				if err != nil {
					s.addError("%s: %v", use, err)
					continue
				}
				s.checkSchema(use, side, found)
				if found.ID == 0 && side == policy.Produce && subject != "" {
					unregistered[subject] = found
				}
			}
		}
	}
}

func (s *CheckResult) checkSchema(use string, side policy.Access, found Found) {
	switch {
	case len(found.Errors) > 0:
		for _, problem := range found.Errors {
			s.addError("%s: %v", use, problem)
		}
	case found.Deleted && side == policy.Produce:
		s.addError("%s: id %d is deleted, so nothing can be written under it", use, found.ID)
	case found.ID != 0:
		s.note("%s: id %d", use, found.ID)
	case side == policy.Produce:
		s.note("%s: the first gateway will register the local schema", use)
	default:
		s.note("%s: the subject is there, or comes with the first gateway", use)
	}
}

func pathErrors(topic *api.PolicyTopic, plan *avro.Plan) (problems []error) {
	for _, redaction := range topic.GetConsume().GetRedact() {
		if redaction.GetPath() == "" {
			continue
		}
		if err := config.CheckPath(redaction, plan); err != nil {
			problems = append(problems, err)
		}
	}
	return problems
}
