//go:build e2e

package soak

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// A fate is what a producer knows of a round.
type fate int

const (
	unanswered fate = iota
	acknowledged
	aborted
)

// A book has the fate of every round of every producer.
type book struct {
	mutex sync.Mutex
	// Both are by producer.
	topics map[string]string
	rounds map[string][]fate
}

func newBook() *book { return &book{topics: map[string]string{}, rounds: map[string][]fate{}} }

// issue returns a producer's next round.
func (b *book) issue(producer, topic string, known fate) (round []record) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	for i := range roundSize {
		round = append(round, record{producer, len(b.rounds[producer])*roundSize + i})
	}
	b.topics[producer], b.rounds[producer] = topic, append(b.rounds[producer], known)
	return round
}

// acknowledge is about the producer's last round.
func (b *book) acknowledge(producer string) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.rounds[producer][len(b.rounds[producer])-1] = acknowledged
}

// A mark has the number of rounds that each producer had been issued at one moment.
type mark map[string]int

func (b *book) mark() mark {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	m := mark{}
	for producer, rounds := range b.rounds {
		m[producer] = len(rounds)
	}
	return m
}

// wroteSince wants a round that was issued after the mark to be acknowledged.
func (b *book) wroteSince(m mark, producer string) error {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if !slices.Contains(b.rounds[producer][m[producer]:], acknowledged) {
		return fmt.Errorf("%s makes no progress", producer)
	}
	return nil
}

// count returns the records with that fate.
func (b *book) count(wanted fate) (records int) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	for _, rounds := range b.rounds {
		for _, f := range rounds {
			if f == wanted {
				records += roundSize
			}
		}
	}
	return records
}

// A reading is one reader's way through a topic. The book's mutex guards it.
type reading struct {
	book        *book
	name, topic string
	form        form
	// strict forbids reading a record twice, which a consumer may do after it has lost its place in its group.
	strict bool

	// seen has a bit for each record of a round, and whole counts the first rounds that need no further look.
	seen    map[string][]uint8
	whole   map[string]int
	repeats int
}

func (b *book) newReading(name, topic string, f form) *reading {
	return &reading{book: b, name: name, topic: topic, form: f, seen: map[string][]uint8{}, whole: map[string]int{}}
}

// take judges what was read, which is written as partition:value.
func (r *reading) take(read string) error {
	partition, value, _ := strings.Cut(read, ":")
	got, known := identify(value)
	if !known || value != r.form(got) || partition != strconv.Itoa(got.partition()) {
		return fmt.Errorf("%s read a wrong value: %.300q", r.name, read)
	}
	r.book.mutex.Lock()
	defer r.book.mutex.Unlock()
	rounds, round := r.book.rounds[got.producer], got.number/roundSize
	switch {
	case r.book.topics[got.producer] != r.topic || round >= len(rounds):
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

func (r *reading) has(wanted record) bool {
	seen, round := r.seen[wanted.producer], wanted.number/roundSize
	return round < len(seen) && seen[round]&(1<<(wanted.number%roundSize)) != 0
}

// readUpTo wants every record that was issued before the mark, and has been acknowledged, to have been read.
func (r *reading) readUpTo(m mark) error {
	r.book.mutex.Lock()
	defer r.book.mutex.Unlock()
	for producer, end := range m {
		rounds := r.book.rounds[producer]
		for round := r.whole[producer]; round < end && r.book.topics[producer] == r.topic; round++ {
			for i := range roundSize {
				if wanted := (record{producer, round*roundSize + i}); rounds[round] == acknowledged && !r.has(wanted) {
					return fmt.Errorf("%s has not read %v", r.name, wanted)
				}
			}
			// This round is looked at again, since it may be one that is yet to be acknowledged.
			r.whole[producer] = round
		}
	}
	return nil
}
