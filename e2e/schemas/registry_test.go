//go:build e2e

package schemas

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr"

	"github.com/headgate/headgate/internal/testbed"
)

// awaitRefusals returns after two of the gateway's calls have failed, by when a wrong reaction to the first would have shown.
func (s *scenario) awaitRefusals() {
	testbed.Eventually(s, func() error {
		if s.refused.Load() < 2 {
			return errors.New("the gateway has not asked twice")
		}
		return nil
	})
}

func TestProducersRetryThroughAnOutageWithNoFallback(t *testing.T) {
	s := newScenario(t)
	id := s.register(s.subject, person)
	s.publish(people, s.schema(object{"from": "json", "formatAsJsonWhenEncodeFailed": true}), nil, nil)
	s.down.Store(true)
	s.start()
	producer := s.client()
	outcome := make(chan error, 1)
	producer.Produce(testbed.Context(t), kgo.StringRecord(asJSON("early")), func(_ *kgo.Record, err error) { outcome <- err })
	s.awaitRefusals()
	if len(outcome) > 0 {
		t.Fatalf("with no schema, the record ends in %v", <-outcome)
	}
	s.down.Store(false)
	testbed.Must(t, <-outcome)
	s.down.Store(true)
	testbed.Must(t, s.send(producer, asJSON("cached")))
	s.want(s.stored(people, 2), "0 "+asAvro(id, "early"), "1 "+asAvro(id, "cached"))
}

func TestConsumersWaitOutAnOutageAndLoseNothing(t *testing.T) {
	for name, open := range map[string]func(*scenario) *kgo.Client{"Fetch": func(s *scenario) *kgo.Client { return s.reader() }, "ShareFetch": (*scenario).worker} {
		t.Run(name, func(t *testing.T) {
			s := newScenario(t)
			id := s.startTranscoding(nil)
			consumer := open(s)
			s.store(asAvro(id, "before"))
			s.want(s.read(consumer, 1), "0 "+asJSON("before"))

			s.down.Store(true)
			s.store(asAvro(id, "cached"))
			s.want(s.read(consumer, 1), "1 "+asJSON("cached"))
			s.store(asAvro(s.register(s.subject, agedPerson), "new") + "\x02")
			for waited := time.Now(); s.refused.Load() < 2 && time.Since(waited) < testbed.Timeout; {
				ctx, cancel := context.WithTimeout(t.Context(), time.Second)
				fetches := consumer.PollFetches(ctx)
				cancel()
				if fetches.NumRecords() > 0 || fetches.Err() != nil && !errors.Is(fetches.Err(), context.DeadlineExceeded) {
					t.Fatalf("during the outage: %v, %v", fetches.Records(), fetches.Err())
				}
			}
			s.down.Store(false)
			s.want(s.read(consumer, 1), `2 {"name":"new","age":1}`)
		})
	}
}

func TestReferencesAreResolved(t *testing.T) {
	s := newScenario(t)
	s.register(s.subject+"-part", person)
	id := s.register(s.subject, `{"type":"record","name":"Badge","fields":[{"name":"holder","type":"Person"}]}`,
		sr.SchemaReference{Name: "Person", Subject: s.subject + "-part", Version: 1})
	s.publish(people, s.schema(object{"from": "json"}), s.schema(object{"as": "json"}), nil)
	s.start()
	badge := `{"holder":` + asJSON("ada") + `}`
	testbed.Must(t, s.send(s.client(), badge))
	s.want(s.stored(people, 1), "0 "+asAvro(id, "ada"))
	s.want(s.read(s.reader(), 1), "0 "+badge)
}

func TestAnIncompatibleLocalSchemaIsAnErrorThatNamesItsSubject(t *testing.T) {
	s := newScenario(t)
	s.register(s.subject, person)
	registering.Lock()
	set := registry.SetCompatibility(testbed.Context(t), sr.SetCompatibility{Level: sr.CompatBackward}, s.subject)
	registering.Unlock()
	testbed.Must(t, set[0].Err)
	s.publish(people, s.schema(object{"definition": strings.Replace(person, "string", "int", 1)}), nil, nil)
	s.wantValidateErrors(`incompatible with subject "` + s.subject)
	s.start().AwaitLog(`incompatible with subject \W+` + s.subject)
}
