package apis

import (
	"fmt"
	"reflect"

	"github.com/headgate/headgate/policy"
)

// A broker reads some lists into a hash table, in a time that grows with the cube of the entries that collide, and on a
// thread that serves other clients too. Repeats collide, and so do names or numbers that were made up for it. So such a list
// may have few entries beside the distinct topics and partitions that the cluster has.

// MaxChosenKeys is how many.
const MaxChosenKeys = 32

var errChosenKeys = fmt.Errorf("%w: the request has more than %d entries that are repeated or do not exist", ErrLimit, MaxChosenKeys)

type sourceKey struct {
	name string
	id   policy.TopicID
}

// checkChosen judges such a count. The topics or partitions may be newer than the directory.
func (s *Session) checkChosen(chosen int) error {
	switch {
	case chosen <= MaxChosenKeys:
		return nil
	case s.MayWait:
		s.Stale = true
		return ErrNeedsLookup
	}
	return errChosenKeys
}

// checkProducedKeys is called at the last topic of a Produce, when sent others have gone before it.
func (s *Session) checkProducedKeys(x *Exchange, sent int) error {
	if sent <= MaxChosenKeys {
		return nil
	}
	existing := make(map[sourceKey]bool, sent)
	for _, t := range x.routes {
		if t.Indexed || s.exists(t) {
			existing[sourceKey{t.Source, t.SourceID}] = true
		}
	}
	return s.checkChosen(sent - len(existing))
}

func (s *Session) exists(t *policy.Topic) bool {
	_, exists := s.Catalog.Partitions(t.Source, t.SourceID)
	return exists
}

// chosenKeys counts them in a decoded request that has its source names.
func (s *Session) chosenKeys(v reflect.Value) (chosen int) {
	for field, list := range v.Fields() {
		if !isListOfStructs(field.Type) {
			continue
		}
		switch field.Name {
		case "Topics":
			chosen += s.chosenTopics(list)
		case "Groups":
			for i := range list.Len() {
				chosen += s.chosenKeys(list.Index(i))
			}
		case "Protocols":
			chosen += list.Len()
		}
	}
	return chosen
}

func (s *Session) chosenTopics(topics reflect.Value) (chosen int) {
	first := firstTime[sourceKey]()
	for i := range topics.Len() {
		var key sourceKey
		topic := topics.Index(i)
		if name := topic.FieldByName("Topic"); name.IsValid() {
			key.name = name.String()
		} else {
			key.id = topic.FieldByName("TopicID").Interface().(policy.TopicID)
		}
		count, exists := s.Catalog.Partitions(key.name, key.id)
		if !first(key) || !exists {
			chosen++
		}
		if partitions := topic.FieldByName("Partitions"); partitions.IsValid() {
			chosen += chosenPartitions(partitions, count)
		}
	}
	return chosen
}

// chosenPartitions takes a list of numbers, or of structs that start with one.
func chosenPartitions(partitions reflect.Value, count int) (chosen int) {
	first := firstTime[int64]()
	for i := range partitions.Len() {
		p := partitions.Index(i)
		if p.Kind() == reflect.Struct {
			p = p.Field(0)
		}
		if !first(p.Int()) || p.Int() < 0 || p.Int() >= int64(count) {
			chosen++
		}
	}
	return chosen
}
