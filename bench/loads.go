package main

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/headgate/headgate/filter/records/recordstest"
	"github.com/headgate/headgate/internal/testbed"
)

// An exchange does a load's work once, checks the response, and returns how many bytes of payload were carried.
type exchange func() (int, error)

// A load is one piece of work that clients repeat.
type load struct {
	// kind is the same for loads that run the same code in the broker.
	kind   string
	topics []topic
	// open prepares one client of a proxy. It is given the total number of clients.
	open func(t testbed.T, p *proxy, clients int) exchange

	// published, unless nil, replaces topics in the gateway's configuration.
	published []topic
	// single says that each proxy has one client, whatever the options say.
	single bool
	// alone says that the cluster must hold no other topics.
	alone bool
	// pace, unless nil, turns the latency of a request through tcp_proxy into the interval between a client's requests.
	pace func(took time.Duration) time.Duration
	// background, unless nil, is run by one more client, which is not measured.
	background *load
}

// A batch describes the records that travel together.
type batch struct {
	records, size int
	codec         string
}

// encode makes values that compress to about half.
func (b batch) encode() []byte {
	values := make([][]byte, b.records)
	for i := range values {
		values[i] = randomValue(b.size)
	}
	return recordstest.Of(values...).Encode(b.codec)
}

func randomValue(size int) []byte {
	var value []byte
	for len(value) < size {
		value = fmt.Appendf(value, `"reading":"%016x",`, rand.Uint64())
	}
	return value[:size]
}

// A shape is what one Produce request, or the response to one Fetch, holds.
type shape struct {
	topics, partitions int
	// batches is for each partition. A Produce request can have only one.
	batches int
	batch   batch
}

func numbered(count int, like topic) []topic {
	topics := slices.Repeat([]topic{like}, count)
	for i := range topics {
		topics[i].name += fmt.Sprint("-", i)
	}
	return topics
}

func (s shape) produce(n naming) load {
	topics := numbered(s.topics, topic{name: fmt.Sprint("sink-", s.partitions), partitions: s.partitions})
	return load{kind: "produce", topics: topics, open: func(t testbed.T, p *proxy, _ int) exchange {
		conn := p.connect(t)
		return produce(conn, p.lookUp(t, conn, topics), s.partitions, n, s.batch.encode())
	}}
}

func (s shape) fetch(n naming) load {
	topics := numbered(s.topics, topic{
		name:       fmt.Sprintf("stored-%d-%d-%d-%s", s.partitions, s.batch.records, s.batch.size, s.batch.codec),
		partitions: s.partitions,
		stored:     func() [][]byte { return slices.Repeat([][]byte{s.batch.encode()}, s.batches) },
	})
	return load{kind: "fetch", topics: topics, open: func(t testbed.T, p *proxy, _ int) exchange {
		conn := p.connect(t)
		return fetch(conn, p.lookUp(t, conn, topics), s.partitions, n, s.check)
	}}
}

// check counts the batches by their headers, without decoding them.
func (s shape) check(partition []byte) (int, error) {
	batches, err := countBatches(partition)
	if err == nil && batches != s.batches {
		err = fmt.Errorf("%w: a partition has %d of %d batches", errShortResponse, batches, s.batches)
	}
	return len(partition), err
}

// skipIfUnchanged skips an expensive check when the bytes are the same as those that last passed it.
func skipIfUnchanged(check partitionCheck) partitionCheck {
	var passed []byte
	var carried int
	return func(partition []byte) (int, error) {
		if passed == nil || !bytes.Equal(partition, passed) {
			n, err := check(partition)
			if err != nil {
				return 0, err
			}
			passed, carried = partition, n
		}
		return carried, nil
	}
}
