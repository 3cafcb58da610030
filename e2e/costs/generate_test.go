//go:build e2e

package costs

import (
	"bytes"
	"fmt"
	"math"
	"reflect"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/internal/testbed"
	"github.com/headgate/headgate/internal/testbed/hostile"
)

// A generator fills a request by the names of its fields.
type generator struct {
	shape
	// values has the field values that make a request valid. Other fields keep their defaults.
	values map[string]any
	// topics starts with the wide topic.
	topics []testbed.Topic
}

func (g generator) request(key kmsg.Key, version int16) kmsg.Request {
	request := key.Request()
	g.fill("", reflect.ValueOf(request).Elem(), 0)
	request.SetVersion(version)
	return request
}

// hasEffect is false where the version lacks the field.
func (g generator) hasEffect(key kmsg.Key, version int16) bool {
	other := g
	other.shape = shape{change: unchanged}
	if g.change == repeated || g.change == distinct {
		other.shape = shape{g.change, g.path, 1}
	}
	g.size = min(g.size, 2)
	return g.change == unchanged || !bytes.Equal(g.request(key, version).AppendTo(nil), other.request(key, version).AppendTo(nil))
}

// fill sets v, which lies within the nth of the distinct entries.
func (g generator) fill(path string, v reflect.Value, nth int) {
	name := strings.TrimSuffix(path[strings.LastIndexByte(path, '.')+1:], entry)
	switch {
	case v.Kind() == reflect.Pointer:
		if g.valid(name, nth) != nil || strings.HasPrefix(g.path, path) {
			v.Set(reflect.New(v.Type().Elem()))
			g.fill(path, v.Elem(), nth)
		}
	case v.Kind() == reflect.Slice && v.Type() != reflect.TypeFor[[]byte]():
		g.fillList(path, name, v, nth)
	case path == g.path && path != "":
		g.makeExpensive(v)
	case v.Kind() == reflect.Struct && name != "UnknownTags":
		v.Addr().Interface().(interface{ Default() }).Default()
		for field, value := range v.Fields() {
			g.fill(strings.TrimSuffix(path, entry)+"."+field.Name, value, nth)
		}
	case v.Kind() == reflect.Bool:
		v.SetBool(strings.HasPrefix(name, "Include") || name == "Commit")
	default:
		if value := reflect.ValueOf(g.valid(name, nth)); value.IsValid() && (value.Kind() == reflect.Slice) == (v.Kind() == reflect.Slice) {
			v.Set(value.Convert(v.Type()))
		}
	}
}

// optionalLists stay null unless the change is in them.
var optionalLists = map[string]bool{
	"ForgottenTopics": true, "ForgottenTopicsData": true, "AcknowledgementBatches": true, "ConfigNames": true, "StatesFilter": true, "TypesFilter": true,
}

func (g generator) fillList(path, name string, list reflect.Value, nth int) {
	length := 1
	if path == g.path {
		length = g.size
	}
	if length == 0 || optionalLists[name] && !strings.HasPrefix(g.path, path) {
		return
	}
	list.Set(reflect.MakeSlice(list.Type(), length, length))
	for i := range length {
		switch {
		case path == g.path && g.change == distinct:
			g.fill(path+entry, list.Index(i), i)
		case i == 0:
			g.fill(path+entry, list.Index(i), nth)
		default:
			list.Index(i).Set(list.Index(0))
		}
	}
}

func (g generator) makeExpensive(v reflect.Value) {
	switch g.change {
	case mostTags:
		for tag := range uint32(g.size) {
			v.Addr().Interface().(*kmsg.Tags).Set(firstUnknownTag+tag, nil)
		}
	case longest:
		v.Set(reflect.ValueOf(strings.Repeat("x", g.size)).Convert(v.Type()))
	case highest:
		v.SetInt(math.MaxInt64 >> (64 - v.Type().Bits()))
	case lowest:
		v.SetInt(math.MinInt64 >> (64 - v.Type().Bits()))
	}
}

const firstUnknownTag = 16

// valid returns nil for a field that can keep its default.
func (g generator) valid(name string, nth int) any {
	ofPartitions := strings.HasSuffix(g.path, "Partitions")
	topic := g.topics[1+nth%(len(g.topics)-1)]
	if ofPartitions || g.change == wide || g.change == repeated {
		topic = g.topics[0]
	}
	switch name {
	case "Topic", "ResourceName", "SubscribedTopicNames":
		return topic.Name
	case "TopicID":
		return topic.ID
	case "Partition", "Partitions":
		if ofPartitions {
			return nth
		}
		return 0
	}
	if text, is := g.values[name].(string); is && nth > 0 {
		return fmt.Sprint(text, nth)
	}
	return g.values[name]
}

// usualValues are valid whatever a subscription has done.
func usualValues() map[string]any {
	return map[string]any{
		"Acks": -1, "TimeoutMillis": 30_000, "Records": hostile.Batch([]byte("a record")).Encode("none"),
		"MaxBytes": 50 * mebibyte, "PartitionMaxBytes": mebibyte, "MaxRecords": 500, "BatchSize": 500, "ReplicaID": -1,
		"Timestamp": 1, "MaxNumOffsets": 1, "ResourceType": kmsg.ConfigResourceTypeTopic, "ConfigNames": "retention.ms",
		"ClientSoftwareName": "search", "ClientSoftwareVersion": "1", "StatesFilter": "Stable", "TypesFilter": "classic", "AcknowledgeTypes": 1,
		"SessionTimeoutMillis": 45_000, "RebalanceTimeoutMillis": 45_000, "TransactionTimeoutMillis": 60_000,
	}
}
