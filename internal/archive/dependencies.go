package archive

import (
	"bufio"
	"io"
	"path"
	"slices"
	"strings"
)

// dependencyFolders are filled by npm, Composer, Bundler, Go and pip.
var dependencyFolders = []string{"node_modules", "vendor", "site-packages", "dist-packages"}

// maxRecordBytes bounds what is read of all wheels' lists of files.
const maxRecordBytes = 2 * maxDirectoryBytes

// markDependencies takes entries that are in order of name. A library's files must stay as they were published: its
// data may have a byte order mark on purpose, and its checksums are on record.
func markDependencies(source io.ReaderAt, entries []Entry) {
	var reader inflater
	room := int64(maxRecordBytes)
	for i, entry := range entries {
		folder := path.Dir(entry.Name)
		for segment := range strings.SplitSeq(folder, "/") {
			if slices.Contains(dependencyFolders, segment) {
				entries[i].Dependency = true
			}
		}
		// `pip install --target .` puts wheels beside the tenant's own files, and only their RECORDs tell the two apart.
		if path.Base(entry.Name) != "RECORD" || !strings.HasSuffix(folder, ".dist-info") || entry.Size > room {
			continue
		}
		room -= entry.Size
		// If a RECORD is damaged, that shows when it is copied.
		for lines := bufio.NewScanner(reader.open(source, entry)); lines.Scan(); {
			if installed, found := search(entries, path.Join(folder, "..", recordedPath(lines.Text()))); found {
				entries[installed].Dependency = true
			}
		}
	}
}

// recordedPath takes a line of CSV with a path, a hash and a size, of which only the first can have a comma.
func recordedPath(line string) string {
	for range 2 {
		line = line[:max(strings.LastIndexByte(line, ','), 0)]
	}
	return strings.Trim(line, `"`)
}
