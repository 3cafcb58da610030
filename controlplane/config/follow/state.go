package follow

import (
	"errors"
	"os"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"
)

// stamp differs whenever a path leads to other content, or to the same with other permissions. It is zero for no file.
type stamp struct {
	content struct {
		device, inode uint64
		size          int64
		modified      syscall.Timespec
	}
	changed syscall.Timespec
}

func stampOf(info os.FileInfo, err error) (s stamp) {
	if err != nil {
		return s
	}
	stat := info.Sys().(*syscall.Stat_t)
	s.content.device, s.content.inode, s.content.size, s.content.modified = stat.Dev, stat.Ino, stat.Size, stat.Mtim
	s.changed = stat.Ctim
	return s
}

// localFileSystems refuse a read lease only because of a writer. NFS and SMB also do when their server has not granted one.
var localFileSystems = []int64{
	unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.F2FS_SUPER_MAGIC,
	unix.TMPFS_MAGIC, unix.OVERLAYFS_SUPER_MAGIC,
}

// hasWriter asks the kernel whether any process has the file open for writing, by taking a read lease and giving it
// straight back. Only the file's owner and root may ask.
func hasWriter(file *os.File) (writing, known bool) {
	_, err := unix.FcntlInt(file.Fd(), unix.F_SETLEASE, unix.F_RDLCK)
	if err == nil {
		_, _ = unix.FcntlInt(file.Fd(), unix.F_SETLEASE, unix.F_UNLCK) // closing the file gives it back too
		return false, true
	}
	var system unix.Statfs_t
	writing = errors.Is(err, unix.EAGAIN) && unix.Fstatfs(int(file.Fd()), &system) == nil && slices.Contains(localFileSystems, system.Type)
	return writing, writing
}

// mountedAlone reports whether a file is a mount of its own, as containers have. Its folder hears nothing of its changes.
func mountedAlone(path string) bool {
	var stat unix.Statx_t
	return unix.Statx(unix.AT_FDCWD, path, 0, 0, &stat) == nil && stat.Attributes&unix.STATX_ATTR_MOUNT_ROOT != 0
}
