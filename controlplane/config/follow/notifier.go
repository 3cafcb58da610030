package follow

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

const (
	nameEvents    = unix.IN_CREATE | unix.IN_DELETE | unix.IN_MOVED_FROM | unix.IN_MOVED_TO
	contentEvents = unix.IN_MODIFY | unix.IN_CLOSE_WRITE | unix.IN_ATTRIB

	// readPause lets the kernel merge the events of a busy file in the same folder, such as an audit log.
	readPause = 2 * time.Millisecond
)

// watchKey identifies a name in a watched folder. With no name, it identifies a watched file.
type watchKey struct {
	descriptor int32
	name       string
}

// notifier reads inotify events. See the package comment for why it does not use a library.
type notifier struct {
	changed chan struct{}
	err     error
	file    *os.File // nil without inotify
	fd      int
	reader  sync.WaitGroup

	mu             sync.Mutex
	round          int
	watched        map[watchKey]int // the last round that watched each name
	openForWriting map[watchKey]bool
	saveMethods    map[watchKey]saveMethod // of the watched names, since each was last read
	renameCookie   uint32                  // the cookie of a file that was renamed while it was being written
	buffer         [16 << 10]byte
}

func newNotifier() *notifier {
	n := &notifier{changed: make(chan struct{}, 1), watched: map[watchKey]int{}, openForWriting: map[watchKey]bool{}, saveMethods: map[watchKey]saveMethod{}}
	var err error
	n.fd, err = unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		n.err = fmt.Errorf("cannot start inotify: %w", err)
		return n
	}
	n.file = os.NewFile(uintptr(n.fd), "inotify")
	n.reader.Go(n.listen)
	return n
}

func (n *notifier) listen() {
	raw, err := n.file.SyscallConn()
	for err == nil {
		err = raw.Read(func(uintptr) bool { return n.drain() })
		time.Sleep(readPause)
	}
}

func (n *notifier) close() {
	if n.file != nil {
		n.file.Close()
		n.reader.Wait()
	}
}

// beginRound forgets the changes so far, since the new round will read their result.
func (n *notifier) beginRound() {
	n.drain()
	select {
	case <-n.changed:
	default:
	}
	n.round++
}

// watch reports changes to a name in a folder from now on.
func (n *notifier) watch(folder, name string, events uint32) watchKey {
	if n.file == nil {
		return watchKey{name: name}
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	watch, err := unix.InotifyAddWatch(n.fd, folder, events|unix.IN_MASK_ADD|unix.IN_EXCL_UNLINK)
	if err != nil {
		// The creation of a missing folder is reported by the watch on its parent.
		if events&contentEvents != 0 && !errors.Is(err, unix.ENOENT) && !errors.Is(err, unix.ENOTDIR) {
			n.err = fmt.Errorf("inotify cannot watch %s: %w", folder, err)
		}
		return watchKey{name: name}
	}
	e := watchKey{int32(watch), name}
	n.watched[e] = n.round
	return e
}

func (n *notifier) prune() {
	n.mu.Lock()
	defer n.mu.Unlock()
	needed := map[int32]bool{}
	for e, round := range n.watched {
		needed[e.descriptor] = needed[e.descriptor] || round == n.round
	}
	maps.DeleteFunc(n.watched, func(_ watchKey, round int) bool { return round != n.round })
	maps.DeleteFunc(n.openForWriting, func(e watchKey, _ bool) bool { return !needed[e.descriptor] })
	maps.DeleteFunc(n.saveMethods, func(e watchKey, _ saveMethod) bool { return n.watched[e] == 0 })
	for watch, keep := range needed {
		if !keep {
			_, _ = unix.InotifyRmWatch(n.fd, uint32(watch)) // It fails if the folder has been deleted, which removes the watch too.
		}
	}
}

// isOpenForWriting reports whether the file was written to and has not been closed since.
func (n *notifier) isOpenForWriting(e watchKey) bool {
	n.drain()
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.openForWriting[e]
}

// drain processes all events that have happened so far, and reports whether there were any.
func (n *notifier) drain() (found bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for n.file != nil {
		size, err := unix.Read(n.fd, n.buffer[:])
		if err != nil {
			break
		}
		for events := n.buffer[:size]; len(events) > 0; found = true {
			var event unix.InotifyEvent
			header, _ := binary.Decode(events, binary.NativeEndian, &event) // the kernel gives whole events
			name := bytes.TrimRight(events[header:][:event.Len], "\x00")
			n.handleEvent(event, watchKey{event.Wd, string(name)})
			events = events[header+int(event.Len):]
		}
	}
	return found
}

func (n *notifier) handleEvent(event unix.InotifyEvent, e watchKey) {
	_, notify := n.watched[e]
	if notify {
		n.recordSaveMethod(event.Mask, e)
	}
	switch has := func(mask uint32) bool { return event.Mask&mask != 0 }; {
	case has(unix.IN_Q_OVERFLOW):
		clear(n.openForWriting)
		clear(n.saveMethods)
		notify = true
	case has(unix.IN_MODIFY):
		notify = notify && !n.openForWriting[e] // only the first write of a save wakes the reader
		n.openForWriting[e] = true
	case has(unix.IN_MOVED_TO) && event.Cookie == n.renameCookie:
		n.openForWriting[e] = true
	case has(unix.IN_MOVED_FROM) && n.openForWriting[e]:
		n.renameCookie = event.Cookie
		delete(n.openForWriting, e)
	case !has(unix.IN_ATTRIB):
		delete(n.openForWriting, e)
	}
	if notify {
		select {
		case n.changed <- struct{}{}:
		default:
		}
	}
}
