// Package exportfile writes and reads the file that holds one tenant.
//
// The file is a zip without compression, so that any tool can look into it and an archive can be uploaded straight
// from it. It has an entry for each object and each archive, and last the manifest, which lists them with their checksums.
package exportfile

import (
	"fmt"
	"time"

	"github.com/fission-mt/fission-mt/cmd/fission-migrate/internal/tenant"
)

const (
	// format is raised when an older program would misread the file.
	format       = 1
	fileType     = "fission-tenant-export"
	manifestName = "manifest.json"
	objectsDir   = "objects/"

	maxManifestBytes = 64 << 20
	// maxObjectBytes is above what an API server stores.
	maxObjectBytes = 4 << 20
)

// Manifest describes the file.
type Manifest struct {
	Type   string `json:"type"`
	Format int    `json:"format"`
	// Program is the version that wrote the file.
	Program    string        `json:"program"`
	ExportedAt time.Time     `json:"exportedAt"`
	Tenant     tenant.Tenant `json:"tenant"`
	// Objects has those of one kind in the order of their age.
	Objects  []Entry   `json:"objects"`
	Archives []Archive `json:"archives"`
}

// Entry is a file in the zip.
type Entry struct {
	Name   string `json:"name"`
	Size   int64  `json:"size"`
	SHA256 string `json:"sha256"`
}

// Archive is the entry with what Packages found at a URL of the storage service.
type Archive struct {
	Entry
	URL string `json:"url"`
}

// CountArchives says how many there are, and how large they are together.
func (m Manifest) CountArchives() string {
	var size int64
	for _, archive := range m.Archives {
		size += archive.Size
	}
	return fmt.Sprintf("stored archives: %d (%.1f MiB)", len(m.Archives), float64(size)/(1<<20))
}
