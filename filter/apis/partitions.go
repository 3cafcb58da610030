package apis

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/filter/exchange"
	"github.com/headgate/headgate/policy"
)

// DescribeTopicPartitions is answered in pages, in order of name. A broker's order is that of the sources, so a client's
// page ends early where the two orders part.

type describedTopic = kmsg.DescribeTopicPartitionsResponseTopic

func describeTopicPartitions(x *Exchange, request *kmsg.DescribeTopicPartitionsRequest) plan[*kmsg.DescribeTopicPartitionsResponse] {
	type asked = kmsg.DescribeTopicPartitionsRequestTopic
	names, all := each(request.Topics, func(t asked) string { return t.Topic }), len(request.Topics) == 0
	var from kmsg.DescribeTopicPartitionsRequestCursor
	if request.Cursor != nil {
		from = *request.Cursor
		if from.Partition < 0 || !all && !slices.Contains(names, from.Topic) {
			return answer(func(response *kmsg.DescribeTopicPartitionsResponse) {
				response.Topics = each(names, func(name string) describedTopic { return undescribed(name, kerr.InvalidRequest.Code) })
			})
		}
	}
	if all {
		names = x.grantedNames(request.Cursor == nil)
	}
	x.DeferCharge(exchange.Times(exchange.DecodedEntry, len(names)))
	slices.Sort(names)
	first, _ := slices.BinarySearch(names, from.Topic)
	var wanted []*policy.Topic
	var refused []describedTopic
	for _, name := range slices.Compact(names[first:]) {
		if t, code := x.Resolve(policy.Describe, false, []byte(name)); t != nil {
			wanted = append(wanted, t)
		} else {
			refused = append(refused, undescribed(name, code))
		}
	}
	if len(wanted) == 0 { // an empty list would ask for every topic
		return answer(func(response *kmsg.DescribeTopicPartitionsResponse) { response.Topics = refused })
	}

	// The first topic has to be the broker's first too, or a page could fill up without it.
	request.Topics, request.Cursor = []asked{{Topic: wanted[0].Source}}, nil
	for _, t := range wanted[1:] {
		if t.Source <= wanted[0].Source {
			break
		}
		request.Topics = append(request.Topics, asked{Topic: t.Source})
	}
	if wanted[0].Name == from.Topic {
		request.Cursor = &kmsg.DescribeTopicPartitionsRequestCursor{Topic: wanted[0].Source, Partition: from.Partition}
	}
	x.expectPartitions(askFor(each(request.Topics, func(t asked) string { return t.Topic })))
	wanted = slices.Clone(wanted[:min(len(wanted), len(request.Topics)+1)]) // the page, and the start of the next
	return forward(func(response *kmsg.DescribeTopicPartitionsResponse) {
		x.publishPage(response, wanted, len(request.Topics))
		if all {
			response.Topics = slices.DeleteFunc(response.Topics, func(t describedTopic) bool { return unlisted(t.ErrorCode) })
		}
		response.Topics = append(response.Topics, refused...)
	})
}

// grantedNames lists the subscription's topics. Those under a prefix come from the directory. With fresh, the directory is refreshed first.
func (x *Exchange) grantedNames(fresh bool) (names []string) {
	sources, complete := x.Subscription.Sources()
	if !complete {
		x.Attempt.WantsRefresh = fresh
		x.DeferCharge(exchange.Times(exchange.GatewayEntry, len(x.Catalog.Cluster.Topics)))
		for source := range x.Catalog.Cluster.Topics {
			sources = append(sources, source)
		}
	}
	for _, source := range sources {
		for _, direction := range []policy.Access{policy.Produce, policy.Consume} {
			if t := x.Catalog.BySource(x.Subscription, direction, source); t != nil {
				names = append(names, t.Name)
			}
		}
	}
	return names
}

// publishPage keeps as many of wanted, in their order, as the broker has described. It was asked for the first few.
func (x *Exchange) publishPage(response *kmsg.DescribeTopicPartitionsResponse, wanted []*policy.Topic, asked int) {
	type cursor = kmsg.DescribeTopicPartitionsResponseNextCursor
	described, next := map[string]describedTopic{}, response.NextCursor
	for _, t := range response.Topics {
		described[nameIn(t.Topic)] = t
	}
	response.Topics, response.NextCursor = nil, nil
	for i, t := range wanted {
		source, found := described[t.Source]
		if i == asked || !found {
			response.NextCursor = &cursor{Topic: t.Name}
			return
		}
		response.Topics = append(response.Topics, x.publishPartitions(t, source))
		if next != nil && next.Topic == t.Source {
			response.NextCursor = &cursor{Topic: t.Name, Partition: next.Partition}
			return
		}
	}
}

func (x *Exchange) publishPartitions(t *policy.Topic, d describedTopic) describedTopic {
	d.Topic, d.TopicID, d.IsInternal = &t.Name, t.PublicID(d.TopicID), false
	x.limitTopicOperations(t, &d.AuthorizedOperations)
	for i := range d.Partitions {
		if p := &d.Partitions[i]; slices.Contains(x.Catalog.Unroutable, p.LeaderID) {
			p.LeaderID, p.ErrorCode = -1, kerr.LeaderNotAvailable.Code
		}
	}
	return d
}

func undescribed(name string, code int16) describedTopic {
	t := kmsg.NewDescribeTopicPartitionsResponseTopic()
	t.Topic, t.ErrorCode = &name, code
	return t
}
