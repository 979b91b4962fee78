package store

import (
	"fmt"
	"syscall"
)

// maxSpace keeps sums from overflowing. Elastic file systems report 8 EiB.
const maxSpace = 1 << 56

// Space is the room on a file system, in bytes. It is zero where there is no known end, as in a bucket.
type Space struct {
	Size, Free int64
}

func spaceAt(dir string) (Space, error) {
	var stat syscall.Statfs_t
	if err := syscall.Statfs(dir, &stat); err != nil {
		return Space{}, fmt.Errorf("measuring the free space in %s: %w", dir, err)
	}
	bytes := func(blocks uint64) int64 { return int64(min(float64(blocks)*float64(stat.Bsize), maxSpace)) }
	return Space{Size: bytes(stat.Blocks), Free: bytes(stat.Bavail)}, nil
}
