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

	// rest lets the kernel merge the events of a busy neighbour, such as an audit log in the same folder.
	rest = 2 * time.Millisecond
)

// entry is a name in a watched folder or, with no name, a watched file.
type entry struct {
	watch int32
	name  string
}

// notifier reads inotify itself, because fsnotify does not tell when a writer closes a file.
type notifier struct {
	changed chan struct{}
	failure error
	file    *os.File // nil without inotify
	fd      int
	reader  sync.WaitGroup

	mu       sync.Mutex
	round    int
	wanted   map[entry]int // the last round that wanted it
	written  map[entry]bool
	arrivals map[entry]arrival // of the wanted names, since each was last read
	moving   uint32            // the cookie of a file that was renamed while it was being written
	buffer   [16 << 10]byte
}

func newNotifier() *notifier {
	n := &notifier{changed: make(chan struct{}, 1), wanted: map[entry]int{}, written: map[entry]bool{}, arrivals: map[entry]arrival{}}
	var err error
	n.fd, err = unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		n.failure = fmt.Errorf("cannot start inotify: %w", err)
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
		time.Sleep(rest)
	}
}

func (n *notifier) close() {
	if n.file != nil {
		n.file.Close()
		n.reader.Wait()
	}
}

// begin forgets the changes so far, since the round that starts will read what they left.
func (n *notifier) begin() {
	n.drain()
	select {
	case <-n.changed:
	default:
	}
	n.round++
}

// want announces changes to a name in a folder from now on.
func (n *notifier) want(folder, name string, events uint32) entry {
	if n.file == nil {
		return entry{name: name}
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	watch, err := unix.InotifyAddWatch(n.fd, folder, events|unix.IN_MASK_ADD|unix.IN_EXCL_UNLINK)
	if err != nil {
		// A folder that is missing is announced by the one above it, when it comes.
		if events&contentEvents != 0 && !errors.Is(err, unix.ENOENT) && !errors.Is(err, unix.ENOTDIR) {
			n.failure = fmt.Errorf("inotify cannot watch %s: %w", folder, err)
		}
		return entry{name: name}
	}
	e := entry{int32(watch), name}
	n.wanted[e] = n.round
	return e
}

func (n *notifier) prune() {
	n.mu.Lock()
	defer n.mu.Unlock()
	needed := map[int32]bool{}
	for e, round := range n.wanted {
		needed[e.watch] = needed[e.watch] || round == n.round
	}
	maps.DeleteFunc(n.wanted, func(_ entry, round int) bool { return round != n.round })
	maps.DeleteFunc(n.written, func(e entry, _ bool) bool { return !needed[e.watch] })
	maps.DeleteFunc(n.arrivals, func(e entry, _ arrival) bool { return n.wanted[e] == 0 })
	for watch, keep := range needed {
		if !keep {
			_, _ = unix.InotifyRmWatch(n.fd, uint32(watch)) // it has gone already if its folder has
		}
	}
}

// unclosed reports whether the file was written to and has not been closed since.
func (n *notifier) unclosed(e entry) bool {
	n.drain()
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.written[e]
}

// drain takes in all the events that have happened, and reports whether there were any.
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
			n.note(event, entry{event.Wd, string(name)})
			events = events[header+int(event.Len):]
		}
	}
	return found
}

func (n *notifier) note(event unix.InotifyEvent, e entry) {
	_, announce := n.wanted[e]
	if announce {
		n.noteArrival(event.Mask, e)
	}
	switch has := func(mask uint32) bool { return event.Mask&mask != 0 }; {
	case has(unix.IN_Q_OVERFLOW):
		clear(n.written)
		clear(n.arrivals)
		announce = true
	case has(unix.IN_MODIFY):
		announce = announce && !n.written[e] // its further writes are no news
		n.written[e] = true
	case has(unix.IN_MOVED_TO) && event.Cookie == n.moving:
		n.written[e] = true
	case has(unix.IN_MOVED_FROM) && n.written[e]:
		n.moving = event.Cookie
		delete(n.written, e)
	case !has(unix.IN_ATTRIB):
		delete(n.written, e)
	}
	if announce {
		select {
		case n.changed <- struct{}{}:
		default:
		}
	}
}
