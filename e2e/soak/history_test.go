//go:build e2e

package soak

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// An outcome is what a producer knows about the result of a round.
type outcome int

const (
	unanswered outcome = iota
	acknowledged
	aborted
)

// A history records the outcome of every round of every producer.
type history struct {
	mutex sync.Mutex
	// Both are by producer.
	topics map[string]string
	rounds map[string][]outcome
}

func newHistory() *history {
	return &history{topics: map[string]string{}, rounds: map[string][]outcome{}}
}

// nextRound returns a producer's next round.
func (h *history) nextRound(producer, topic string, known outcome) (round []record) {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	for i := range roundSize {
		round = append(round, record{producer, len(h.rounds[producer])*roundSize + i})
	}
	h.topics[producer] = topic
	h.rounds[producer] = append(h.rounds[producer], known)
	return round
}

// acknowledge marks the producer's last round as acknowledged.
func (h *history) acknowledge(producer string) {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	h.rounds[producer][len(h.rounds[producer])-1] = acknowledged
}

// A checkpoint has the number of rounds that each producer had been issued at one moment.
type checkpoint map[string]int

func (h *history) checkpoint() checkpoint {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	m := checkpoint{}
	for producer, rounds := range h.rounds {
		m[producer] = len(rounds)
	}
	return m
}

// wroteSince wants a round that was issued after the mark to be acknowledged.
func (h *history) wroteSince(m checkpoint, producer string) error {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	if !slices.Contains(h.rounds[producer][m[producer]:], acknowledged) {
		return fmt.Errorf("%s makes no progress", producer)
	}
	return nil
}

// count returns the records with that outcome.
func (h *history) count(wanted outcome) (records int) {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	for _, rounds := range h.rounds {
		for _, f := range rounds {
			if f == wanted {
				records += roundSize
			}
		}
	}
	return records
}

// A readerState tracks what one reader has read of a topic. The history's mutex guards it.
type readerState struct {
	history     *history
	name, topic string
	form        form
	// strict forbids reading a record twice, which a consumer may do after it has been removed from its consumer group.
	strict bool

	// seen has a bit for each record of a round, and whole counts the first rounds, which need no further check.
	seen    map[string][]uint8
	whole   map[string]int
	repeats int
}

func (h *history) newReaderState(name, topic string, f form) *readerState {
	return &readerState{history: h, name: name, topic: topic, form: f, seen: map[string][]uint8{}, whole: map[string]int{}}
}

// verify verifies a record that was read, which is written as partition:value.
func (r *readerState) verify(read string) error {
	partition, value, _ := strings.Cut(read, ":")
	got, known := identify(value)
	if !known || value != r.form(got) || partition != strconv.Itoa(got.partition()) {
		return fmt.Errorf("%s read a wrong value: %.300q", r.name, read)
	}
	r.history.mutex.Lock()
	defer r.history.mutex.Unlock()
	rounds, round := r.history.rounds[got.producer], got.number/roundSize
	switch {
	case r.history.topics[got.producer] != r.topic || round >= len(rounds):
		return fmt.Errorf("%s read %v, which nobody wrote to %s", r.name, got, r.topic)
	case rounds[round] == aborted:
		return fmt.Errorf("%s read %v, which was aborted", r.name, got)
	case r.has(got):
		r.repeats++
		if r.strict {
			return fmt.Errorf("%s read %v twice", r.name, got)
		}
	}
	for len(r.seen[got.producer]) <= round {
		r.seen[got.producer] = append(r.seen[got.producer], 0)
	}
	r.seen[got.producer][round] |= 1 << (got.number % roundSize)
	return nil
}

func (r *readerState) has(wanted record) bool {
	seen, round := r.seen[wanted.producer], wanted.number/roundSize
	return round < len(seen) && seen[round]&(1<<(wanted.number%roundSize)) != 0
}

// readUpTo wants every record that was issued before the mark, and has been acknowledged, to have been read.
func (r *readerState) readUpTo(m checkpoint) error {
	r.history.mutex.Lock()
	defer r.history.mutex.Unlock()
	for producer, end := range m {
		rounds := r.history.rounds[producer]
		for round := r.whole[producer]; round < end && r.history.topics[producer] == r.topic; round++ {
			for i := range roundSize {
				if wanted := (record{producer, round*roundSize + i}); rounds[round] == acknowledged && !r.has(wanted) {
					return fmt.Errorf("%s has not read %v", r.name, wanted)
				}
			}
			// This round is checked again, since it may be one that is yet to be acknowledged.
			r.whole[producer] = round
		}
	}
	return nil
}
