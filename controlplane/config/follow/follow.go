// Package follow reads files only when they are complete, and reports when any of them has changed. It also reports whether a file
// was renamed into place or written in place, where a writer may have stopped half way.
//
// It reads inotify directly, because it needs two things that fsnotify (as of v1.10.1) does not offer:
//
//   - The event for a writer closing a file. It is the only sign that a save is finished when the file belongs to another user, so
//     that no lease can be taken on it. fsnotify has the event, but neither it nor the option that asks for it is exported.
//   - A way to process all events that have happened so far. After reading a file, this package must know of every write that came
//     before the end of the read. fsnotify delivers events from a goroutine of its own, so a write could be reported just after a
//     truncated file had been accepted as complete.
//
// k8s.io/utils/inotify has the close event but the same asynchronous delivery, and its README tells users to move to fsnotify.
// Using a library only to wake up would add a second set of watches, and remove none of this code.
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
	// A save is often several steps. It counts as finished after debounceTime without an event, or after maxDebounceTime at most.
	debounceTime    = 10 * time.Millisecond
	maxDebounceTime = 50 * time.Millisecond
	// pollInterval is for the changes that inotify does not report, as on a network file system.
	pollInterval = time.Second
	// writerCheckInterval is how often a file that had a writer is checked again.
	writerCheckInterval = 20 * time.Millisecond
)

// ErrBeingWritten means that the file may be incomplete.
var ErrBeingWritten = errors.New("is still open for writing, and is read once its writer closes it")

// Files watches the files that were read through it. It is not safe for concurrent use.
//
// A round is one pass of reading: call BeginRound, Read each file, call Prune, and then Wait for a change.
type Files struct {
	notifier  *notifier
	hasWriter func(*os.File) (writing, known bool)
	poll      *time.Ticker

	versions   map[string]fileVersion // by path, as read in this round
	unfinished map[string]watchKey    // the files of this round that had a writer
	folders    map[string]string      // the folders that are watched in this round, with their symbolic links resolved

	// saves and previousSaves are by path, for this round and the one before.
	saves, previousSaves map[string]save
	// signalReceived is true if a signal has triggered the next round, and saveConfirmed if one triggered this round. With a
	// signal, the operator confirms that a save in place is complete.
	signalReceived, saveConfirmed bool
}

// New returns a Files that watches nothing yet.
func New() *Files {
	f := &Files{notifier: newNotifier(), hasWriter: hasWriter, poll: time.NewTicker(pollInterval)}
	f.BeginRound()
	return f
}

// Close releases the kernel's watches.
func (f *Files) Close() {
	f.poll.Stop()
	f.notifier.close()
}

// BeginRound starts a round of reading.
func (f *Files) BeginRound() {
	f.versions = map[string]fileVersion{}
	f.unfinished = map[string]watchKey{}
	f.folders = map[string]string{}
	f.previousSaves = f.saves
	f.saves = map[string]save{}
	f.saveConfirmed = f.signalReceived
	f.signalReceived = false
	f.notifier.beginRound()
}

// Prune stops watching the files that this round has not read.
func (f *Files) Prune() { f.notifier.prune() }

// WatchError returns the reason why some changes will be found only by polling, or nil.
func (f *Files) WatchError() error { return f.notifier.err }

// Unfinished reports whether this round has found a file that was being written.
func (f *Files) Unfinished() bool { return len(f.unfinished) > 0 }

// Read passes a file's content to consume, and watches the path from then on, even if the file does not exist yet. If Read fails,
// whatever consume got must be discarded.
func (f *Files) Read(path string, consume func(io.Reader) error) error {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return err
	}
	_, name := f.watchPath(absolute, contentEvents, maxLinks)
	if isMountPoint(path) {
		name = f.notifier.watch(path, "", contentEvents)
	}
	f.versions[path] = versionOf(os.Stat(path))
	method := f.notifier.takeSaveMethod(name)
	file, err := open(path)
	if err != nil {
		f.keepSave(path, method)
		return err
	}
	defer file.Close()
	opened := versionOf(file.Stat())
	defer f.recordSave(path, name, opened, method)
	if !f.isBeingWritten(file, name) {
		err := consume(file)
		if !f.isBeingWritten(file, name) && opened.content == versionOf(file.Stat()).content {
			return err
		}
	}
	f.unfinished[path] = name
	return fmt.Errorf("%s %w", path, ErrBeingWritten)
}

// open rejects a pipe or a device, which could block for ever and can be read only once.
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

func (f *Files) isBeingWritten(file *os.File, name watchKey) bool {
	if writing, known := f.hasWriter(file); known {
		return writing
	}
	return f.notifier.isOpenForWriting(name)
}

// Wait returns nil when a file of this round may have changed or a signal arrives, and otherwise the context's error.
func (f *Files) Wait(ctx context.Context, signals <-chan os.Signal) error {
	for {
		var checkWriters <-chan time.Time
		if len(f.unfinished) > 0 {
			checkWriters = time.After(writerCheckInterval)
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-signals:
			f.signalReceived = true
			return nil
		case <-f.notifier.changed:
		case <-checkWriters:
			if !f.anyFinished() {
				continue
			}
		case <-f.poll.C:
			if !f.anyChanged() {
				continue
			}
		}
		f.debounce()
		return ctx.Err()
	}
}

func (f *Files) debounce() {
	for limit := time.After(maxDebounceTime); ; {
		select {
		case <-f.notifier.changed:
		case <-time.After(debounceTime):
			return
		case <-limit:
			return
		}
	}
}

func (f *Files) anyChanged() bool {
	for path, before := range f.versions {
		if versionOf(os.Stat(path)) != before {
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
		writing := f.isBeingWritten(file, name)
		file.Close()
		if !writing {
			return true
		}
	}
	return false
}

// maxLinks is Linux's own limit on the symbolic links in one path.
const maxLinks = 40

// watchPath watches every component of a path, since replacing any of them can lead to another file. Kubernetes, for example,
// swaps a symbolic link in the middle. It returns the path with its links resolved, and the key of its last component.
func (f *Files) watchPath(path string, events uint32, links int) (string, watchKey) {
	parent := filepath.Dir(path)
	if parent == path {
		return path, watchKey{}
	}
	folder, traced := f.folders[parent]
	if !traced {
		folder, _ = f.watchPath(parent, nameEvents, links)
		f.folders[parent] = folder
	}
	name := f.notifier.watch(folder, filepath.Base(path), events|nameEvents)
	path = filepath.Join(folder, name.name)
	target, err := os.Readlink(path)
	if err != nil || links == 0 {
		return path, name
	}
	if !filepath.IsAbs(target) {
		target = filepath.Join(folder, target)
	}
	return f.watchPath(filepath.Clean(target), events, links-1)
}
