package lint

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/fission-mt/fission-mt/internal/archive"
)

// What is checked of an archive fits into one request to a parser, and into its memory and time.
const (
	maxFiles     = 1000
	maxLinks     = 100
	maxBytes     = 2 << 20
	maxFileBytes = 256 << 10
)

// UnreadFile is the File of the result that tells what was not checked.
const UnreadFile = "(not checked)"

// budget is what is left.
type budget struct{ files, bytes int64 }

func (b *budget) take(size int64) bool {
	if b.files == 0 || size > b.bytes {
		return false
	}
	b.files--
	b.bytes -= size
	return true
}

var allLanguages = languages()

func isSource(name string) bool {
	return slices.ContainsFunc(allLanguages, func(language dialect) bool { return language.owns(name) })
}

// choose returns the sizes, by name, of the files to read: the tenant's own source, and what says how to load it.
// If that is too much, the outermost files come first, since the entry point is most likely among them.
func choose(zipped *archive.Zip) map[string]int64 {
	var candidates []archive.Entry
	for entry := range zipped.Entries() {
		if !entry.Dependency && entry.Size <= maxFileBytes && (isSource(entry.Name) || path.Base(entry.Name) == "package.json") {
			candidates = append(candidates, entry)
		}
	}
	slices.SortStableFunc(candidates, func(a, b archive.Entry) int {
		return cmp.Compare(strings.Count(a.Name, "/"), strings.Count(b.Name, "/"))
	})
	chosen := map[string]int64{}
	room := budget{files: maxFiles, bytes: maxBytes}
	for _, entry := range candidates {
		if room.take(entry.Size) {
			chosen[entry.Name] = entry.Size
		}
	}
	return chosen
}

// MemoryFor is about how many bytes [Read] and [Linter.Check] take for the zip.
func MemoryFor(zipped *archive.Zip) (bytes int64) {
	// A file is copied, encoded and parsed. Every name is in a few maps.
	const perByte, perEntry = 8, 256
	for range zipped.Entries() {
		bytes += perEntry
	}
	for _, size := range choose(zipped) {
		bytes += size * perByte
	}
	return bytes
}

// Read returns the files for [Linter.Check], with the content of only those that it checks.
func Read(zipped *archive.Zip) ([]archive.File, error) {
	chosen := choose(zipped)
	return zipped.Files(func(entry archive.Entry) bool {
		_, wanted := chosen[entry.Name]
		return wanted
	})
}

func (t *tree) unreadResult() Result {
	return Result{File: UnreadFile, OK: true, Output: fmt.Sprintf(
		"dependencies are left out, as are files over %d KiB and all beyond %d files or %d MiB; not checked: %s",
		maxFileBytes>>10, maxFiles, maxBytes>>20, listed(t.unread))}
}

// excuseUnread lets an entry point pass that may be in a file which was not checked.
func (t *tree) excuseUnread(entrypoint Result, candidates []dialect) Result {
	if entrypoint.OK || len(t.unread) == 0 {
		return entrypoint
	}
	whole := *t
	whole.sources = maps.Clone(t.sources)
	unknown := &source{}
	for _, name := range t.unread {
		whole.sources[name] = unknown
	}
	for _, language := range candidates {
		for _, root := range t.roots {
			for _, name := range language.resolve(&whole, root, entrypoint.File).files {
				if whole.sources[name] == unknown && language.owns(name) {
					return Result{File: entrypoint.File, OK: true, Output: fmt.Sprintf("it may be in %s, which was not checked", name)}
				}
			}
		}
	}
	return entrypoint
}
