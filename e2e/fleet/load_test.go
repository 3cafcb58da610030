//go:build e2e

package fleet

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headgate/headgate/internal/testbed"
)

// load is applications that keep writing numbered records to one source topic, and each read all of it.
type load struct {
	t            *testing.T
	applications []*application
	acknowledged valueCounts
	// opened counts connections, and broken those that a gateway has ended.
	opened, broken atomic.Int64

	stopping  atomic.Bool
	producers sync.WaitGroup
}

type application struct {
	name   string
	client *kgo.Client
	read   valueCounts
}

// valueCounts counts how often each value has been seen.
type valueCounts struct {
	mutex sync.Mutex
	times map[string]int
}

func (c *valueCounts) add(value []byte) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.times == nil {
		c.times = map[string]int{}
	}
	c.times[string(value)]++
}

func (c *valueCounts) size() int {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return len(c.times)
}

// hasOnce returns an error unless each value of want was seen exactly once, and no other. want must no longer change.
func (c *valueCounts) hasOnce(want *valueCounts) error {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	for value := range want.times {
		if c.times[value] != 1 {
			return fmt.Errorf("%q was read %d times", value, c.times[value])
		}
	}
	if len(c.times) != len(want.times) {
		return fmt.Errorf("%d records were read, and %d acknowledged", len(c.times), len(want.times))
	}
	return nil
}

// add starts an application. It dials the first of the gateways that takes the connection, as with a name that has several addresses.
func (l *load) add(username, topic string, gateways ...*gateway) {
	a := &application{name: username + " at " + gateways[0].ID}
	l.applications = append(l.applications, a)
	client := testbed.NewClient(l.t, gateways[0].ports.Bootstrap(), testbed.As(testbed.ScramSHA512, username).Option(),
		kgo.AlwaysRetryEOF(), // a gateway may stop just after it has accepted
		kgo.ConsumeTopics(topic), kgo.Dialer(func(ctx context.Context, _, address string) (net.Conn, error) { return l.dial(ctx, address, gateways) }))
	a.client = client
	go consume(client, &a.read)
	l.t.Cleanup(l.stop)
	l.producers.Go(func() {
		for n := 0; !l.stopping.Load(); time.Sleep(25 * time.Millisecond) {
			var records []*kgo.Record
			for partition := range int32(brokers) {
				n++
				records = append(records, &kgo.Record{Topic: topic, Partition: partition, Value: fmt.Append(nil, a.name, " #", n)})
			}
			ctx, cancel := context.WithTimeout(context.Background(), testbed.Timeout)
			err := client.ProduceSync(ctx, records...).FirstErr()
			cancel()
			if err != nil {
				l.t.Errorf("%s: %v", a.name, err)
				return
			}
			for _, record := range records {
				l.acknowledged.add(record.Value)
			}
		}
	})
}

func consume(client *kgo.Client, into *valueCounts) {
	for {
		fetches := client.PollFetches(context.Background())
		if fetches.IsClientClosed() {
			return
		}
		fetches.EachRecord(func(record *kgo.Record) { into.add(record.Value) })
	}
}

func (l *load) dial(ctx context.Context, address string, gateways []*gateway) (conn net.Conn, err error) {
	for _, g := range gateways {
		conn, err = new(net.Dialer).DialContext(ctx, "tcp", g.At(address))
		if err != nil {
			continue
		}
		l.opened.Add(1)
		if g.tls != nil {
			conn = tls.Client(conn, g.tls)
		}
		return &watched{Conn: conn, broken: &l.broken}, nil
	}
	return nil, err
}

// watched notices when the other end has closed or reset a connection.
type watched struct {
	net.Conn

	broken *atomic.Int64
	once   sync.Once
}

func (w *watched) Read(p []byte) (int, error) {
	n, err := w.Conn.Read(p)
	return n, w.note(err)
}

func (w *watched) Write(p []byte) (int, error) {
	n, err := w.Conn.Write(p)
	return n, w.note(err)
}

func (w *watched) note(err error) error {
	if err != nil && !errors.Is(err, net.ErrClosed) && !errors.Is(err, os.ErrDeadlineExceeded) {
		w.once.Do(func() { w.broken.Add(1) })
	}
	return err
}

// awaitProgress waits until every application has read what was acknowledged after this call.
func (l *load) awaitProgress() {
	l.t.Helper()
	const more = 100
	goal := l.acknowledged.size() + more
	for _, a := range l.applications {
		testbed.Eventually(l.t, func() error {
			if read := a.read.size(); read < goal {
				return fmt.Errorf("%s has read %d records of %d", a.name, read, goal)
			}
			return nil
		})
	}
}

func (l *load) stop() {
	l.stopping.Store(true)
	l.producers.Wait()
}

// finish stops writing, and checks that the source and every application have each acknowledged record once.
func (l *load) finish(source string) {
	l.t.Helper()
	l.stop()
	stored := &application{name: "the source topic", client: cluster.Client(l.t, kgo.ConsumeTopics(source))}
	go consume(stored.client, &stored.read)
	for _, a := range append(l.applications, stored) {
		testbed.Eventually(l.t, func() error {
			if err := a.read.hasOnce(&l.acknowledged); err != nil {
				return fmt.Errorf("%s: %w", a.name, err)
			}
			return nil
		})
		a.client.Close()
	}
	l.t.Logf("%d records acknowledged and %d stored; each of %d applications read every one, once",
		l.acknowledged.size(), stored.read.size(), len(l.applications))
}
