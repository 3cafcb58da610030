package explain

import (
	"context"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/cmd/headgate/internal/acl"
)

// checkACLs names the ACLs that the cluster denies the gateway's user.
func (s *CheckResult) checkACLs(ctx context.Context, cluster *Cluster, inspect Inspectors) {
	needed := acl.Needed(cluster.Listeners)
	names := map[kmsg.ACLResourceType][]string{}
	for _, one := range needed {
		names[one.Resource] = append(names[one.Resource], nameUnder(one.Pattern))
	}
	allowed, err := inspect.ACLs(ctx, cluster.Settings, names)
	if err != nil {
		s.warn("cannot check the ACLs: %v", err)
		return
	}
	for _, one := range needed {
		operations, known := allowed[one.Resource][nameUnder(one.Pattern)]
		switch missing := one.Without(operations...); {
		case !known:
			s.note("not checked, since Kafka does not report it: %s", one)
		case len(missing.Operations) == 0:
		case one.Prefixed || one.Name == acl.Wildcard:
			s.warn("the gateway's user needs %s, unless narrower ACLs cover all that is in use", missing)
		case slices.Equal(missing.Operations, []kmsg.ACLOperation{acl.DescribeConfigs}):
			s.warn("the gateway's user needs %s for tools such as kafka-topics --describe", missing)
		default:
			s.addError("the gateway's user needs %s", missing)
		}
	}
}

// nameUnder is a resource to ask about, which need not exist. A prefix matches itself, and no narrower ACL does.
func nameUnder(pattern acl.Pattern) string {
	if pattern.Name == acl.Wildcard {
		return "any-name-for-headgate-validate"
	}
	return pattern.Name
}
