package image

import (
	"context"
	"fmt"
	"os/exec"
	"path"
	"strings"

	"github.com/fission-mt/fission-mt/internal/subprocess"
)

// utf8Locale belongs to the C library. Without it Ruby takes variables for bytes, and PHP's escapeshellarg drops accented letters.
const utf8Locale = "/usr/lib/locale/C.utf8"

// addLibraries adds the shared libraries that the binaries load, and no others.
// The prefix's go to /usr/local/lib, where its programs look from /usr/local/bin. The C library is the host's.
func (f files) addLibraries(ctx context.Context, prefix string, binaries ...string) error {
	ldd := exec.CommandContext(ctx, "ldd", binaries...)
	ldd.Env = []string{"LD_LIBRARY_PATH=" + prefix + "/lib"}
	listing, err := subprocess.Output(ldd)
	if err != nil {
		return err
	}
	libraries, err := parseLdd(listing)
	if err != nil {
		return err
	}
	for _, library := range libraries {
		target := library
		if strings.HasPrefix(library, prefix+"/") {
			target = "/usr/local/lib/" + path.Base(library)
		}
		f[target] = executable(library)
	}
	return f.addTree(utf8Locale, utf8Locale, anyOf())
}

func parseLdd(listing string) ([]string, error) {
	var libraries []string
	for line := range strings.Lines(listing) {
		line = strings.TrimSpace(line)
		if library, missing := strings.CutSuffix(line, " => not found"); missing {
			return nil, fmt.Errorf("the shared library %s is not installed", library)
		}
		if _, resolved, found := strings.Cut(line, " => "); found {
			line = resolved
		}
		if library, _, found := strings.Cut(line, " (0x"); found && path.IsAbs(library) {
			libraries = append(libraries, path.Clean(library))
		}
	}
	return libraries, nil
}
