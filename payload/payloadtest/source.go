// Package payloadtest fakes one subject of a schema registry, for tests that run in simulated time. Start at [Source].
package payloadtest

import (
	"encoding/binary"
	"maps"
	"slices"
	"time"

	"github.com/headgate/headgate/payload"
)

// Person is a schema to test with.
const Person = `{"type":"record","name":"Person","fields":[{"name":"name","type":"string"},{"name":"email","type":"string"}]}`

// Value is a Person in Confluent's wire format. Each field has under 64 bytes.
func Value(id int32, name, email string) []byte {
	return slices.Concat(binary.BigEndian.AppendUint32([]byte{0}, uint32(id)),
		[]byte{byte(2 * len(name))}, []byte(name), []byte{byte(2 * len(email))}, []byte(email))
}

// GUID is that of the version with an id.
func GUID(id int32) payload.GUID { return payload.GUID{15: byte(id)} }

// Source is a [payload.Source] that refreshes only when the test calls FinishRefresh.
type Source struct {
	Pinned bool
	Lag    time.Duration
	Down   error
	// Asked holds the callbacks of the refreshes that were requested and have not finished.
	Asked []func()
	// Ends holds the end offsets that ReadEnds reports.
	Ends map[payload.Partition]payload.End

	next    payload.View
	current *payload.View
}

// Register adds a version, which becomes the latest at the next refresh.
func (s *Source) Register(id int32, text string) *payload.Version {
	plan, err := payload.Compile(text)
	version := &payload.Version{ID: id, Plan: plan, Err: err}
	if s.next.ByID == nil {
		s.next.ByID, s.next.ByGUID = map[int32]*payload.Version{}, map[payload.GUID]*payload.Version{}
	}
	s.next.ByID[id], s.next.ByGUID[GUID(id)] = version, version
	if plan != nil {
		s.next.Named = version
	}
	return version
}

// FinishRefresh publishes the registered versions, unless the source is down, and calls the pending callbacks.
func (s *Source) FinishRefresh(now time.Time) {
	if s.Down == nil {
		s.current = &payload.View{AsOf: now, Lag: s.Lag, Named: s.next.Named, Pinned: s.Pinned, ByID: maps.Clone(s.next.ByID), ByGUID: maps.Clone(s.next.ByGUID)}
	}
	asked := s.Asked
	s.Asked = nil
	for _, done := range asked {
		done()
	}
}

// ReadEnds is a [payload.EndReader].
func (s *Source) ReadEnds(_ string, found func(payload.Partition, payload.End)) {
	for partition, end := range s.Ends {
		found(partition, end)
	}
}

// View implements [payload.Source].
func (s *Source) View() *payload.View { return s.current }

// Err implements [payload.Source].
func (s *Source) Err() error { return s.Down }

// Refresh implements [payload.Source].
func (s *Source) Refresh(_ string, done func()) bool {
	s.Asked = append(s.Asked, done)
	return true
}
