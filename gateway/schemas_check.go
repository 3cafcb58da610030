package gateway

import (
	"errors"
	"fmt"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/internal/secret"
	"github.com/headgate/headgate/payload"
	"github.com/headgate/headgate/policy"
)

// checkSchemas applies the configuration's validation to a policy, which may have been written by hand.
func checkSchemas(spec *api.Policy) error {
	for name, topic := range spec.GetVirtualTopics() {
		for direction, named := range []*api.Schema{policy.Produce: topic.GetProduce().GetSchema(), policy.Consume: topic.GetConsume().GetSchema()} {
			at := side{name, policy.Access(direction)}
			if err := checkSchema(named, spec.GetRegistries()[named.GetRegistry()], at.direction); err != nil {
				return at.wrapError(err)
			}
		}
		if _, err := payload.ForConsuming(topic.GetConsume(), nil, nil, emptySecret); err != nil {
			return side{name, policy.Consume}.wrapError(err)
		}
	}
	return nil
}

func checkSchema(named *api.Schema, from *api.Registry, direction policy.Access) error {
	switch {
	case named == nil:
		return nil
	case from == nil:
		return fmt.Errorf("the policy has no registry %q", named.GetRegistry())
	case named.GetName() != "":
		return errors.New("a policy cannot name a schema's file; put its content in definition")
	}
	if problems := append(policy.CheckRegistry(from), policy.CheckSchema(named, direction)...); len(problems) > 0 {
		return problems
	}
	return nil
}

func checkSchemaSecrets(spec *api.Policy) error {
	for at, settings := range settingsOf(spec) {
		if _, err := readAll(settings, secret.Read); err != nil {
			return at.wrapError(err)
		}
	}
	return nil
}
