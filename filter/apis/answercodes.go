package apis

import (
	"reflect"
	"slices"
	"sync"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/policy"
)

// subject is what an entry of a decoded message is about, by its own fields and those of the entries around it.
type subject struct {
	topic   string
	topicID policy.TopicID
	// key is a consumer group or a transactional id.
	key string
}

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

func textOf(v reflect.Value) string {
	v = reflect.Indirect(v)
	if v.Kind() != reflect.String {
		return ""
	}
	return v.String()
}

// visitEntries calls visit with each entry of a message, and its error code, which is zero if it has none.
func visitEntries(message any, visit func(subject, int16)) {
	v := reflect.ValueOf(message).Elem()
	entryFieldsOf(v.Type()).visit(v, subject{}, visit)
}

func (f *entryFields) visit(v reflect.Value, about subject, visit func(subject, int16)) {
	if f.topic >= 0 {
		about.topic = textOf(v.Field(f.topic))
	}
	if f.topicID >= 0 {
		copy(about.topicID[:], v.Field(f.topicID).Bytes())
	}
	if f.key >= 0 {
		about.key = textOf(v.Field(f.key))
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

// summary is what a trace shows of an answer.
type summary struct {
	topics []string
	code   int16
	// throttled says that a topic was left out for its quota.
	throttled bool
}

// firstVersionByID is the version from which Produce and Fetch name topics by id.
const firstVersionByID = 13

func (m *summary) noteCode(code int16) {
	if m.code == 0 {
		m.code = code
	}
}

// summarize reads an answer as the client gets it.
func (s *Session) summarize(x *Exchange, response kmsg.Response) {
	if !x.Traced {
		return
	}
	visitEntries(response, func(about subject, code int16) {
		x.summary.noteCode(code)
		name := about.topic
		if name == "" && about.topicID != (policy.TopicID{}) {
			name = s.Catalog.NameOf(about.topicID)
		}
		if last := len(x.summary.topics) - 1; name != "" && (last < 0 || x.summary.topics[last] != name) {
			x.summary.topics = append(x.summary.topics, name)
		}
	})
}

// Summary gives a traced request's topics, under the names that its client uses, and the first error code in its answer.
func (x *Exchange) Summary() (topics []string, code int16, throttled bool) {
	topics = slices.Clone(x.summary.topics)
	for _, t := range x.routes {
		topics = append(topics, t.Name)
	}
	for i, name := range topics {
		topics[i] = string([]rune(name[:min(len(name), policy.MaxTopicName)])) // a refused name may be any bytes
	}
	slices.Sort(topics)
	return slices.Compact(topics), x.summary.code, x.summary.throttled || x.Throttled > 0
}

// summarizeRefused notes the topics of a Produce or a fetch that the gateway answers for.
func (s *Session) summarizeRefused(x *Exchange) {
	if !x.Traced {
		return
	}
	byID := x.Header.Key == kmsg.ShareFetch.Int16() || x.Header.Version >= firstVersionByID
	for _, refused := range x.refused {
		name, id := refused.name()
		if byID {
			name = s.Catalog.NameOf(id)
		}
		x.summary.topics = append(x.summary.topics, name)
		x.summary.throttled = x.summary.throttled || refused.code == 0
	}
}
