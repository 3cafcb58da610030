//go:build e2e

package ledger

import (
	"fmt"
	"math"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/internal/testbed"
)

const (
	topic = "orders"
	// quota is in messages a second, and perBatch is the number of messages in a batch.
	quota, perBatch = 2000, 40
	perSubLimit     = 4
	maxRetries      = 2
	// version names topics in Produce, and is the last that does.
	version = 12
	// sharing is what a gateway logs when the ledger's grants come into force.
	sharing = "limits hold across the group"
)

// The clients' machines.
const home, otherHost testbed.Host = "127.0.81.1", "127.0.81.2"

// scenario is a control plane and its gateways, in front of one broker.
type scenario struct {
	*testbed.Fleet

	t        *testing.T
	document object
	ports    testbed.Ports
	gateways []*testbed.Member
}

// startScenario returns when every gateway is ready, and sharing if there is a ledger.
func startScenario(t *testing.T, gateways int, ledger *server, subscriptions ...string) *scenario {
	s := &scenario{t: t, ports: testbed.NewPorts(t)}
	admitted := object{}
	for _, name := range subscriptions {
		admitted[name] = object{"credentials": []object{{"username": name, "password": testbed.Secret(t, testbed.Password(name))}}, "produce": []string{topic}, "consume": []string{topic}}
	}
	controls := object{"quota": object{"messagesPerSecond": quota}}
	s.document = object{
		"clusters": object{"main": testbed.StartFake(t, 1, kfake.SeedTopics(1, topic)).Settings()},
		"groups": object{group: object{
			"listeners": object{"public": testbed.With(s.ports.Listener(), object{"cluster": "main"})},
			"security": object{
				"connection":     object{"perSubLimit": perSubLimit, "closeDelayMs": 0, "closeJitterMs": 0},
				"authentication": object{"maxRetries": maxRetries, "lockoutPeriod": 600},
			},
		}},
		"virtualTopics": object{topic: object{"cluster": "main", "source": topic, "groups": []string{group}, "produce": controls, "consume": controls}},
		"subscriptions": admitted,
	}
	if ledger != nil {
		s.group()["ledger"] = ledger.Settings
	}
	s.Fleet = testbed.StartFleet(t, s.document, 1)
	for i := range gateways {
		s.gateways = append(s.gateways, s.JoinBare(group, fmt.Sprint("gateway-", i)))
	}
	for _, g := range s.gateways {
		g.AwaitServing()
	}
	if ledger != nil {
		for _, g := range s.gateways {
			g.AwaitLog(sharing)
		}
	}
	return s
}

func (s *scenario) group() object { return testbed.Dig[object](s.t, s.document, "groups", group) }

// awaitSharing waits until each gateway has begun to share anew, after an event.
func (s *scenario) awaitSharing(event func()) {
	s.t.Helper()
	var before []int
	for _, g := range s.gateways {
		before = append(before, strings.Count(g.Log(), sharing))
	}
	event()
	for i, g := range s.gateways {
		g.AwaitLog(fmt.Sprintf("(?s)(%s.*){%d}", sharing, before[i]+1))
	}
}

// awaitOutput repeats an operator's command until its output has the text the given number of times.
func (s *scenario) awaitOutput(text string, times int, command ...string) {
	s.t.Helper()
	testbed.Eventually(s.t, func() error {
		if printed, err := s.RunCommand(s.ControlPlanes[0], command...); strings.Count(printed, text) != times {
			time.Sleep(200 * time.Millisecond)
			return fmt.Errorf("want %q %d times in %s: %w", text, times, printed, err)
		}
		return nil
	})
}

// connect authenticates and writes a batch, which needs a connection slot. It closes a connection that fails.
func (s *scenario) connect(gateway int, as testbed.Credential) (*testbed.Conn, error) {
	conn := home.Connect(s.t, s.gateways[gateway].At(s.ports.Broker(0)), nil)
	err := conn.Authenticate(as, 1)
	if err == nil {
		err = produce(conn)
	}
	if err != nil {
		_ = conn.Close()
	}
	return conn, err
}

