package apis

import (
	"reflect"

	"github.com/headgate/headgate/policy"
)

type sourceKey struct {
	name string
	id   policy.TopicID
}

// chosenKeys counts the entries that [exchange.MaxChosenKeys] limits, in a decoded request that has its source names.
func (x *Exchange) chosenKeys(v reflect.Value) (chosen int) {
	for field, list := range v.Fields() {
		if !isListOfStructs(field.Type) {
			continue
		}
		switch field.Name {
		case "Topics":
			chosen += x.chosenTopics(list)
		case "Groups":
			for i := range list.Len() {
				chosen += x.chosenKeys(list.Index(i))
			}
		case "Protocols":
			chosen += list.Len()
		}
	}
	return chosen
}

func (x *Exchange) chosenTopics(topics reflect.Value) (chosen int) {
	first := firstTime[sourceKey]()
	for i := range topics.Len() {
		var key sourceKey
		topic := topics.Index(i)
		if name := topic.FieldByName("Topic"); name.IsValid() {
			key.name = name.String()
		} else {
			key.id = topic.FieldByName("TopicID").Interface().(policy.TopicID)
		}
		count, exists := x.Catalog.Partitions(key.name, key.id)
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
