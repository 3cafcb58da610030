//go:build e2e

package soak

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/headgate/headgate/internal/testbed"
)

func TestAReaderDetectsEveryKindOfLostOrWrongRecord(t *testing.T) {
	h := newHistory()
	round := h.nextRound("writer", orders, unanswered)
	h.acknowledge("writer")
	withdrawn := h.nextRound("writer", orders, aborted)[0]
	elsewhere := h.nextRound("other", events, unanswered)[0]
	read := func(r record, f form) string { return fmt.Sprintf("%d:%s", r.partition(), f(r)) }
	var right []string
	for _, r := range round {
		right = append(right, read(r, asRedactedJSON))
	}
	judge := func(all []string) error {
		r := h.newReaderState("the reader", orders, asRedactedJSON)
		r.strict = true
		for _, one := range all {
			if err := r.verify(one); err != nil {
				return err
			}
		}
		return r.readUpTo(h.checkpoint())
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

func TestOnlyAnAcknowledgedRoundThatBeganAfterTheCheckpointIsProgress(t *testing.T) {
	h := newHistory()
	h.nextRound("writer", events, unanswered)
	before := h.checkpoint()
	h.acknowledge("writer")
	h.nextRound("writer", events, unanswered)
	if h.wroteSince(before, "writer") == nil {
		t.Error("a stalled producer passes")
	}
	h.acknowledge("writer")
	testbed.Must(t, h.wroteSince(before, "writer"))
}

func TestTheScannerFindsASecretThatIsSplitAcrossWrites(t *testing.T) {
	const text = "a long way in front of private.orders"
	for cut := range len(text) {
		s := newSecretScanner(map[string]string{"a name": "private.orders"})
		stream := s.newStream()
		fmt.Fprint(stream, text[:cut])
		if cut > 0 {
			testbed.Must(t, s.leaks())
		}
		fmt.Fprint(stream, text[cut:])
		if s.leaks() == nil {
			t.Errorf("missed when cut at %d", cut)
		}
	}
}

func TestEachResourceFailsJustPastItsAllowance(t *testing.T) {
	testbed.Must(t, allowance.backAt(resourceUsage{}))
	for _, end := range []resourceUsage{
		{liveHeap: allowance.liveHeap + 1},
		{resident: allowance.resident + 1},
		{goroutines: allowance.goroutines + 1},
		{descriptors: allowance.descriptors + 1},
	} {
		if end.backAt(resourceUsage{}) == nil {
			t.Errorf("%v passes", end)
		}
	}
}

func TestOnlyTheSeriesOfARemovedSubscriptionIsALeak(t *testing.T) {
	m := testbed.Metrics{`headgate_sign_ins_total{subscription="` + temporaryName(12) + `"}`: 1}
	testbed.Must(t, outlived(m, object{temporaryName(12): object{}}))
	if outlived(m, object{temporaryName(1): object{}}) == nil {
		t.Error("it passes")
	}
}

func TestARecoveredPanicCountsAsACrash(t *testing.T) {
	for _, line := range []string{`level=ERROR msg="the filter panicked"`, `level=ERROR msg="a job panicked"`, "fatal error: concurrent map writes"} {
		if got := crashLine.FindString("before\n" + line + "\nafter\n"); got != line {
			t.Errorf("found %q, want %q", got, line)
		}
	}
}
