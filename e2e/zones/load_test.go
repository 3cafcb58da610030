//go:build e2e

package zones

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/headgate/headgate/internal/testbed"
)

const (
	partitions = 3
	pace       = 200 * time.Millisecond
)

// load is a producer and a consumer of each library on each listener. Each producer numbers its records.
type load struct {
	producers, consumers *testbed.WorkerPool

	mutex sync.Mutex
	// sent says when each record was handed to its producer, and acknowledged lists those that it has reported written.
	sent         map[string]time.Time
	acknowledged []string
	failure      error
	// progress has, for each client and partition, when the newest record that it has finished with was sent.
	progress map[string]*[partitions]time.Time
	read     map[string]map[string]bool // by consumer
}

func startLoad(t *testing.T) *load {
	t.Helper()
	l := &load{
		producers: testbed.NewWorkerPool(t), consumers: testbed.NewWorkerPool(t),
		sent: map[string]time.Time{}, progress: map[string]*[partitions]time.Time{}, read: map[string]map[string]bool{},
	}
	for _, library := range libraries {
		for listener, bootstrap := range bootstraps() {
			writer, reader := library.name+"-producer-"+listener, library.name+"-consumer-"+listener
			l.mutex.Lock()
			l.progress[writer] = &[partitions]time.Time{}
			l.progress[reader] = &[partitions]time.Time{}
			l.read[reader] = map[string]bool{}
			l.mutex.Unlock()
			producer := library.open(t, bootstrap, role{name: writer})
			consumer := library.open(t, bootstrap, role{name: reader, topic: "orders"})
			number := 0
			l.producers.Repeat(pace, func() { number++; l.produce(writer, producer, number) })
			l.consumers.Repeat(0, func() { l.consume(reader, consumer) })
		}
	}
	return l
}

// produce writes one record to each partition, so that it needs every broker.
func (l *load) produce(name string, producer client, number int) {
	var records []string
	l.mutex.Lock()
	for partition := range partitions {
		records = append(records, fmt.Sprintf("%d:%s-%d", partition, name, number))
		l.sent[records[partition]] = time.Now()
	}
	l.mutex.Unlock()
	err := producer.Send("orders", records)
	l.mutex.Lock()
	if err != nil {
		l.failure = errors.Join(l.failure, fmt.Errorf("%s: %w", name, err))
	} else {
		l.acknowledged = append(l.acknowledged, records...)
		l.advance(name, records)
	}
	l.mutex.Unlock()
}

// consume ignores errors, as an application does that knows its library to retry. What counts is that all is read.
func (l *load) consume(name string, consumer client) {
	records, err := consumer.Poll()
	l.mutex.Lock()
	for _, record := range records {
		l.read[name][record] = true
	}
	l.advance(name, records)
	l.mutex.Unlock()
	if err != nil {
		time.Sleep(pace)
	}
}

func (l *load) advance(name string, records []string) {
	for _, record := range records {
		if newest := &l.progress[name][record[0]-'0']; l.sent[record].After(*newest) {
			*newest = l.sent[record]
		}
	}
}

// recovery watches for each client to finish, on every partition, with a record that was sent after this call.
// Its result waits for that, and says how long after start it was, by client.
func (l *load) recovery(t *testing.T, start time.Time) func() map[string]time.Duration {
	t.Helper()
	after := time.Now()
	took := map[string]time.Duration{}
	check := func() error {
		l.mutex.Lock()
		defer l.mutex.Unlock()
		var waiting []string
		for name, newest := range l.progress {
			if _, done := took[name]; done {
				continue
			}
			if slices.MinFunc(newest[:], time.Time.Compare).After(after) {
				took[name] = time.Since(start).Round(100 * time.Millisecond)
			} else {
				waiting = append(waiting, name)
			}
		}
		if len(waiting) > 0 {
			return fmt.Errorf("these have not recovered: %q", waiting)
		}
		return nil
	}
	watcher := testbed.NewWorkerPool(t)
	watcher.Repeat(20*time.Millisecond, func() { _ = check() })
	return func() map[string]time.Duration {
		defer watcher.Stop()
		testbed.Eventually(t, check)
		return took
	}
}

// slowest gives the longest of the times of each library's producers and consumers.
func slowest(took map[string]time.Duration) (summary string) {
	for _, library := range libraries {
		longest := map[bool]time.Duration{}
		for name, length := range took {
			if produces := strings.Contains(name, "-producer-"); strings.HasPrefix(name, library.name) {
				longest[produces] = max(longest[produces], length)
			}
		}
		summary += fmt.Sprintf("; %s writes after %v and reads after %v", library.name, longest[true], longest[false])
	}
	return summary[2:]
}

// finish wants every acknowledged record to be in Kafka once, and every consumer to have read it.
func (l *load) finish(t *testing.T) {
	t.Helper()
	l.producers.Stop()
	testbed.Must(t, l.failure)
	for _, consumer := range slices.Sorted(maps.Keys(l.read)) {
		testbed.Eventually(t, func() error {
			l.mutex.Lock()
			defer l.mutex.Unlock()
			if i := slices.IndexFunc(l.acknowledged, func(record string) bool { return !l.read[consumer][record] }); i >= 0 {
				return fmt.Errorf("%s has not read %s", consumer, l.acknowledged[i])
			}
			return nil
		})
	}
	l.consumers.Stop()
	// Every record was acknowledged and has been read, so any more in the log would be duplicates.
	ends, err := cluster.Admin.ListEndOffsets(testbed.Context(t), "orders")
	testbed.Must(t, errors.Join(err, ends.Error()))
	stored := 0
	for _, end := range ends["orders"] {
		stored += int(end.Offset)
	}
	if stored != len(l.acknowledged) {
		t.Errorf("Kafka holds %d records, and %d were written", stored, len(l.acknowledged))
	}
	t.Logf("%d records were acknowledged, are stored once, and were read by each of %d consumers", len(l.acknowledged), len(l.read))
}
