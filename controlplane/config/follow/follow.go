// Package follow reads files whole, never while they are being written, and says when any of them has changed.
package follow

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

const (
	// A save is often several steps. It counts as over after quiet with no event, or after longestSave at any rate.
	quiet       = 10 * time.Millisecond
	longestSave = 50 * time.Millisecond
	// pollEvery finds the changes that the kernel does not announce, as on a network file system.
	pollEvery = time.Second
	// writerEvery is how often a file that had a writer is asked again.
	writerEvery = 20 * time.Millisecond
)

// ErrBeingWritten means that what a file holds now may be only a part.
var ErrBeingWritten = errors.New("is still open for writing, and is read once its writer closes it")

// Files follows the files that were read through it. It is for one goroutine.
type Files struct {
	notifier *notifier
	probe    func(*os.File) (writing, known bool)
	poll     *time.Ticker

	seen       map[string]stamp // by path, as of this round's reading
	unfinished map[string]entry // those of them that had a writer
	folders    map[string]string

	// saves and formerSaves are by path, for this round and the one before.
	saves, formerSaves map[string]save
	// signalled says that a signal has asked for the next round, and confirmed that one asked for this.
	signalled, confirmed bool
}

// New follows no file yet.
func New() *Files {
	f := &Files{notifier: newNotifier(), probe: hasWriter, poll: time.NewTicker(pollEvery)}
	f.Begin()
	return f
}

// Close releases the kernel's watches.
func (f *Files) Close() {
	f.poll.Stop()
	f.notifier.close()
}

// Begin starts a round of reading.
func (f *Files) Begin() {
	f.seen, f.unfinished, f.folders = map[string]stamp{}, map[string]entry{}, map[string]string{}
	f.saves, f.formerSaves = map[string]save{}, f.saves
	f.confirmed, f.signalled = f.signalled, false
	f.notifier.begin()
}

// Prune stops following the files that this round has not read.
func (f *Files) Prune() { f.notifier.prune() }

// Unannounced says why some changes will be found only by polling, or is nil.
func (f *Files) Unannounced() error { return f.notifier.failure }

// Unfinished reports whether this round has met a file that was being written.
func (f *Files) Unfinished() bool { return len(f.unfinished) > 0 }

// Read passes a file's content to consume, and follows the path from then on, even if there is no such file yet.
// What consume got is worthless if Read fails.
func (f *Files) Read(path string, consume func(io.Reader) error) error {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return err
	}
	_, name := f.trace(absolute, contentEvents, maxLinks)
	if mountedAlone(path) {
		name = f.notifier.want(path, "", contentEvents)
	}
	f.seen[path] = stampOf(os.Stat(path))
	arrived := f.notifier.takeArrival(name)
	file, err := open(path)
	if err != nil {
		f.keepSave(path, arrived)
		return err
	}
	defer file.Close()
	opened := stampOf(file.Stat())
	defer f.noteSave(path, name, opened, arrived)
	if !f.writing(file, name) {
		err := consume(file)
		if !f.writing(file, name) && opened.content == stampOf(file.Stat()).content {
			return err
		}
	}
	f.unfinished[path] = name
	return fmt.Errorf("%s %w", path, ErrBeingWritten)
}

// open refuses a pipe or a device, on which reading could wait for ever and which gives its content only once.
func open(path string) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		file.Close()
		return nil, fmt.Errorf("%s is not a regular file, so it cannot be read again when it changes", path)
	}
	return file, nil
}

func (f *Files) writing(file *os.File, name entry) bool {
	if writing, known := f.probe(file); known {
		return writing
	}
	return f.notifier.unclosed(name)
}

// Await returns when a file of this round may have changed, when a signal comes, or with the context's error.
func (f *Files) Await(ctx context.Context, signals <-chan os.Signal) error {
	for {
		var askWriters <-chan time.Time
		if len(f.unfinished) > 0 {
			askWriters = time.After(writerEvery)
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-signals:
			f.signalled = true
			return nil
		case <-f.notifier.changed:
		case <-askWriters:
			if !f.anyFinished() {
				continue
			}
		case <-f.poll.C:
			if !f.anyChanged() {
				continue
			}
		}
		f.settle()
		return ctx.Err()
	}
}

func (f *Files) settle() {
	for limit := time.After(longestSave); ; {
		select {
		case <-f.notifier.changed:
		case <-time.After(quiet):
			return
		case <-limit:
			return
		}
	}
}

func (f *Files) anyChanged() bool {
	for path, before := range f.seen {
		if stampOf(os.Stat(path)) != before {
			return true
		}
	}
	return false
}

func (f *Files) anyFinished() bool {
	for path, name := range f.unfinished {
		file, err := open(path)
		if err != nil {
			return true
		}
		writing := f.writing(file, name)
		file.Close()
		if !writing {
			return true
		}
	}
	return false
}

// maxLinks is Linux's own limit on the symbolic links in one path.
const maxLinks = 40

// trace follows every name on the way to a path, since replacing any of them can lead to another file. Kubernetes, for
// one, swaps a link in the middle. It returns the path without links, and its last name.
func (f *Files) trace(path string, events uint32, links int) (string, entry) {
	parent := filepath.Dir(path)
	if parent == path {
		return path, entry{}
	}
	folder, traced := f.folders[parent]
	if !traced {
		folder, _ = f.trace(parent, nameEvents, links)
		f.folders[parent] = folder
	}
	name := f.notifier.want(folder, filepath.Base(path), events|nameEvents)
	path = filepath.Join(folder, name.name)
	target, err := os.Readlink(path)
	if err != nil || links == 0 {
		return path, name
	}
	if !filepath.IsAbs(target) {
		target = filepath.Join(folder, target)
	}
	return f.trace(filepath.Clean(target), events, links-1)
}
