package apis

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/filter/exchange"
	"github.com/headgate/headgate/policy"
)

// shownConfigs say how a topic treats its records. Other keys, such as a plugin's, could hold names or addresses.
var shownConfigs = []string{
	"cleanup.policy", "compression.type", "delete.retention.ms", "max.compaction.lag.ms", "max.message.bytes",
	"message.timestamp.after.max.ms", "message.timestamp.before.max.ms", "message.timestamp.type", "min.compaction.lag.ms",
	"min.insync.replicas", "retention.bytes", "retention.ms",
}

func describeConfigs(x *Exchange, request *kmsg.DescribeConfigsRequest) plan[*kmsg.DescribeConfigsResponse] {
	type (
		asked    = kmsg.DescribeConfigsRequestResource
		answered = kmsg.DescribeConfigsResponseResource
	)
	var others []refusedEntry[asked]
	first := firstTime[string]()
	request.Resources = keep(request.Resources, func(r *asked) bool {
		code := kerr.ClusterAuthorizationFailed.Code
		switch r.ResourceType {
		case kmsg.ConfigResourceTypeTopic:
			return first(r.ResourceName)
		case kmsg.ConfigResourceTypeGroupConfig:
			code = kerr.GroupAuthorizationFailed.Code
		}
		x.Refuse(exchange.APIWithheld, "", r.ResourceName)
		others = append(others, refusedEntry[asked]{*r, code})
		return false
	})
	topics := splitByGrant(x, policy.Describe, request.Resources, func(r *asked) topicField { return byName(&r.ResourceName) })
	topics.refused = append(topics.refused, others...)
	request.Resources, request.IncludeSynonyms, request.IncludeDocumentation = topics.permitted, false, false

	return forwardIf(topics.any(), func(response *kmsg.DescribeConfigsResponse) {
		for i := range response.Resources {
			r := &response.Resources[i]
			r.ErrorMessage, r.Configs = nil, keep(r.Configs, func(c *kmsg.DescribeConfigsResponseResourceConfig) bool {
				c.ConfigSynonyms, c.Documentation = nil, nil
				return slices.Contains(shownConfigs, c.Name)
			})
		}
		response.Resources = merge(topics, response.Resources, func(r *answered) topicField { return byName(&r.ResourceName) },
			func(r asked, code int16) answered {
				return answered{ResourceType: r.ResourceType, ResourceName: r.ResourceName, ErrorCode: code}
			})
	})
}
