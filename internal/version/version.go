// Package version names the release that a program belongs to.
package version

import (
	"cmp"

	"github.com/fission/fission/pkg/info"
)

// release is set by the linker, to the chart's appVersion.
var release string

// Release is the tag of the release's images. It is empty for a program that was built outside one.
func Release() string { return release }

// String also names the release of upstream's that the program holds.
func String() string {
	return "Fission MT " + cmp.Or(release, "(unreleased)") + ", with Fission " + cmp.Or(info.Version, "(unknown)")
}
