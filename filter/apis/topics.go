package apis

import (
	"bytes"
	"cmp"
	"reflect"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/headgate/headgate/policy"
)

// routes are the topics of a request that were permitted. Its answer may mention these and no others.
type routes []*policy.Topic

// seal orders the routes for find, and drops repeats.
func (r routes) seal(byID bool) routes {
	if len(r) < 2 {
		return r
	}
	slices.SortFunc(r, func(a, b *policy.Topic) int {
		if byID {
			return bytes.Compare(a.SourceID[:], b.SourceID[:])
		}
		return cmp.Or(strings.Compare(a.Source, b.Source), strings.Compare(a.Name, b.Name))
	})
	return slices.CompactFunc(r, func(a, b *policy.Topic) bool { return a.Name == b.Name && a.ID == b.ID })
}

// find returns the routes to the source with that name or id.
func (r routes) find(byID bool, source []byte) routes {
	compare := func(t *policy.Topic) int {
		switch {
		case byID:
			return bytes.Compare(t.SourceID[:], source)
		case t.Source == string(source):
			return 0
		case t.Source < string(source):
			return -1
		}
		return 1
	}
	first, _ := slices.BinarySearchFunc(r, 0, func(t *policy.Topic, _ int) int { return compare(t) })
	end := first
	for end < len(r) && compare(r[end]) == 0 {
		end++
	}
	return r[first:end]
}

// topicField points at the field that names a topic in a decoded entry.
type topicField struct {
	name *string
	id   *policy.TopicID // set at the versions that use it instead of the name
	// besideName is the id that some answers add to the name.
	besideName *policy.TopicID
}

func byNameWithID(name *string, id *policy.TopicID) topicField {
	return topicField{name: name, besideName: id}
}

func byName(name *string) topicField { return topicField{name: name} }

func byNameOrID(byID bool, name *string, id *policy.TopicID) topicField {
	if byID {
		return topicField{id: id}
	}
	return byName(name)
}

func (f topicField) byID() bool { return f.id != nil }

func (f topicField) get() []byte {
	if f.byID() {
		return f.id[:]
	}
	return []byte(*f.name)
}

func (f topicField) set(name string, id policy.TopicID) {
	if f.byID() {
		*f.id = id
	} else {
		*f.name = name
	}
}

// topicSplit is a request's list of topics, split by what the subscription holds.
type topicSplit[Entry any] struct {
	// permitted are under their source names, and never nil: a null list would ask for every topic.
	permitted []Entry
	refused   []refusedEntry[Entry]
	// routed are the entries that were not refused, as the client wrote them.
	routed []Entry
	routes routes
}

type refusedEntry[Entry any] struct {
	entry Entry
	code  int16
}

// splitByGrant splits entries by whether the subscription has that access to them.
//
// Describe can reach one source under two names, one for each direction, and a broker refuses a partition that is listed
// twice. So the second name shares the first's answer if it asks the same, and is otherwise told to try again.
func splitByGrant[Entry any](x *Exchange, access policy.Access, entries []Entry, field func(*Entry) topicField) topicSplit[Entry] {
	type use struct {
		name  string
		entry Entry
	}
	result := topicSplit[Entry]{permitted: []Entry{}}
	firstUse := map[string]use{}
	byID := false
	for _, entry := range entries {
		asked := entry
		f := field(&entry)
		byID = f.byID()
		t, code := x.Resolve(access, byID, f.get())
		if t == nil {
			result.refused = append(result.refused, refusedEntry[Entry]{asked, code})
			continue
		}
		f.set(t.Source, t.SourceID)
		switch first, used := firstUse[t.Source]; {
		case !used || first.name == t.Name:
			firstUse[t.Source] = use{t.Name, entry}
			result.permitted = append(result.permitted, entry)
		case !reflect.DeepEqual(first.entry, entry):
			result.refused = append(result.refused, refusedEntry[Entry]{asked, kerr.LeaderNotAvailable.Code})
			continue
		}
		result.routed, result.routes = append(result.routed, asked), append(result.routes, t)
	}
	result.routes = result.routes.seal(byID)
	return result
}

func (f topicSplit[Entry]) any() bool { return len(f.permitted) > 0 }

// needsBroker is true of a request that lists no topic too, since the broker may still answer it with an error.
func (f topicSplit[Entry]) needsBroker() bool { return f.any() || len(f.refused) == 0 }

// refuseAll leaves nothing permitted.
func (f *topicSplit[Entry]) refuseAll(code int16) {
	for _, entry := range f.routed {
		f.refused = append(f.refused, refusedEntry[Entry]{entry, code})
	}
	f.permitted, f.routed, f.routes = f.permitted[:0], nil, nil
}

// merge gives the broker's answers their virtual names, and adds what refuse makes of each refused entry.
func merge[Entry, Answer any](f topicSplit[Entry], answers []Answer, field func(*Answer) topicField, refuse func(Entry, int16) Answer) []Answer {
	merged := make([]Answer, 0, len(answers)+len(f.refused))
	for _, a := range answers {
		topic := field(&a)
		for _, t := range f.routes.find(topic.byID(), topic.get()) {
			topic.set(t.Name, t.ID)
			if topic.besideName != nil {
				*topic.besideName = t.PublicID(*topic.besideName)
			}
			merged = append(merged, a)
		}
	}
	for _, r := range f.refused {
		merged = append(merged, refuse(r.entry, r.code))
	}
	return merged
}
