package audit

import (
	"encoding/json"
	"errors"
	"log/slog"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"
	"unicode"

	"github.com/headgate/headgate/internal/testbed"
)

var quiet = slog.New(slog.DiscardHandler)

// disk takes so many bytes and then is full. While stalled is open, it takes nothing and says nothing.
type disk struct {
	mutex   sync.Mutex
	text    string
	space   int
	stalled chan struct{}
}

const ampleSpace = 1 << 30

func (d *disk) Write(p []byte) (int, error) {
	if d.stalled != nil {
		<-d.stalled
	}
	d.mutex.Lock()
	defer d.mutex.Unlock()
	n := min(len(p), d.space)
	d.text, d.space = d.text+string(p[:n]), d.space-n
	if n < len(p) {
		return n, syscall.ENOSPC
	}
	return n, nil
}

func (d *disk) Close() error { return nil }

func (d *disk) read() string {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	return d.text
}

func (d *disk) free() {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	d.space = ampleSpace
}

func startOn(t *testing.T, d *disk) *Log {
	l := start(d, nil, "g", quiet)
	t.Cleanup(l.Close)
	return l
}

type written struct {
	Event, Address, Detail, Since string
	Count                         int
}

func parse(t *testing.T, text string) (lines []written, counts map[string]int) {
	t.Helper()
	counts = map[string]int{}
	for raw := range strings.Lines(text) {
		var l written
		testbed.Must(t, json.Unmarshal([]byte(raw), &l))
		lines = append(lines, l)
		counts[l.Event] += l.Count
	}
	return lines, counts
}

func from(event string, host int) Entry {
	address := netip.AddrFrom4([4]byte{10, byte(host >> 16), byte(host >> 8), byte(host)})
	return Entry{Subject: Subject{Event: event}, From: netip.AddrPortFrom(address, 5000)}
}

func TestAFloodFromOneAddressBecomesOneSummary(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := &disk{space: ampleSpace}
		l := startOn(t, d)
		for round := 1; round <= 2; round++ {
			for range 5000 {
				l.Record(from("refused", 1))
			}
			time.Sleep(windowLength + time.Second)
			lines, counts := parse(t, d.read())
			if last := lines[len(lines)-1]; len(lines) != round*(maxLinesPerSource+1) || counts["refused"] != round*5000 || last.Address != "10.0.0.1" || last.Since == "" {
				t.Fatalf("round %d wrote:\n%s", round, d.read())
			}
		}
	})
}

func TestAFloodFromEverywhereIsBoundedCountedAndHidesNothingElse(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := &disk{space: ampleSpace}
		l := startOn(t, d)
		for host := range 100_000 {
			l.Record(from("refused", host))
		}
		for range 3 * maxLinesPerSource {
			l.Record(Entry{Subject: Subject{Event: "command"}, Change: &Change{}})
		}
		l.Flush()
		lines, counts := parse(t, d.read())
		if len(lines) != maxCountersPerKind+1+3*maxLinesPerSource || counts["refused"] != 100_000 || strings.Count(d.read(), `"affected"`) != 3*maxLinesPerSource {
			t.Errorf("%d lines count %v", len(lines), counts)
		}
	})
}

func TestABadDiskBlocksNoCallerAndLosesNoCount(t *testing.T) {
	for _, stalls := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			d := &disk{space: 50, stalled: make(chan struct{})}
			missingNewline := sync.OnceFunc(func() { close(d.stalled) })
			if !stalls {
				missingNewline()
			}
			l := startOn(t, d)
			for second := range 600 {
				for host := range 100 {
					l.Record(from("refused", 100*second+host))
				}
				time.Sleep(time.Second)
			}
			began := time.Now()
			l.Flush()
			if time.Since(began) > flushTimeout || stalls != (l.Failures() == 0) {
				t.Errorf("a flush took %v, after %d failures", time.Since(began), l.Failures())
			}
			d.free()
			missingNewline()
			time.Sleep(windowLength)
			if lines, counts := parse(t, d.read()); counts["refused"] != 60_000 || len(lines) > maxCountersPerKind+1 {
				t.Errorf("%d lines count %v", len(lines), counts)
			}
		})
	}
}

