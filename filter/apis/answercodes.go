package apis

import (
	"reflect"
	"slices"
	"sync"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/filter/exchange"
	"github.com/headgate/headgate/policy"
)

// entryFields says where one of kmsg's structs keeps its error code, its names and its lists. A missing field is -1.
type entryFields struct {
	code, topic, topicID, key int
	lists                     []int
}

var entryFieldsByType sync.Map

func entryFieldsOf(t reflect.Type) *entryFields {
	known, found := entryFieldsByType.Load(t)
	if found {
		return known.(*entryFields)
	}
	index := func(names ...string) int {
		for _, name := range names {
			field, found := t.FieldByName(name)
			if found {
				return field.Index[0]
			}
		}
		return -1
	}
	fields := &entryFields{
		code: index("ErrorCode"), topic: index("Topic", "ResourceName"), topicID: index("TopicID"),
		key: index("Group", "GroupID", "CoordinatorKey", "Key"),
	}
	for field := range t.Fields() {
		if isListOfStructs(field.Type) {
			fields.lists = append(fields.lists, field.Index[0])
		}
	}
	entryFieldsByType.Store(t, fields)
	return fields
}

// visitEntries calls visit with each entry of a message, and its error code, which is zero if it has none.
func visitEntries(message any, visit func(exchange.Subject, int16)) {
	v := reflect.ValueOf(message).Elem()
	entryFieldsOf(v.Type()).visit(v, exchange.Subject{}, visit)
}

func (f *entryFields) visit(v reflect.Value, about exchange.Subject, visit func(exchange.Subject, int16)) {
	if f.topic >= 0 {
		about.Topic = exchange.TextOf(v.Field(f.topic))
	}
	if f.topicID >= 0 {
		copy(about.TopicID[:], v.Field(f.topicID).Bytes())
	}
	if f.key >= 0 {
		about.Key = exchange.TextOf(v.Field(f.key))
	}
	var code int16
	if f.code >= 0 {
		code = int16(v.Field(f.code).Int())
	}
	visit(about, code)
	for _, i := range f.lists {
		list := v.Field(i)
		if list.Len() == 0 {
			continue
		}
		fields := entryFieldsOf(list.Type().Elem())
		for j := range list.Len() {
			fields.visit(list.Index(j), about, visit)
		}
	}
}

// summarize reads an answer as the client gets it.
func (x *Exchange) summarize(response kmsg.Response) {
	if x.Traced {
		visitEntries(response, x.traceEntry)
	}
}

func (x *Exchange) traceEntry(about exchange.Subject, code int16) {
	x.Trace.NoteCode(code)
	name := about.Topic
	if name == "" && about.TopicID != (policy.TopicID{}) {
		name = x.Catalog.NameOf(about.TopicID)
	}
	if last := len(x.Trace.Topics) - 1; name != "" && (last < 0 || x.Trace.Topics[last] != name) {
		x.Trace.Topics = append(x.Trace.Topics, name)
	}
}

// Summary gives a traced request's topics, under the names that its client uses, and the first error code in its answer.
func (x *Exchange) Summary() (topics []string, code int16, throttled bool) {
	topics = slices.Concat(x.Trace.Topics, x.TopicNames())
	for i, name := range topics {
		topics[i] = string([]rune(name[:min(len(name), policy.MaxTopicName)])) // a refused name may be any bytes
	}
	slices.Sort(topics)
	return slices.Compact(topics), x.Trace.Code, x.Trace.Throttled || x.BudgetWait > 0
}

// noteBrokerCodes reads a decoded answer before the gateway adds its own refusals to it.
func (x *Exchange) noteBrokerCodes(response kmsg.Response) { visitEntries(response, x.NoteBrokerCode) }
