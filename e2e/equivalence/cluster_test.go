//go:build e2e

package equivalence

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/internal/testbed"
)

func (c *client) apiVersions(version int16) {
	request := kmsg.NewPtrApiVersionsRequest()
	request.Version, request.ClientSoftwareName, request.ClientSoftwareVersion = version, "equivalence", "1"
	c.ask("authenticated", request)
	c.conn = c.connect(c.t)
	c.ask("unauthenticated", request)
	if version >= 3 {
		request.ClientSoftwareName = "not a name"
		c.conn = c.authenticate(c.t)
		c.ask("invalid", request)
	}
}

func (c *client) saslHandshake(version int16) {
	c.ask("authenticated", &kmsg.SASLHandshakeRequest{Version: version, Mechanism: testbed.Plain})
	for _, mechanism := range append(testbed.Mechanisms(), "GSSAPI") {
		c.conn = c.connect(c.t)
		c.ask(mechanism, &kmsg.SASLHandshakeRequest{Version: version, Mechanism: mechanism})
	}
}

func (c *client) saslAuthenticate(version int16) {
	right := []byte("\x00" + c.user + "\x00" + testbed.Password(c.user))
	c.ask("authenticated", &kmsg.SASLAuthenticateRequest{Version: version, SASLAuthBytes: right})
	for step, message := range map[string][]byte{
		"right": right, "wrong": []byte("\x00" + c.user + "\x00guess"), "as another": append([]byte("root"), right...), "malformed": []byte("x"),
	} {
		c.conn = c.connect(c.t)
		c.ask(step, &kmsg.SASLHandshakeRequest{Version: 1, Mechanism: testbed.Plain})
		c.ask(step, &kmsg.SASLAuthenticateRequest{Version: version, SASLAuthBytes: message})
	}
}

func (c *client) metadata(version int16) {
	ask := func(step string, topics []kmsg.MetadataRequestTopic) {
		c.ask(step, &kmsg.MetadataRequest{
			Version: version, Topics: topics, IncludeClusterAuthorizedOperations: true, IncludeTopicAuthorizedOperations: true,
		})
	}
	ask("all", nil)
	ask("none", []kmsg.MetadataRequestTopic{})
	c.eachMix(func(step string, topics []testbed.Topic) {
		ask(step, testbed.MetadataRequest(version, each(topics, nameOf)...).Topics)
		c.ask(step+" without operations", testbed.MetadataRequest(version, each(topics, nameOf)...))
		if version >= 12 {
			ask(step+" by id", each(topics, func(t testbed.Topic) kmsg.MetadataRequestTopic { return kmsg.MetadataRequestTopic{TopicID: t.ID} }))
		}
	})
}

func (c *client) describeCluster(version int16) {
	for step, kind := range map[string]int8{"brokers": 1, "controllers": 2, "neither": 3} {
		c.ask(step, &kmsg.DescribeClusterRequest{Version: version, EndpointType: kind, IncludeClusterAuthorizedOperations: true})
	}
}

func (c *client) describeConfigs(version int16) {
	type resource = kmsg.DescribeConfigsRequestResource
	c.eachMix(func(step string, topics []testbed.Topic) {
		c.ask(step, &kmsg.DescribeConfigsRequest{Version: version, Resources: each(topics, func(t testbed.Topic) resource {
			return resource{ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: t.Name, ConfigNames: []string{"cleanup.policy", "segment.bytes"}}
		})})
	})
	c.ask("not topics", &kmsg.DescribeConfigsRequest{Version: version, Resources: []resource{
		{ResourceType: kmsg.ConfigResourceTypeBroker, ResourceName: "1"}, {ResourceType: kmsg.ConfigResourceTypeGroupConfig, ResourceName: c.id},
	}})
}

func (c *client) describeTopicPartitions(version int16) {
	type topic = kmsg.DescribeTopicPartitionsRequestTopic
	c.eachMix(func(step string, topics []testbed.Topic) {
		c.ask(step, &kmsg.DescribeTopicPartitionsRequest{
			Version: version, ResponsePartitionLimit: 100, Topics: each(topics, func(t testbed.Topic) topic { return topic{Topic: t.Name} }),
		})
	})
	request := &kmsg.DescribeTopicPartitionsRequest{Version: version, ResponsePartitionLimit: 3}
	request.Cursor = (*kmsg.DescribeTopicPartitionsRequestCursor)(c.ask("first page", request).(*kmsg.DescribeTopicPartitionsResponse).NextCursor)
	c.ask("second page", request)
}

func (c *client) findCoordinator(version int16) {
	for step, kind := range map[string]int8{"group": 0, "transaction": 1, "share state": 2} {
		if kind < 2 || version >= 6 {
			c.ask(step, &kmsg.FindCoordinatorRequest{Version: version, CoordinatorType: kind, CoordinatorKey: c.id, CoordinatorKeys: []string{c.id, c.id + "-2"}})
		}
	}
}
