//go:build e2e

package matrix

import (
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headgate/headgate/internal/testbed"
)

// A check is a column of the matrix.
type check struct {
	id, heading string
	// run returns the cell of a client that passes.
	run   func(*scenario) (cell string, err error)
	quota testbed.Object
	// configure, unless nil, adds to the gateway's configuration.
	configure func(*scenario, *testbed.Config)
}

const yes = "yes"

var (
	plain    = check{id: "plain", heading: "PLAIN", run: authenticatesWith(testbed.Plain)}
	scram    = check{id: "scram", heading: "SCRAM, both", run: authenticatesWith(testbed.ScramSHA256, testbed.ScramSHA512)}
	codecs   = check{id: "codecs", heading: "Codecs that reach the broker", run: compresses}
	group    = check{id: "group", heading: "Consumes in a group, and resumes", run: resumes}
	throttle = check{id: "throttle", heading: "Throttled both ways", run: isThrottled, quota: testbed.Object{"bytesPerSecond": bytesPerSecond}}

	refusedWrite = check{id: "refused-write", heading: "Producing to a refused topic", run: reportsRefusedWrite}
	refusedRead  = check{id: "refused-read", heading: "Consuming a refused topic", run: reportsRefusedRead}
	badPassword  = check{id: "password", heading: "Wrong password", run: reportsBadPassword}

	produce = check{id: "produce", heading: "Authenticates and produces with gzip", run: producesGzip}
)

func authenticatesWith(mechanisms ...string) func(*scenario) (string, error) {
	return func(s *scenario) (string, error) {
		var sent []string
		for _, mechanism := range mechanisms {
			values := newValues(1)
			if err := s.programAs(testbed.As(mechanism, s.username)).produce(s.t, s.topic, "", values); err != nil {
				return "", fmt.Errorf("with %s: %w", mechanism, err)
			}
			sent = append(sent, values...)
		}
		return yes, wantSame(valuesOf(s.stored(len(sent))), sent)
	}
}

func compresses(s *scenario) (string, error) {
	return strings.Join(s.codecs, ", "), wantCodecs(s, s.codecs...)
}

func producesGzip(s *scenario) (string, error) { return yes, wantCodecs(s, "gzip") }

var codecNames = [...]string{"none", "gzip", "snappy", "lz4", "zstd"}

func wantCodecs(s *scenario, codecs ...string) error {
	var sent, arrived []string
	for _, codec := range codecs {
		values := newValues(10)
		if err := s.program().produce(s.t, s.topic, codec, values); err != nil {
			return fmt.Errorf("with %s: %w", codec, err)
		}
		for _, value := range values {
			sent = append(sent, codec+" "+value)
		}
	}
	for _, record := range s.stored(len(sent)) {
		arrived = append(arrived, codecNames[record.Attrs.CompressionType()]+" "+string(record.Value))
	}
	return wantSame(arrived, sent)
}

// resumes runs the program twice. A second run that started from the beginning would print the first's records.
func resumes(s *scenario) (string, error) {
	const each = 4 * partitions
	for run := 1; run <= 2; run++ {
		values := newValues(each)
		s.store(values)
		read, err := s.program().consume(s.t, s.topic, each)
		if err := errors.Join(err, wantSame(read.lines, values)); err != nil {
			return "", fmt.Errorf("run %d: %w", run, err)
		}
		if committed := s.committed(); committed != run*each {
			return "", fmt.Errorf("after run %d, %d records are committed, want %d", run, committed, run*each)
		}
	}
	return yes, nil
}

const (
	bytesPerSecond = 500_000
	// throttledRecords come to six seconds' worth. Of that, a last batch of up to 1 MB is charged only afterwards,
	// and a quarter of a second of unused rate is kept.
	throttledRecords = 6 * bytesPerSecond / valueBytes
	minTime          = 2500 * time.Millisecond
)

func isThrottled(s *scenario) (string, error) {
	values := make([]string, throttledRecords)
	for i := range values {
		values[i] = incompressible()
	}
	if err := s.program().produce(s.t, s.topic, "", values); err != nil {
		return "", err
	}
	stored := s.stored(len(values))
	byTime := func(a, b *kgo.Record) int { return a.Timestamp.Compare(b.Timestamp) }
	writing := slices.MaxFunc(stored, byTime).Timestamp.Sub(slices.MinFunc(stored, byTime).Timestamp)

	read, err := s.program().consume(s.t, s.topic, len(values))
	if err != nil {
		return "", err
	}
	s.t.Logf("writing took %v and reading %v", writing, read.span)
	if min(writing, read.span) < minTime {
		return "", fmt.Errorf("writing took %v and reading %v, want at least %v each", writing, read.span, minTime)
	}
	return yes, errors.Join(wantSame(valuesOf(stored), values), wantSame(read.lines, values))
}

func reportsRefusedWrite(s *scenario) (string, error) {
	return wantReport(s.program().produce(s.t, forbidden, "", newValues(1)), s.refusal)
}

func reportsRefusedRead(s *scenario) (string, error) {
	_, err := s.program().consume(s.t, forbidden, 1)
	return wantReport(err, s.refusal)
}

func reportsBadPassword(s *scenario) (string, error) {
	wrong := testbed.Credential{Mechanism: testbed.Plain, Username: s.username, Password: "not-the-password"}
	return wantReport(s.programAs(wrong).produce(s.t, s.topic, "", newValues(1)), s.badPassword)
}

func wantReport(got error, words string) (string, error) {
	switch {
	case got == nil:
		return "", errors.New("the program succeeded")
	case !strings.Contains(got.Error(), words):
		return "", got
	default:
		return "`" + words + "`", nil
	}
}

const valueBytes = 1000

// newValues returns distinct values that compress well, since some clients send a batch as it is if compressing gains nothing.
func newValues(count int) (values []string) {
	for range count {
		values = append(values, rand.Text()+strings.Repeat("x", valueBytes))
	}
	return values
}

// incompressible defeats snappy, which franz-go uses by default.
func incompressible() string {
	var value strings.Builder
	for value.Len() < valueBytes {
		value.WriteString(rand.Text())
	}
	return value.String()[:valueBytes]
}

func valuesOf(records []*kgo.Record) (values []string) {
	for _, record := range records {
		values = append(values, string(record.Value))
	}
	return values
}

// wantSame ignores order, but not repeats.
func wantSame(got, want []string) error {
	got = slices.Sorted(slices.Values(got))
	want = slices.Sorted(slices.Values(want))
	if len(got) != len(want) {
		return fmt.Errorf("got %d records, want %d", len(got), len(want))
	}
	for i := range got {
		if got[i] != want[i] {
			return fmt.Errorf("got the record %.40q, want %.40q", got[i], want[i])
		}
	}
	return nil
}
