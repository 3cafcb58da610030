//go:build e2e

package schemas

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headgate/headgate/internal/testbed"
)

const (
	// One record in unknownIDEvery has a made-up id, and nothing after it.
	unknownIDEvery = 450
	// longestDelay leaves room for a busy machine. A refresh for each fetch would take several times as long.
	longestDelay = 15 * time.Second
)

// storeWithUnknownIDs writes records of about 500 bytes straight to the source of people.
func (s *scenario) storeWithUnknownIDs(writer *kgo.Client, id, first, count int) {
	values := make([]string, count)
	for i := range values {
		values[i] = asAvro(id, strings.Repeat("x", 500))
		if (first+i)%unknownIDEvery == 0 {
			values[i] = prefix(1<<20 + first + i)
		}
	}
	testbed.Must(s, s.send(writer, values...))
}

func (s *scenario) uncompressedWriter() *kgo.Client {
	return cluster.Client(s, kgo.DefaultProduceTopic(s.source(people)), kgo.ProducerBatchCompression(kgo.NoCompression()))
}

func (s *scenario) wantOnlyUnknownIDsWithheld(records []*kgo.Record) {
	for i, record := range records {
		if record.Offset != int64(i) || (len(record.Value) == 0) != (i%unknownIDEvery == 0) {
			s.Fatalf("record %d has offset %d, %d bytes and the headers %v", i, record.Offset, len(record.Value), record.Headers)
		}
	}
}

func TestUnknownSchemaIDsDelayACatchingUpConsumerOnlyOnce(t *testing.T) {
	const count = 90_000
	for name, open := range map[string]func(*scenario) *kgo.Client{"Fetch": func(s *scenario) *kgo.Client { return s.reader() }, "ShareFetch": (*scenario).worker} {
		t.Run(name, func(t *testing.T) {
			s := newScenario(t)
			s.storeWithUnknownIDs(s.uncompressedWriter(), s.startTranscoding(nil), 0, count)
			consumer := open(s)
			began := time.Now()
			records := s.read(consumer, count)
			took := time.Since(began)
			s.wantOnlyUnknownIDsWithheld(records)
			t.Logf("%d records in %v", count, took)
			if took > longestDelay {
				t.Errorf("that is more than %v", longestDelay)
			}
		})
	}
}

func TestUnknownSchemaIDsDoNotMakeAnUpToDateConsumerFallBehind(t *testing.T) {
	const rounds, each, pause = 100, 2 * unknownIDEvery, 100 * time.Millisecond
	s := newScenario(t)
	id := s.startTranscoding(nil)
	writer := s.uncompressedWriter()
	reader := s.reader()
	var records []*kgo.Record
	var longest time.Duration
	caughtUp := make(chan struct{})
	go func() {
		defer close(caughtUp)
		for ctx := testbed.Context(t); len(records) < rounds*each && ctx.Err() == nil; {
			for _, record := range reader.PollFetches(ctx).Records() {
				records = append(records, record)
				longest = max(longest, time.Since(record.Timestamp))
			}
		}
	}()
	for round := range rounds {
		if round == rounds/2 { // a new schema among the made-up ones
			id = s.register(s.subject, strings.Replace(person, `"fields"`, `"doc":"later","fields"`, 1))
		}
		s.storeWithUnknownIDs(writer, id, round*each, each)
		time.Sleep(pause)
	}
	<-caughtUp
	s.wantOnlyUnknownIDsWithheld(records)
	t.Logf("%d records, each within %v", len(records), longest)
	if len(records) < rounds*each || longest > longestDelay {
		t.Errorf("want %d, each within %v", rounds*each, longestDelay)
	}
}

func TestUnknownSchemaIDsInSomeTopicsDoNotDelayAConsumersOtherTopics(t *testing.T) {
	const count = 180_000
	s := newScenario(t)
	good := asAvro(s.register(s.subject, person), strings.Repeat("x", 500))
	noisy := []string{"a", "b", "c"}
	for _, topic := range append(noisy, people) {
		s.publish(topic, nil, s.schema(object{"as": "json"}), nil)
	}
	s.start()
	writer := s.uncompressedWriter()
	testbed.Must(t, s.send(writer, slices.Repeat([]string{good}, count)...))
	ctx, cancel := context.WithTimeout(t.Context(), longestDelay)
	var writing sync.WaitGroup
	defer writing.Wait()
	defer cancel()
	writing.Go(func() { // more than a fetch holds is always waiting
		for ; ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
			for _, topic := range noisy {
				for _, value := range append(slices.Repeat([]string{good}, 200), prefix(1<<20)) {
					writer.Produce(ctx, &kgo.Record{Topic: s.source(topic), Value: []byte(value)}, nil)
				}
			}
		}
	})
	time.Sleep(2 * time.Second)
	reader := s.client(kgo.ConsumeTopics(append(noisy, people)...))
	began := time.Now()
	for read := 0; read < count; {
		for _, record := range reader.PollFetches(ctx).Records() {
			if record.Topic == people {
				read++
			}
		}
		if ctx.Err() != nil {
			t.Fatalf("only %d records of %d came in time", read, count)
		}
	}
	t.Logf("%d records in %v", count, time.Since(began))
}

func TestANewIDIsNeitherWithheldNorRefusedWhileAReplicaLags(t *testing.T) {
	s := newScenario(t)
	var lagging atomic.Bool
	var staleAnswers atomic.Int32
	s.intercept = func(w http.ResponseWriter, request *http.Request) bool {
		if !lagging.Load() || !strings.HasSuffix(request.URL.Path, "/versions") {
			return false
		}
		staleAnswers.Add(1)
		fmt.Fprint(w, "[1]")
		return true
	}
	first := s.register(s.subject, person)
	s.publish(people, s.schema(nil), s.schema(object{"as": "json"}), nil)
	s.start()
	producer := s.client()
	consumer := s.reader()
	testbed.Must(t, s.send(producer, asAvro(first, "ada")))
	s.want(s.read(consumer, 1), "0 "+asJSON("ada"))

	lagging.Store(true)
	newer := asAvro(s.register(s.subject, agedPerson), "bob") + "\x02"
	time.AfterFunc(2500*time.Millisecond, func() { lagging.Store(false) })
	s.store(newer)
	testbed.Must(t, s.send(producer, newer))
	s.want(s.read(consumer, 2), `1 {"name":"bob","age":1}`, `2 {"name":"bob","age":1}`)
	if staleAnswers.Load() == 0 {
		t.Error("the gateway never met the lag")
	}
}
