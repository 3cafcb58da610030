package follow

import (
	"errors"
	"os"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"
)

// fileVersion changes whenever a path leads to other content, or the file's permissions change. It is zero for a missing file.
type fileVersion struct {
	content struct {
		device, inode uint64
		size          int64
		modified      syscall.Timespec
	}
	changed syscall.Timespec
}

func versionOf(info os.FileInfo, err error) (s fileVersion) {
	if err != nil {
		return s
	}
	stat := info.Sys().(*syscall.Stat_t)
	s.content.device = stat.Dev
	s.content.inode = stat.Ino
	s.content.size = stat.Size
	s.content.modified = stat.Mtim
	s.changed = stat.Ctim
	return s
}

// localFileSystems deny a read lease only if there is a writer. NFS and SMB also deny one that their server has not granted.
var localFileSystems = []int64{
	unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.F2FS_SUPER_MAGIC,
	unix.TMPFS_MAGIC, unix.OVERLAYFS_SUPER_MAGIC,
}

// hasWriter asks the kernel whether any process has the file open for writing, by taking a read lease and releasing it at once.
// Only the file's owner and root may take a lease.
func hasWriter(file *os.File) (writing, known bool) {
	_, err := unix.FcntlInt(file.Fd(), unix.F_SETLEASE, unix.F_RDLCK)
	if err == nil {
		_, _ = unix.FcntlInt(file.Fd(), unix.F_SETLEASE, unix.F_UNLCK) // closing the file releases it too
		return false, true
	}
	var system unix.Statfs_t
	writing = errors.Is(err, unix.EAGAIN) && unix.Fstatfs(int(file.Fd()), &system) == nil && slices.Contains(localFileSystems, system.Type)
	return writing, writing
}

// isMountPoint reports whether a file is mounted by itself, as is common in containers. A watch on its folder does not see its
// changes.
func isMountPoint(path string) bool {
	var stat unix.Statx_t
	return unix.Statx(unix.AT_FDCWD, path, 0, 0, &stat) == nil && stat.Attributes&unix.STATX_ATTR_MOUNT_ROOT != 0
}
