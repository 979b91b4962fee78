package build

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"syscall"

	"github.com/fission-mt/fission-mt/internal/agentapi"
)

// ReadLog returns the last whole lines that the build of that source has written to its log, if it keeps one.
func ReadLog(root *os.Root, source string) ([]byte, error) {
	name := source + agentapi.LogSuffix
	info, err := root.Lstat(name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, invalid("$SRC_PKG%s is not a plain file", agentapi.LogSuffix)
	}
	// The build could still put a pipe in its place, which would block.
	file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()

	start := max(0, info.Size()-agentapi.MaxBuildLogBytes)
	tail, err := io.ReadAll(io.NewSectionReader(file, start, info.Size()-start))
	if err != nil {
		return nil, err
	}
	if start > 0 {
		_, tail, _ = bytes.Cut(tail, []byte("\n"))
	}
	return tail[:bytes.LastIndexByte(tail, '\n')+1], nil
}
