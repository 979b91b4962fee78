// Package build checks what goes into a build and what comes out, and names the common slips in the user's terms.
package build

import (
	"bytes"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fission-mt/fission-mt/internal/agent/failure"
	"github.com/fission-mt/fission-mt/internal/agent/tree"
	"github.com/fission-mt/fission-mt/internal/agentapi"
)

const (
	// headBytes is more than Linux reads of a script's first line.
	headBytes = 512

	cannotRun       = "the build script %s cannot be run: %s"
	windowsLineEnds = "it has Windows line ends (CRLF); save it with Unix line ends (LF)"
)

func invalid(format string, values ...any) error {
	return failure.New(agentapi.InvalidBuild, format, values...)
}

// PrepareScript makes sure that the builder can run the command, if that names a script in the source, which has that
// name in the root. A builder would say only "no such file or directory" or "exec format error".
func PrepareScript(root *os.Root, source, command string) error {
	words := strings.Fields(command)
	if len(words) > 1 && slices.Contains([]string{"sh", "bash"}, path.Base(words[0])) {
		return checkShellScript(root, source, words[1])
	}
	// A word without a slash is looked up in the builder's PATH.
	if len(words) == 0 || !strings.Contains(words[0], "/") || !filepath.IsLocal(words[0]) {
		return nil
	}
	script := words[0]
	if info, err := root.Stat(source); err == nil && !info.IsDir() {
		return invalid("the build command runs %s, but the source is one file and not a zip; zip the script with the other files", script)
	}
	folder, err := root.OpenRoot(source)
	if err != nil {
		return err
	}
	defer folder.Close()

	info, err := folder.Stat(script)
	switch {
	case err != nil:
		return missingScript(folder, script)
	case !info.Mode().IsRegular():
		return invalid("the build command runs %s, which is a folder in the source archive", script)
	}
	head, err := readHead(folder, script)
	if err != nil {
		return err
	}
	if problem := checkHead(head); problem != "" {
		return invalid(cannotRun, script, problem)
	}
	return tree.Chmod(folder, script, 0o777)
}

// checkShellScript is for a script that is given to a shell. That needs no "#!" line, and says itself if it finds no script.
// But it takes a carriage return for part of a name, and then builds into the wrong folder.
func checkShellScript(root *os.Root, source, script string) error {
	if head, err := readHead(root, path.Join(source, script)); err == nil && hasWindowsLineEnd(head) {
		return invalid(cannotRun, script, windowsLineEnds)
	}
	return nil
}

func readHead(root *os.Root, name string) ([]byte, error) {
	file, err := root.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, headBytes))
}

func checkHead(head []byte) (problem string) {
	begins := func(prefix string) bool { return bytes.HasPrefix(head, []byte(prefix)) }
	switch {
	case begins("\x7fELF"):
		return ""
	case begins("\xef\xbb\xbf"):
		return "it begins with a byte order mark (BOM); save it as UTF-8 without one"
	case begins("\xff\xfe"), begins("\xfe\xff"):
		return "it is in UTF-16, with a byte order mark (BOM); save it as UTF-8 without one"
	case !begins("#!"):
		return "its first line must name its interpreter, such as #!/bin/sh"
	case hasWindowsLineEnd(head):
		return windowsLineEnds
	default:
		return ""
	}
}

func hasWindowsLineEnd(head []byte) bool {
	firstLine, _, _ := bytes.Cut(head, []byte("\n"))
	return bytes.Contains(firstLine, []byte("\r"))
}

// missingScript looks for what the user meant: the same path in another case, or in an enclosing folder.
func missingScript(source *os.Root, script string) error {
	wanted := strings.ToLower("/" + path.Clean(script))
	var found string
	// What cannot be read is only left out of the hint.
	_ = fs.WalkDir(source.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		similar := err == nil && entry.Type().IsRegular() && strings.HasSuffix(strings.ToLower("/"+name), wanted)
		if similar && (found == "" || len(name) < len(found)) {
			found = name
		}
		return nil
	})
	const missing = "the build command runs %s, which is not in the source archive"
	switch {
	case found == "":
		return invalid(missing, script)
	case strings.EqualFold(found, path.Clean(script)):
		return invalid(missing+"; it has %q, and upper and lower case differ", script, found)
	default:
		return invalid(missing+"; it has %q, so zip the files from inside their folder, without the folder itself", script, found)
	}
}
