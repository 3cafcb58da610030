//go:build e2e

package soak

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/headgate/headgate/internal/testbed"
)

func TestAReadingFailsOnEachWrongThatCanBefallARecord(t *testing.T) {
	b := newBook()
	round := b.issue("writer", orders, unanswered)
	b.acknowledge("writer")
	withdrawn, elsewhere := b.issue("writer", orders, aborted)[0], b.issue("other", events, unanswered)[0]
	read := func(r record, f form) string { return fmt.Sprintf("%d:%s", r.partition(), f(r)) }
	var right []string
	for _, r := range round {
		right = append(right, read(r, asRedactedJSON))
	}
	judge := func(all []string) error {
		r := b.newReading("the reader", orders, asRedactedJSON)
		r.strict = true
		for _, one := range all {
			if err := r.take(one); err != nil {
				return err
			}
		}
		return r.readUpTo(b.mark())
	}
	testbed.Must(t, judge(right))

	for name, c := range map[string]struct {
		inPlaceOfFirst []string
		want           string
	}{
		"lost":                 {nil, "has not read <writer#0>"},
		"duplicated":           {[]string{right[0], right[0]}, "twice"},
		"withheld":             {[]string{"0:"}, "wrong value"},
		"unredacted":           {[]string{read(round[0], asJSON)}, "wrong value"},
		"not decoded":          {[]string{read(round[0], asAvro)}, "wrong value"},
		"in another partition": {[]string{"1" + right[0][1:]}, "wrong value"},
		"aborted":              {[]string{right[0], read(withdrawn, asRedactedJSON)}, "was aborted"},
		"of another topic":     {[]string{right[0], read(elsewhere, asRedactedJSON)}, "nobody wrote"},
		"made up":              {[]string{right[0], read(record{"writer", 99}, asRedactedJSON)}, "nobody wrote"},
	} {
		if err := judge(slices.Concat(c.inPlaceOfFirst, right[1:])); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("a record that is %s: got %v, want %q", name, err, c.want)
		}
	}
}

func TestOnlyAnAcknowledgedRoundThatBeganAfterTheMarkIsProgress(t *testing.T) {
	b := newBook()
	b.issue("writer", events, unanswered)
	before := b.mark()
	b.acknowledge("writer")
	b.issue("writer", events, unanswered)
	if b.wroteSince(before, "writer") == nil {
		t.Error("a stalled producer passes")
	}
	b.acknowledge("writer")
	testbed.Must(t, b.wroteSince(before, "writer"))
}

func TestTheSieveCatchesASecretWhereverAWriteCutsIt(t *testing.T) {
	const text = "a long way in front of private.orders"
	for cut := range len(text) {
		s := newSieve(map[string]string{"a name": "private.orders"})
		stream := s.newStream()
		fmt.Fprint(stream, text[:cut])
		if cut > 0 {
			testbed.Must(t, s.caught())
		}
		fmt.Fprint(stream, text[cut:])
		if s.caught() == nil {
			t.Errorf("missed when cut at %d", cut)
		}
	}
}

func TestEachFigureOfALevelFailsJustPastItsAllowance(t *testing.T) {
	testbed.Must(t, allowance.backAt(level{}))
	for _, end := range []level{
		{liveHeap: allowance.liveHeap + 1},
		{resident: allowance.resident + 1},
		{goroutines: allowance.goroutines + 1},
		{descriptors: allowance.descriptors + 1},
	} {
		if end.backAt(level{}) == nil {
			t.Errorf("%v passes", end)
		}
	}
}

func TestOnlyTheSeriesOfAVisitorThatHasLeftIsALeak(t *testing.T) {
	m := testbed.Metrics{`headgate_sign_ins_total{subscription="` + visitor(12) + `"}`: 1}
	testbed.Must(t, outlived(m, object{visitor(12): object{}}))
	if outlived(m, object{visitor(1): object{}}) == nil {
		t.Error("it passes")
	}
}

func TestAContainedPanicCountsAsDistress(t *testing.T) {
	for _, line := range []string{`level=ERROR msg="the filter panicked"`, `level=ERROR msg="a job panicked"`, "fatal error: concurrent map writes"} {
		if got := distress.FindString("before\n" + line + "\nafter\n"); got != line {
			t.Errorf("found %q, want %q", got, line)
		}
	}
}
