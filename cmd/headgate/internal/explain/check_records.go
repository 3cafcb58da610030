package explain

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/policy"
)

// maxTriedSources limits how many source topics are read for a virtual topic whose source is a prefix.
const maxTriedSources = 8

// withheldAdvice is by the value of the header that a withheld record gets.
var withheldAdvice = map[string]string{
	"invalid_json":   "; a redaction with no schema needs plain JSON, so name the schema if they are Avro",
	"not_avro":       "; they are not in Confluent's wire format",
	"unknown_schema": "; their ids are not of the subject, so check it, or list all of the topic's under subjects",
}

// checkRecords finds the virtual topics whose consumers would get empty values in place of the latest records.
func (s *CheckResult) checkRecords(ctx context.Context, live *policy.Cluster, cluster *Cluster, inspect Inspectors) {
	converted := map[string]*api.Policy{}
	for _, listener := range cluster.Listeners {
		for name, topic := range listener.Policy.GetVirtualTopics() {
			if policy.Converts(topic, policy.Consume) {
				converted[name] = listener.Policy
			}
		}
	}
	topics := slices.Sorted(maps.Keys(live.Topics))
	for _, name := range slices.Sorted(maps.Keys(converted)) {
		for _, source := range firstSources(topics, converted[name].GetVirtualTopics()[name].GetSource()) {
			read, withheld, err := inspect.Records(ctx, converted[name], name, source)
			if err != nil {
				s.warn("%s, to consume: cannot check the latest records of %q: %v", name, source, err)
			}
			for _, reason := range slices.Sorted(maps.Keys(withheld)) {
				s.addError("%s, to consume: %d of the latest %d records of %q would be withheld as %s%s",
					name, withheld[reason], read, source, reason, withheldAdvice[reason])
			}
		}
	}
}

func firstSources(topics []string, source string) (matching []string) {
	stem, prefixed := strings.CutSuffix(source, "*")
	for _, topic := range topics {
		if len(matching) < maxTriedSources && (topic == stem || prefixed && strings.HasPrefix(topic, stem)) {
			matching = append(matching, topic)
		}
	}
	return matching
}
