package spool

import (
	"os"

	"golang.org/x/sys/unix"
)

// dropCache writes the file's pages out, since only clean ones can be dropped. If it fails, they are merely reclaimed later.
func dropCache(file *os.File) {
	raw, err := file.SyscallConn()
	if err != nil {
		return
	}
	_ = raw.Control(func(fd uintptr) {
		_ = unix.SyncFileRange(int(fd), 0, 0, unix.SYNC_FILE_RANGE_WRITE_AND_WAIT)
		_ = unix.Fadvise(int(fd), 0, 0, unix.FADV_DONTNEED)
	})
}
