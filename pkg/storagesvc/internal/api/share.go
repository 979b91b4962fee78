package api

import (
	"math"
	"net/http"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/fission-mt/fission-mt/pkg/storagesvc/internal/store"
)

const (
	// bucketShare takes the place of a quarter of the volume where the store has no size.
	bucketShare = 100 << 30
	// archiveOverhead is counted for each archive, so that many tiny ones cannot use up a volume's inodes.
	archiveOverhead = 128 << 10
	// A profile's storage allows one archive for each archiveOverhead of it, but at least minArchives.
	minArchives = 1000
	// maxArchives holds for any share, however large, since each upload lists the tenant's archives into memory.
	maxArchives = 50_000
	// A tenant may hold freeFactor times what it leaves free. As a volume fills, the largest tenants are so refused
	// first, and no number of them takes the last of it from a small one.
	freeFactor = 4
)

// share is what one tenant may store.
type share struct {
	// limit is the profile's storage.
	limit int64
	// static tenants are the operator's own, and need no limit.
	static bool
	// space is the store's, as it would be with no upload under way.
	space store.Space
}

// total is the number and the size of some archives.
type total struct {
	archives, bytes int64
}

func totalOf(archives ...store.Archive) (sum total) {
	for _, archive := range archives {
		sum.add(archive)
	}
	return sum
}

func (t *total) add(archive store.Archive) {
	t.archives++
	t.bytes += archive.Size
}

// check says why the tenant may not add an archive, after deleting those in freed, or returns nil.
func (s share) check(held, freed total, size int64) error {
	bytes := held.bytes - freed.bytes + size
	archives := held.archives - freed.archives + 1
	cost := bytes + archives*archiveOverhead
	needsDefault := s.limit == 0 && !s.static
	switch {
	case s.limit > 0 && bytes > s.limit:
		return overLimit(s.limit, "the profile's storage")
	case archives > s.archiveLimit():
		return refuse(http.StatusRequestEntityTooLarge, "the namespace would exceed its limit of %d archives", s.archiveLimit())
	case needsDefault && s.space.Size == 0 && cost > bucketShare:
		return overLimit(bucketShare, "the default, as the profile sets no storage")
	case s.space.Size == 0:
		return nil
	case needsDefault && cost > s.space.Size/4:
		return overLimit(s.space.Size/4, "a quarter of the volume, as the profile sets no storage")
	case cost > freeFactor*(s.space.Free+freed.bytes-size):
		return refuse(http.StatusInsufficientStorage,
			"the storage service's volume is nearly full, and a namespace may hold only %d times what it leaves free", freeFactor)
	}
	return nil
}

// archiveLimit is how many archives the tenant may have, whatever their size.
func (s share) archiveLimit() int64 {
	switch {
	case s.limit > 0:
		return min(max(s.limit/archiveOverhead, minArchives), maxArchives)
	case s.static:
		return math.MaxInt64
	}
	return maxArchives
}

// overLimit answers 413 and not 429, because waiting does not help, and a build that gets 429 retries for minutes.
func overLimit(limit int64, source string) error {
	return refuse(http.StatusRequestEntityTooLarge, "the namespace's archives would exceed the limit of %s (%s)", quantity(limit), source)
}

// quantity rounds a large amount down to whole mebibytes, which read better.
func quantity(bytes int64) *resource.Quantity {
	const mebibyte = 1 << 20
	if bytes > 100*mebibyte {
		bytes -= bytes % mebibyte
	}
	return resource.NewQuantity(bytes, resource.BinarySI)
}
