//go:build e2e

package equivalence

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/internal/testbed"
)

// scripts has, for every API that a gateway offers, the requests that are compared at each version.
var scripts = map[kmsg.Key]func(c *client, version int16){
	kmsg.ApiVersions:             (*client).apiVersions,
	kmsg.SASLHandshake:           (*client).saslHandshake,
	kmsg.SASLAuthenticate:        (*client).saslAuthenticate,
	kmsg.Metadata:                (*client).metadata,
	kmsg.DescribeCluster:         (*client).describeCluster,
	kmsg.DescribeConfigs:         (*client).describeConfigs,
	kmsg.DescribeTopicPartitions: (*client).describeTopicPartitions,
	kmsg.FindCoordinator:         (*client).findCoordinator,
	kmsg.Produce:                 (*client).produce,
	kmsg.Fetch:                   (*client).fetch,
	kmsg.ListOffsets:             (*client).listOffsets,
	kmsg.OffsetForLeaderEpoch:    (*client).offsetForLeaderEpoch,

	kmsg.JoinGroup:      (*client).joinGroup,
	kmsg.SyncGroup:      (*client).syncGroup,
	kmsg.Heartbeat:      (*client).heartbeat,
	kmsg.LeaveGroup:     (*client).leaveGroup,
	kmsg.DescribeGroups: (*client).describeGroups,
	kmsg.ListGroups:     (*client).listGroups,
	kmsg.DeleteGroups:   (*client).deleteGroups,
	kmsg.OffsetCommit:   (*client).offsetCommit,
	kmsg.OffsetFetch:    (*client).offsetFetch,
	kmsg.OffsetDelete:   (*client).offsetDelete,

	kmsg.InitProducerID:     (*client).initProducerID,
	kmsg.AddPartitionsToTxn: (*client).addPartitionsToTxn,
	kmsg.AddOffsetsToTxn:    func(c *client, version int16) { c.transact(version, 3, 3) },
	kmsg.TxnOffsetCommit:    func(c *client, version int16) { c.transact(3, version, 3) },
	kmsg.EndTxn:             func(c *client, version int16) { c.transact(3, 3, version) },

	kmsg.ConsumerGroupHeartbeat:    (*client).consumerGroupHeartbeat,
	kmsg.ConsumerGroupDescribe:     (*client).consumerGroupDescribe,
	kmsg.ShareGroupHeartbeat:       (*client).shareGroupHeartbeat,
	kmsg.ShareGroupDescribe:        (*client).shareGroupDescribe,
	kmsg.ShareFetch:                (*client).shareFetch,
	kmsg.ShareAcknowledge:          (*client).shareAcknowledge,
	kmsg.DescribeShareGroupOffsets: (*client).describeShareGroupOffsets,
	kmsg.AlterShareGroupOffsets:    (*client).alterShareGroupOffsets,
	kmsg.DeleteShareGroupOffsets:   (*client).deleteShareGroupOffsets,
}

func offered(t *testing.T) []kmsg.ApiVersionsResponseApiKey {
	apis := testbed.MustAsk[*kmsg.ApiVersionsResponse](t, viaGateway.authenticate(t), &kmsg.ApiVersionsRequest{}).ApiKeys
	if len(apis) != len(scripts) {
		t.Errorf("%d APIs are offered, and %d have a script", len(apis), len(scripts))
	}
	return apis
}

func TestEveryOfferedAPIAnswersAndActsAsABrokerWithACLsDoes(t *testing.T) {
	met := make([]bool, len(differences))
	patterns := each(differences, func(d difference) *regexp.Regexp { return regexp.MustCompile(d.pattern) })
	versions, fields := 0, 0
	for _, api := range offered(t) {
		key := kmsg.Key(api.ApiKey)
		if scripts[key] == nil {
			t.Fatalf("%s has no script", key.Name())
		}
		for version := api.MinVersion; version <= api.MaxVersion; version++ {
			name := fmt.Sprintf("%s-v%d", key.Name(), version)
			runOn := func(s *side) transcript {
				c := newClient(t, s, name)
				scripts[key](c, version)
				c.inspect()
				return c.seen
			}
			want := runOn(direct)
			got := runOn(viaGateway)
			versions++
			fields += len(want)
			for _, line := range compare(want, got) {
				if i := slices.IndexFunc(patterns, func(p *regexp.Regexp) bool { return p.MatchString(line) }); i >= 0 {
					met[i] = true
				} else {
					t.Errorf("%s: %.400s", name, line)
				}
			}
		}
	}
	for i, d := range differences {
		if !met[i] {
			t.Errorf("there is no longer a difference like %s", d.pattern)
		}
	}
	t.Logf("compared %d fields at %d versions of APIs", fields, versions)
}

// compare has a line, "path = the broker's -> the gateway's", for each field that differs.
func compare(want, got transcript) (lines []string) {
	both := maps.Clone(want)
	maps.Copy(both, got)
	show := func(side transcript, path string) string {
		if value, ok := side[path]; ok {
			return cmp.Or(value, "empty")
		}
		return "missing"
	}
	for _, path := range slices.Sorted(maps.Keys(both)) {
		if a, b := show(want, path), show(got, path); a != b {
			lines = append(lines, fmt.Sprintf("%s = %s -> %s", path, a, b))
		}
	}
	return lines
}

func TestTheManualStatesEveryDifference(t *testing.T) {
	page, err := os.ReadFile("../../docs/reference/protocol.md")
	testbed.Must(t, err)
	manual := strings.Join(strings.Fields(string(page)), " ")
	for _, d := range differences {
		if !strings.Contains(manual, d.stated) {
			t.Errorf("the manual does not say %q", d.stated)
		}
	}
}

// eachMix tries topics that are all permitted, all refused, and of every kind.
func (c *client) eachMix(try func(step string, topics []testbed.Topic)) {
	try("permitted", each([]string{orders}, c.topic))
	try("refused", each([]string{theirs}, c.topic))
	try("mixed", each(everyTopic, c.topic))
}

func nameOf(topic testbed.Topic) string { return topic.Name }
