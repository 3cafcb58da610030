// Package audit writes who did what, from where and why, as JSON lines. Recording an event never waits for the disk, and
// never loses count: what gets no line of its own is in a summary.
package audit

import (
	"context"
	"io"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/headgate/headgate/internal/safe"
)

const (
	// writeInterval gathers lines into few writes, and paces the retries on a disk that fails.
	writeInterval = 100 * time.Millisecond
	// flushTimeout is the longest that a disk can delay a gateway that is stopping.
	flushTimeout = time.Second
)

// Log is one gateway's audit log.
type Log struct {
	gateway  string
	log      *slog.Logger
	failures atomic.Int64
	flushes  chan chan struct{}
	closed   chan struct{}

	// Only the writer starts a new window, so a disk that stalls or fails leaves one window's lines here and no more.
	mutex  sync.Mutex
	window *window
	lines  []line

	// Only the writer uses these.
	out       io.WriteCloser
	unwritten []byte
	failing   bool
}

// Open starts a log that appends to the file at path. It tells log when the file cannot be written.
func Open(path, gateway string, log *slog.Logger) (*Log, error) {
	out, err := openFile(path)
	if err != nil {
		return nil, err
	}
	return start(out, out.missingNewline(), gateway, log), nil
}

func start(out io.WriteCloser, first []byte, gateway string, log *slog.Logger) *Log {
	l := &Log{
		gateway: gateway, log: log, out: out, unwritten: first, window: newWindow(time.Now()),
		flushes: make(chan chan struct{}), closed: make(chan struct{}),
	}
	safe.Go(func() {
		defer l.out.Close()
		safe.Loop(context.Background(), l.run)
	})
	return l
}

// Record may be called from any goroutine.
func (l *Log) Record(e Entry) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if now := time.Now(); l.window.admit(&e, now) {
		l.lines = append(l.lines, line{
			Time: timestamp(now), Subject: e.Subject, Address: e.From.Addr().Unmap(), Port: e.From.Port(),
			ClientID: e.ClientID, Library: e.Library, Detail: truncate(e.Detail), Change: e.Change, Count: 1,
		})
	}
}

// Failures counts the writes that have failed.
func (l *Log) Failures() int64 { return l.failures.Load() }

// Flush writes all that has been recorded, summaries too, unless the disk takes too long.
func (l *Log) Flush() {
	done, timeout := make(chan struct{}), time.After(flushTimeout)
	select {
	case l.flushes <- done:
	case <-timeout:
		return
	}
	select {
	case <-done:
	case <-timeout:
	}
}

// Close flushes the log and ends it.
func (l *Log) Close() {
	l.Flush()
	close(l.closed)
}

func (l *Log) run() {
	ticker := time.NewTicker(writeInterval)
	defer ticker.Stop()
	for {
		select {
		case <-l.closed:
			return
		case <-ticker.C:
			l.advance(windowLength)
		case done := <-l.flushes:
			l.advance(0)
			close(done)
		}
	}
}

// advance writes the pending lines, and the window's summaries if the window has reached that age.
func (l *Log) advance(age time.Duration) {
	if !l.write() {
		return
	}
	lines, ended := l.take(age)
	if ended != nil {
		lines = append(lines, ended.summaries()...)
	}
	for i := range lines {
		lines[i].Gateway = l.gateway
		var err error
		l.unwritten, err = lines[i].appendTo(l.unwritten)
		if err != nil {
			l.log.Error("cannot encode a line of the audit log", "event", lines[i].Event, "error", err)
		}
	}
	l.write()
}

func (l *Log) take(age time.Duration) (lines []line, ended *window) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	lines, l.lines = l.lines, nil
	if now := time.Now(); now.Sub(l.window.began) >= age {
		ended, l.window = l.window, newWindow(now)
	}
	return lines, ended
}

// write reports whether nothing is left unwritten.
func (l *Log) write() bool {
	if len(l.unwritten) == 0 {
		return true
	}
	n, err := l.out.Write(l.unwritten)
	if err != nil {
		l.unwritten = l.unwritten[n:]
		l.failures.Add(1)
		if !l.failing {
			l.log.Error("cannot write the audit log; events are counted until it can be written", "error", err)
		}
		l.failing = true
		return false
	}
	if l.failing {
		l.log.Info("the audit log is being written again")
	}
	l.unwritten, l.failing = nil, false
	return true
}
