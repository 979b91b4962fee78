package archive

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

const (
	maxPathBytes    = 1024
	maxSegmentBytes = 255
	maxDepth        = 32
)

// cleanName gives the name that a clean zip would have. The archive's root is ".".
func cleanName(given string) (string, error) {
	if !utf8.ValidString(given) {
		return "", fmt.Errorf("the name %.80q is not in UTF-8, as happens with Windows Explorer; rename the file in ASCII, or zip it with 7-Zip", given)
	}
	// Windows PowerShell writes backslashes, and macOS writes accents apart from their letters.
	slashed := norm.NFC.String(strings.ReplaceAll(given, `\`, "/"))
	name := path.Clean(slashed)
	segments := strings.Split(name, "/")
	switch {
	case len(slashed) > maxPathBytes || slices.ContainsFunc(segments, func(segment string) bool { return len(segment) > maxSegmentBytes }):
		return "", fmt.Errorf("the path that starts with %.80q is too long; the limits are %d bytes, and %d for each part", given, maxPathBytes, maxSegmentBytes)
	case path.IsAbs(name) || len(segments[0]) == 2 && segments[0][1] == ':':
		return "", fmt.Errorf("%q is an absolute path; zip the files from inside their folder", given)
	case slices.Contains(strings.Split(slashed, "/"), ".."):
		return "", fmt.Errorf(`%q has ".." in its path, which could lead outside the archive; zip the files from inside their folder`, given)
	case len(segments) > maxDepth:
		return "", fmt.Errorf("the path that starts with %.80q is more than %d levels deep", given, maxDepth)
	case strings.ContainsFunc(name, unicode.IsControl) && !isClutter(name):
		return "", fmt.Errorf("the name %q has a control character; rename the file", given)
	}
	return name, nil
}

// isClutter tells what Finder and Explorer add unasked.
func isClutter(name string) bool {
	base := path.Base(name)
	return strings.Contains("/"+name+"/", "/__MACOSX/") || strings.HasPrefix(base, "._") ||
		slices.Contains([]string{".DS_Store", "Icon\r", "Thumbs.db", "desktop.ini"}, base)
}

// tree records, for each path, whether it is a folder.
type tree map[string]bool

func (t tree) add(name string, folder bool) error {
	if name == "." && !folder {
		return errors.New("the zip has a file without a name")
	}
	for ; name != "."; name, folder = path.Dir(name), true {
		wasFolder, seen := t[name]
		switch {
		case !seen && len(t) == maxEntries:
			return fmt.Errorf("%w: it has more files and folders than the limit of %d", ErrTooLarge, maxEntries)
		case !seen:
			t[name] = folder
		case wasFolder != folder:
			return fmt.Errorf("%q is both a file and a folder", name)
		case !folder:
			return fmt.Errorf("the zip has a duplicate name: %q", name)
		default:
			return nil
		}
	}
	return nil
}
