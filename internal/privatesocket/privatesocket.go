// Package privatesocket creates Unix sockets that have no name in the file system. They are dialled through a file descriptor,
// so no other user can reach them, no cleaner of /tmp can remove them, and even SIGKILL leaves nothing behind. Start at
// [Listen], and dial [Path].
package privatesocket

import (
	"errors"
	"fmt"
	"net"
	"os"

	"golang.org/x/sys/unix"
)

// Path returns the path that a process dials when it has the socket's file open under that descriptor.
func Path(descriptor int) string { return fmt.Sprint("/proc/self/fd/", descriptor) }

// Listen returns a new socket and its file.
func Listen() (net.Listener, *os.File, error) {
	name, err := os.MkdirTemp("", "headgate-")
	if err != nil {
		// A container with a read-only root file system still has /dev/shm.
		var fallbackErr error
		name, fallbackErr = os.MkdirTemp("/dev/shm", "headgate-")
		if fallbackErr != nil {
			return nil, nil, err
		}
	}
	defer os.RemoveAll(name)
	folder, err := os.Open(name)
	if err != nil {
		return nil, nil, err
	}
	defer folder.Close()
	// A socket's path is limited to 107 bytes, and TMPDIR may be longer.
	path := Path(int(folder.Fd())) + "/control.sock"
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: path})
	if err != nil {
		return nil, nil, err
	}
	listener.SetUnlinkOnClose(false) // By then the path may refer to another folder.
	file, err := os.OpenFile(path, unix.O_PATH, 0)
	if err != nil {
		return nil, nil, errors.Join(err, listener.Close())
	}
	return listener, file, nil
}

// ListenAt is [Listen] with the file under a given descriptor, which must be free.
func ListenAt(descriptor int) (net.Listener, *os.File, error) {
	listener, file, err := Listen()
	if err != nil {
		return nil, nil, err
	}
	defer file.Close()
	// Unlike dup2, this never closes a file that has the number already.
	got, err := unix.FcntlInt(file.Fd(), unix.F_DUPFD_CLOEXEC, descriptor)
	if err != nil {
		return nil, nil, errors.Join(fmt.Errorf("descriptor %d is beyond the limit on open files: %w", descriptor, err), listener.Close())
	}
	if got != descriptor {
		return nil, nil, errors.Join(fmt.Errorf("descriptor %d is in use", descriptor), unix.Close(got), listener.Close())
	}
	return listener, os.NewFile(uintptr(descriptor), Path(descriptor)), nil
}
