package apis

import (
	"reflect"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/filter/datapath"
	"github.com/headgate/headgate/filter/wire/wiretest"
)

// sample fills any message by the names of its fields, so that a field that Kafka adds is covered at once: a string that
// is not listed here holds a secret, and so does an unknown tag in every structure.
type sample struct {
	topics []wiretest.Topic
	ids    []string
}

// harmless are the strings that a client chose itself or that say nothing of the cluster's insides.
var harmless = []string{
	"MemberID", "InstanceID", "LeaderID", "ClientID", "Reason", "Metadata", "Name", "Protocol", "State", "GroupState", "GroupType",
	"StatesFilter", "TypesFilter", "Rack", "ClusterID", "RackID", "ServerAssignor", "Assignor", "AssignorName", "ConfigNames",
}

var (
	idFields = []string{
		"Group", "Groups", "GroupID", "GroupIDs", "Key", "CoordinatorKey", "CoordinatorKeys", "TransactionalID", "TransactionID",
	}
	topicFields = []string{"Topic", "ResourceName", "SubscribedTopics", "SubscribedTopicNames"}
)

// sampleRequest asks about these virtual names, under the id "mine".
func sampleRequest(key kmsg.Key, version int16, names ...string) kmsg.Request {
	request := key.Request()
	sample{each(names, virtual), []string{"mine"}}.fill("", reflect.ValueOf(request).Elem(), 0)
	request.SetVersion(version)
	return asDecoded(request)
}

// sampleResponse tells all that the cluster has, whatever was asked.
func sampleResponse(request kmsg.Request) kmsg.Response {
	response := request.ResponseKind()
	sample{each(allSources, source), []string{"hg.acme.mine", "hg.rival.secret", "secret-insider"}}.fill("", reflect.ValueOf(response).Elem(), 0)
	response.SetVersion(request.GetVersion())
	return response
}

// fill sets v, which belongs to entry i of the nearest list.
func (s sample) fill(name string, v reflect.Value, i int) {
	switch {
	case name == "Cursor" || name == "NextCursor": // paging has its own tests
	case name == "ResourceType":
		v.SetInt(int64(kmsg.ConfigResourceTypeTopic))
	case slices.Contains(topicFields, name) && v.Kind() == reflect.String:
		v.SetString(s.topics[i].Name)
	case name == "TopicID":
		v.Set(reflect.ValueOf(s.topics[i].ID))
	case name == "NodeID":
		v.SetInt(int64(1 + i))
	case name == "Port":
		v.SetInt(realPort)
	case name == "Acks":
		v.SetInt(-1)
	case name == "ReplicaID" && v.Kind() == reflect.Int32:
		v.SetInt(datapath.ConsumerReplicaID)
	case name == "UnknownTags":
		v.Addr().Interface().(*kmsg.Tags).Set(wiretest.UnknownTag, []byte(wiretest.Secret))
	case v.Kind() == reflect.String:
		v.SetString(s.text(name, i))
	case v.Kind() == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		s.fill(name, v.Elem(), i)
	case v.Type() == reflect.TypeFor[[]byte]():
		v.SetBytes(s.opaque(name))
	case v.Kind() == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), s.length(name), s.length(name)))
		for i := range v.Len() {
			s.fill(name, v.Index(i), i)
		}
	case v.Kind() == reflect.Struct:
		v.Addr().Interface().(interface{ Default() }).Default()
		for field, value := range v.Fields() {
			s.fill(field.Name, value, i)
		}
	}
}

func (s sample) length(name string) int {
	switch name {
	case "Topics", "ForgottenTopics", "ForgottenTopicsData", "TopicPartitions", "Resources", "SubscribedTopics", "SubscribedTopicNames":
		return len(s.topics)
	case "Groups", "GroupIDs", "Coordinators":
		return len(s.ids)
	}
	return 1
}

func (s sample) text(name string, i int) string {
	switch {
	case slices.Contains(idFields, name):
		return s.ids[i]
	case name == "SubscribedTopicRegex":
		return "nothing-" + wiretest.Secret
	case name == "ProtocolType":
		return consumerProtocol
	case name == "Name" || name == "Protocol":
		return "sticky"
	case slices.Contains(harmless, name):
		return "harmless"
	}
	return wiretest.Secret
}

func (s sample) opaque(name string) []byte {
	names := each(s.topics, func(t wiretest.Topic) string { return t.Name })
	switch name {
	case "Metadata", "ProtocolMetadata":
		return subscriptionTo(3, names...)
	case "MemberAssignment":
		return assignmentOf(names...)
	case "Records", "RecordBatches":
		return wiretest.Records(100)
	}
	return []byte(wiretest.Secret)
}

// subscriptionTo names the topics in all three places of a sticky member's subscription.
func subscriptionTo(version int16, names ...string) []byte {
	last := kmsg.StickyMemberMetadata{Generation: 4, CurrentAssignment: each(names, func(name string) kmsg.StickyMemberMetadataCurrentAssignment {
		return kmsg.StickyMemberMetadataCurrentAssignment{Topic: name, Partitions: []int32{0, 1}}
	})}
	return (&kmsg.ConsumerMemberMetadata{
		Version: version, Topics: names, UserData: last.AppendTo(nil), Generation: 4, Rack: new("rack"),
		OwnedPartitions: each(names, func(name string) kmsg.ConsumerMemberMetadataOwnedPartition {
			return kmsg.ConsumerMemberMetadataOwnedPartition{Topic: name, Partitions: []int32{2}}
		}),
	}).AppendTo(nil)
}

func assignmentOf(names ...string) []byte {
	return (&kmsg.ConsumerMemberAssignment{UserData: []byte("user data"), Topics: each(names, func(name string) kmsg.ConsumerMemberAssignmentTopic {
		return kmsg.ConsumerMemberAssignmentTopic{Topic: name, Partitions: []int32{0, 1}}
	})}).AppendTo(nil)
}