func (s *scenario) mustConnect(gateway int, subscription string) *testbed.Conn {
	s.t.Helper()
	conn, err := s.connect(gateway, as(subscription))
	testbed.Must(s.t, err)
	return conn
}

func as(subscription string) testbed.Credential { return testbed.As(testbed.Plain, subscription) }

var batch = testbed.Batch(make([][]byte, perBatch)...)

func produce(conn *testbed.Conn) error {
	return conn.Produce(testbed.ProduceRequest(version, testbed.Topic{Name: topic}, 0, batch))
}

// consume reads from the start of the topic, respects the throttle time, and counts the records of whole batches.
func consume(conn *testbed.Conn) (records int64, err error) {
	request := testbed.FetchRequest(version, testbed.Topic{Name: topic}, 0, 0)
	response, err := testbed.Ask[*kmsg.FetchResponse](conn, request)
	if err != nil {
		return 0, err
	}
	var read kmsg.RecordBatch
	for rest := response.Topics[0].Partitions[0].RecordBatches; read.ReadFrom(rest) == nil; {
		records += int64(read.NumRecords)
		rest = rest[len(read.AppendTo(nil)):]
	}
	time.Sleep(time.Duration(response.ThrottleMillis) * time.Millisecond)
	return records, nil
}

// load is one subscription's clients, one on each gateway.
type load struct {
	t       *testing.T
	name    string
	carried []atomic.Int64
}

// offer has each gateway offered a multiple of the quota, until the test ends or the connection does.
func (s *scenario) offer(subscription string, rates ...float64) *load {
	l := &load{t: s.t, name: subscription, carried: make([]atomic.Int64, len(rates))}
	var running sync.WaitGroup
	s.t.Cleanup(running.Wait) // after the connections have closed
	for i, rate := range rates {
		conn := s.mustConnect(i, subscription)
		every := time.Duration(float64(time.Second) * perBatch / quota / rate)
		running.Go(func() {
			for due := time.Now(); produce(conn) == nil; due = due.Add(every) {
				l.carried[i].Add(perBatch)
				time.Sleep(time.Until(due))
			}
		})
	}
	return l
}

// read has a consumer on each gateway take all that it can.
func (s *scenario) read(subscription string) *load {
	l := &load{t: s.t, name: subscription, carried: make([]atomic.Int64, len(s.gateways))}
	var running sync.WaitGroup
	s.t.Cleanup(running.Wait)
	for i := range s.gateways {
		conn := s.mustConnect(i, subscription)
		running.Go(func() {
			for records, err := consume(conn); err == nil; records, err = consume(conn) {
				l.carried[i].Add(records)
			}
		})
	}
	return l
}

// measure starts counting. Its result logs each gateway's rate since, as a multiple of the quota, and returns them with their sum.
func (l *load) measure() func(when string) (each []float64, sum float64) {
	start := time.Now()
	before := make([]int64, len(l.carried))
	for i := range before {
		before[i] = l.carried[i].Load()
	}
	return func(when string) (each []float64, sum float64) {
		for i := range before {
			each = append(each, float64(l.carried[i].Load()-before[i])/time.Since(start).Seconds()/quota)
			sum += each[i]
		}
		l.t.Logf("%s, %s: %.3f of the quota, as %.3f", l.name, when, sum, each)
		return each, sum
	}
}

// wantTotal fails unless the gateways together carry a multiple of the quota, within a tenth, and returns each one's rate.
// Shares that are still settling, or a pause of the machine, can skew a measurement of four seconds, which is then extended.
func (l *load) wantTotal(when string, want float64) (each []float64) {
	l.t.Helper()
	since := l.measure()
	sum := 0.0
	for range 5 {
		time.Sleep(4 * time.Second)
		each, sum = since(when)
		if withinATenth(sum, want) {
			break
		}
	}
	wantWithinATenth(l.t, when, sum, want)
	return each
}

func withinATenth(got, want float64) bool { return math.Abs(got-want) <= want/10 }

func wantWithinATenth(t *testing.T, what string, got, want float64) {
	t.Helper()
	if !withinATenth(got, want) {
		t.Errorf("%s: %.3f of the quota, want %.3f", what, got, want)
	}
}