func TestAClientsTextStaysText(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const text = "\"}\n{\"event\":\"forged\"}\r\x1b[2J\x7f\u009b\u202e\u2028\U000e0041é"
		d := &disk{space: ampleSpace}
		l := startOn(t, d)
		for _, detail := range []string{text, "\xff" + strings.Repeat("é", 1<<15)} {
			l.Record(Entry{Detail: errors.New(detail)})
		}
		l.Flush()
		lines, _ := parse(t, d.read())
		raw := strings.ContainsFunc(d.read(), func(r rune) bool { return r != '\n' && !unicode.IsPrint(r) })
		if len(lines) != 2 || lines[0].Detail != text || len(lines[1].Detail) > maxDetail+len("...") || raw {
			t.Errorf("wrote %q", d.read())
		}
	})
}

func read(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	testbed.Must(t, err)
	return string(text)
}

func TestRotationIsFollowedAndCarriesOverAnUnfinishedLine(t *testing.T) {
	for name, rotate := range map[string]func(string) error{
		"rename": func(path string) error { return os.Rename(path, path+".1") },
		"create": func(path string) error {
			return errors.Join(os.Rename(path, path+".1"), os.WriteFile(path, nil, 0o600))
		},
		"delete":   os.Remove,
		"truncate": func(path string) error { return os.Truncate(path, 0) },
	} {
		path := filepath.Join(t.TempDir(), "audit")
		f, err := openFile(path)
		testbed.Must(t, err)
		_, err = f.Write([]byte("one\ntw"))
		testbed.Must(t, errors.Join(err, rotate(path)))
		_, err = f.Write([]byte("o\nthree\n"))
		testbed.Must(t, errors.Join(err, f.Close()))
		if got := read(t, path); got != "two\nthree\n" {
			t.Errorf("after a %s the file has %q", name, got)
		}
	}
}

func TestWritingToAFileThatIsGoneForGoodFails(t *testing.T) {
	folder := t.TempDir()
	f, err := openFile(filepath.Join(folder, "audit"))
	testbed.Must(t, errors.Join(err, os.RemoveAll(folder)))
	defer f.Close()
	if n, err := f.Write([]byte("lost\n")); n != 0 || err == nil {
		t.Errorf("wrote %d bytes, %v", n, err)
	}
}

func TestALineThatACrashCutShortSpoilsNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for before, kept := range map[string]string{"": "", "{}\n": "{}\n", `{"ti`: "{\"ti\n"} {
			path := filepath.Join(t.TempDir(), "audit")
			testbed.Must(t, os.WriteFile(path, []byte(before), 0o600))
			l, err := Open(path, "g", quiet)
			testbed.Must(t, err)
			l.Record(from("ended", 1))
			l.Close()
			if !strings.HasPrefix(read(t, path), kept+`{"time"`) {
				t.Errorf("%q became %q", before, read(t, path))
			}
		}
	})
}

func TestAPipeThatNobodyReadsIsRefusedAtOnce(t *testing.T) {
	path := filepath.Join(t.TempDir(), "pipe")
	testbed.Must(t, syscall.Mkfifo(path, 0o600))
	if _, err := Open(path, "g", quiet); !errors.Is(err, syscall.ENXIO) {
		t.Errorf("got %v", err)
	}
}

func TestTheManualsLineIsWhatWouldBeWritten(t *testing.T) {
	l := line{
		Time: timestamp(time.Date(2026, 3, 2, 9, 15, 4, 120e6, time.UTC)), Gateway: "dmz-1/external",
		Subject: Subject{Event: "sign_in_failed", Reason: "wrong_password", Listener: "external/public", Subscription: "acme", Username: "acme"},
		Address: netip.MustParseAddr("198.51.100.7"), Port: 50312, Detail: "wrong password", Count: 1,
	}
	if text, err := l.appendTo(nil); err != nil || !strings.Contains(read(t, "../../docs/reference/audit-log.md"), string(text)) {
		t.Errorf("the manual lacks %s%v", text, err)
	}
}
