package gateway

import (
	"context"
	"fmt"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/filter/records"
	"github.com/headgate/headgate/gateway/directory"
	"github.com/headgate/headgate/gateway/registry"
	"github.com/headgate/headgate/internal/secret"
	"github.com/headgate/headgate/payload"
	"github.com/headgate/headgate/policy"
)

// InspectSchema reads one side's schema once, as a gateway would, but writes nothing. It returns the version that the side
// names, and the errors that clients would get under any version.
func InspectSchema(ctx context.Context, from *api.Registry, topic *api.PolicyTopic, direction policy.Access) (*payload.Version, []error, error) {
	spec := topic.GetConsume().GetSchema()
	if direction == policy.Produce {
		spec = topic.GetProduce().GetSchema()
	}
	source, err := readSchemaOnce(ctx, from, spec, direction)
	if err != nil {
		return nil, nil, err
	}
	if direction == policy.Produce {
		return source.View().Named, payload.ForProducing(spec, source).Errors(), nil
	}
	rules, err := payload.ForConsuming(topic.GetConsume(), source, nil, emptySecret)
	if err != nil {
		return nil, nil, err
	}
	return source.View().Named, rules.Errors(), nil
}

// emptySecret is a hash key for checks that show no hashed value.
func emptySecret(*api.Secret) (string, error) { return "", nil }

// readSchemaOnce is nil for no schema.
func readSchemaOnce(ctx context.Context, from *api.Registry, spec *api.Schema, direction policy.Access) (payload.Source, error) {
	if spec == nil {
		return nil, nil
	}
	access, err := registry.NewAccess(from, secret.Read)
	if err != nil {
		return nil, err
	}
	view, err := registry.Inspect(ctx, access, spec, direction)
	return payload.Snapshot{Found: view}, err
}

// InspectRecords converts a source topic's latest records as a virtual topic's consumers would get them. It returns how
// many it has read, and counts those that would be withheld under the last reason in each partition.
func InspectRecords(ctx context.Context, spec *api.Policy, virtualTopic, source string) (read int, withheld map[string]int, err error) {
	access, err := directory.NewAccess(spec.GetCluster(), secret.Read)
	if err != nil {
		return 0, nil, err
	}
	partitions, err := directory.Latest(ctx, access, source)
	if err != nil || len(partitions) == 0 {
		return 0, nil, err
	}
	consume := spec.GetVirtualTopics()[virtualTopic].GetConsume()
	versions, err := readSchemaOnce(ctx, spec.GetRegistries()[consume.GetSchema().GetRegistry()], consume.GetSchema(), policy.Consume)
	if err != nil {
		return 0, nil, fmt.Errorf("reading their schema: %w", err)
	}
	rules, err := payload.ForConsuming(consume, versions, nil, emptySecret)
	if err != nil {
		return 0, nil, err
	}
	withheld = map[string]int{}
	for _, batches := range partitions {
		read += countRecords(batches)
		if count, reason := rules.DryRun(batches); count > 0 {
			withheld[reason] += count
		}
	}
	return read, withheld, nil
}

func countRecords(batches []byte) (count int) {
	for batch, rest, whole := records.Cut(batches); whole; batch, rest, whole = records.Cut(rest) {
		if !batch.Current() {
			count++
		} else if !batch.Control() {
			count += batch.Count()
		}
	}
	return count
}
