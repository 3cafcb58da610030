package follow

import "golang.org/x/sys/unix"

// saveMethod is how a file last got its content, according to inotify.
type saveMethod uint8

const (
	unknownMethod saveMethod = iota
	byWrite
	byRename
)

// save describes the version of a file that was read, and how it was saved.
type save struct {
	version fileVersion
	inPlace bool
}

// WrittenInPlace reports whether the file that this round read at a path was written in place, where a writer may have stopped
// half way. That stays true until a file is renamed into place, a link points to another file, or a signal arrives.
func (f *Files) WrittenInPlace(path string) bool { return f.saves[path].inPlace }

func (f *Files) recordSave(path string, name watchKey, opened fileVersion, method saveMethod) {
	f.notifier.drain()
	previous := f.previousSaves[path]
	now, before := opened.content, previous.version.content
	var inPlace bool
	switch {
	case f.notifier.writtenSinceTaken(name):
		inPlace = true
	case f.saveConfirmed:
		inPlace = false
	case method != unknownMethod:
		inPlace = method == byWrite
	case now == before:
		inPlace = previous.inPlace
	default: // Without an event, changed content in the same inode means a write in place.
		inPlace = now.device == before.device && now.inode == before.inode
	}
	f.saves[path] = save{opened, inPlace}
}

// keepSave remembers how a file that cannot be opened now was saved, so that a transient error does not confirm a save in place.
func (f *Files) keepSave(path string, method saveMethod) {
	kept := f.previousSaves[path]
	if method != unknownMethod {
		kept = save{f.versions[path], method == byWrite}
	}
	f.saves[path] = kept
}

// recordSaveMethod needs the mutex to be held.
func (n *notifier) recordSaveMethod(mask uint32, e watchKey) {
	switch {
	case mask&unix.IN_MODIFY != 0:
		n.saveMethods[e] = byWrite
	case mask&unix.IN_MOVED_TO != 0:
		n.saveMethods[e] = byRename
	}
}

// takeSaveMethod returns the recorded method, and forgets it.
func (n *notifier) takeSaveMethod(e watchKey) saveMethod {
	n.mu.Lock()
	defer n.mu.Unlock()
	method := n.saveMethods[e]
	delete(n.saveMethods, e)
	return method
}

func (n *notifier) writtenSinceTaken(e watchKey) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.saveMethods[e] == byWrite
}
