package follow

import "golang.org/x/sys/unix"

// arrival is how the kernel last said that a name got its content.
type arrival uint8

const (
	unannounced arrival = iota
	byWrite
	byRename
)

// save is how a file came to hold what was read.
type save struct {
	stamp   stamp
	inPlace bool
}

// WrittenInPlace reports whether what this round read at a path was written there, where a writer may have stopped
// half way. It stays so until a file is renamed into place, a link leads to another, or a signal comes.
func (f *Files) WrittenInPlace(path string) bool { return f.saves[path].inPlace }

func (f *Files) noteSave(path string, name entry, opened stamp, arrived arrival) {
	f.notifier.drain()
	former := f.formerSaves[path]
	now, before := opened.content, former.stamp.content
	var inPlace bool
	switch {
	case f.notifier.writtenSinceTaken(name):
		inPlace = true
	case f.confirmed:
	case arrived != unannounced:
		inPlace = arrived == byWrite
	case now == before:
		inPlace = former.inPlace
	default:
		inPlace = now.device == before.device && now.inode == before.inode
	}
	f.saves[path] = save{opened, inPlace}
}

// keepSave remembers a file that cannot be opened now, so that a passing error does not confirm a save in place.
func (f *Files) keepSave(path string, arrived arrival) {
	kept := f.formerSaves[path]
	if arrived != unannounced {
		kept = save{f.seen[path], arrived == byWrite}
	}
	f.saves[path] = kept
}

// noteArrival runs under the mutex.
func (n *notifier) noteArrival(mask uint32, e entry) {
	switch {
	case mask&unix.IN_MODIFY != 0:
		n.arrivals[e] = byWrite
	case mask&unix.IN_MOVED_TO != 0:
		n.arrivals[e] = byRename
	}
}

// takeArrival tells each arrival once.
func (n *notifier) takeArrival(e entry) arrival {
	n.mu.Lock()
	defer n.mu.Unlock()
	arrived := n.arrivals[e]
	delete(n.arrivals, e)
	return arrived
}

func (n *notifier) writtenSinceTaken(e entry) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.arrivals[e] == byWrite
}
