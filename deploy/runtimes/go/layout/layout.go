// Package layout finds the code in a package as people really pack it.
package layout

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
)

const (
	// LoneFile is what messages call a package that is one file.
	LoneFile = "the function's file"
	// Executable is what the Go builder calls its result.
	Executable = "function"
	// SpareExecutable is its name if the source has a file or folder with the usual one.
	SpareExecutable = "fission-function"
)

// Ignored reports whether a file or folder is an archiver's or an editor's, not the function's.
func Ignored(name string) bool { return strings.HasPrefix(name, ".") || name == "__MACOSX" }

// Names lists what is not ignored in a folder. What is no readable folder holds nothing.
func Names(folder string) []string {
	entries, _ := os.ReadDir(folder)
	var names []string
	for _, entry := range entries {
		if !Ignored(entry.Name()) {
			names = append(names, entry.Name())
		}
	}
	return names
}

// Summary names the first of what a folder holds, for a message that says what was not found in it.
func Summary(folder string) string {
	names := Names(folder)
	return cmp.Or(strings.Join(names[:min(len(names), 20)], ", "), "nothing")
}

// Enclosing lists the folders that hold the whole package, outermost first.
// Zipping a folder, rather than its contents, puts everything one level down.
func Enclosing(folder string) []string {
	if names := Names(folder); len(names) == 1 {
		only := filepath.Join(folder, names[0])
		if info, err := os.Lstat(only); err == nil && info.IsDir() {
			return append([]string{folder}, Enclosing(only)...)
		}
	}
	return []string{folder}
}

// Root is the innermost folder that holds the whole package.
func Root(folder string) string {
	folders := Enclosing(folder)
	return folders[len(folders)-1]
}

// CheckEncoding names the causes for which a parser would only complain of odd bytes. It calls the file by the name.
func CheckEncoding(path, name string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	start, err := io.ReadAll(io.LimitReader(file, 4))
	switch {
	case bytes.HasPrefix(start, []byte("\xff\xfe")), bytes.HasPrefix(start, []byte("\xfe\xff")):
		return fmt.Errorf("%s is saved as UTF-16; save it as UTF-8", name)
	case string(start) == "PK\x03\x04":
		return fmt.Errorf("%s is a zip archive; turn off keeparchive in the environment", name)
	}
	return err
}
