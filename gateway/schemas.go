package gateway

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/gateway/metrics"
	"github.com/headgate/headgate/gateway/registry"
	"github.com/headgate/headgate/internal/secret"
	"github.com/headgate/headgate/payload"
	"github.com/headgate/headgate/policy"
)

// side is one direction of a virtual topic.
type side struct {
	topic     string
	direction policy.Access
}

// schemas holds the sides of a policy that have a schema or a redaction. It never changes once built.
type schemas struct{ sides map[side]*binding }

// binding is a side's rules, with all that they were made from.
type binding struct {
	// settings has only that side and its registry.
	settings *api.Policy
	secrets  map[string]string

	source *registry.Source // nil without a schema
	rules  *payload.Rules   // nil if err is set
	err    error
}

func (s *schemas) find(at side) *binding {
	if s == nil {
		return nil
	}
	return s.sides[at]
}

// settingsOf lists the sides that have rules, each as a policy of its own.
func settingsOf(spec *api.Policy) map[side]*api.Policy {
	all := map[side]*api.Policy{}
	for name, topic := range spec.GetVirtualTopics() {
		for _, direction := range []policy.Access{policy.Produce, policy.Consume} {
			if !policy.Converts(topic, direction) {
				continue
			}
			own := &api.PolicyTopic{Produce: &api.ProduceControls{Schema: topic.GetProduce().GetSchema()}}
			if direction == policy.Consume {
				own = &api.PolicyTopic{Consume: &api.ConsumeControls{Schema: topic.GetConsume().GetSchema(), Redact: topic.GetConsume().GetRedact()}}
			}
			settings := &api.Policy{VirtualTopics: map[string]*api.PolicyTopic{name: own}}
			if from := schemaOf(own).GetRegistry(); schemaOf(own) != nil {
				settings.Registries = map[string]*api.Registry{from: spec.GetRegistries()[from]}
			}
			all[side{name, direction}] = settings
		}
	}
	return all
}

func schemaOf(oneSide *api.PolicyTopic) *api.Schema {
	if oneSide.GetProduce() != nil {
		return oneSide.GetProduce().GetSchema()
	}
	return oneSide.GetConsume().GetSchema()
}

// readAll leaves out the secrets that cannot be read.
func readAll(settings *api.Policy, read secret.Reader) (map[string]string, error) {
	references, values := map[string]*api.Secret{}, map[string]string{}
	secret.Gather(settings, references)
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(references)) {
		if value, err := read(references[name]); err != nil {
			errs = append(errs, err)
		} else {
			values[name] = value
		}
	}
	return values, errors.Join(errs...)
}

func (at side) wrapError(err error) error {
	return fmt.Errorf("virtual topic %q, %s: %w", at.topic, at.direction, err)
}

// bindSchemas gives the listener the rules of its last policy. Unchanged rules are reused, so conversions that are running
// continue. The caller holds the gateway's mutex.
func (l *Listener) bindSchemas(spec *api.Policy) {
	before, next := l.schemas, &schemas{map[side]*binding{}}
	for at, settings := range settingsOf(spec) {
		b := &binding{settings: settings}
		b.secrets, b.err = readAll(settings, l.gateway.readSecret)
		if old := before.find(at); old != nil && proto.Equal(old.settings, settings) && maps.Equal(old.secrets, b.secrets) {
			b = old
		} else if b.err == nil {
			b.err = b.open(at, l)
		}
		next.sides[at] = b
	}
	l.schemas = next
	if before != nil {
		for at, old := range before.sides {
			if old.source != nil && next.sides[at] != old {
				old.source.Close()
			}
		}
	}
}

func (b *binding) open(at side, l *Listener) (err error) {
	read := func(ref *api.Secret) (string, error) { return b.secrets[secret.Name(ref)], nil }
	topic := b.settings.GetVirtualTopics()[at.topic]
	var source payload.Source
	if spec := schemaOf(topic); spec != nil {
		access, err := registry.NewAccess(b.settings.GetRegistries()[spec.GetRegistry()], read)
		if err != nil {
			return err
		}
		b.source = l.gateway.registries.Open(access, spec, at.direction)
		source = b.source
	}
	if at.direction == policy.Produce {
		b.rules = payload.ForProducing(schemaOf(topic), source)
	} else {
		b.rules, err = payload.ForConsuming(topic.GetConsume(), source, newEndReader(l).read, read)
	}
	return err
}

func (b *binding) health() error {
	if b.err != nil {
		return b.err
	}
	return b.rules.Health()
}

// schemaErrors says, in order, what keeps the listener's rules from working. The caller holds the gateway's mutex.
func (l *Listener) schemaErrors() (errs []error) {
	for at, b := range l.schemas.sides {
		if err := b.health(); err != nil {
			errs = append(errs, fmt.Errorf("listener %s: %w", l.name, at.wrapError(err)))
		}
	}
	slices.SortFunc(errs, func(a, b error) int { return strings.Compare(a.Error(), b.Error()) })
	return errs
}

func (g *Gateway) schemaHealth() (all []metrics.SchemaHealth) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	for _, l := range g.serving() {
		for at, b := range l.schemas.sides {
			all = append(all, metrics.SchemaHealth{Listener: l.name, VirtualTopic: at.topic, Direction: at.direction, Up: b.health() == nil})
		}
	}
	return all
}

func (v *connectionView) Rules(virtualTopic string, direction policy.Access) *payload.Rules {
	if b := v.seen.schemas.find(side{virtualTopic, direction}); b != nil {
		return b.rules
	}
	return nil
}

func (v *connectionView) Convert(subscription string, job func()) bool {
	return v.gateway.converters.submit(subscription, job)
}

func (v *connectionView) CountRecords(subscription, virtualTopic string, counts payload.Counts) {
	v.gateway.metrics.CountRecords(subscription, virtualTopic, counts)
}
