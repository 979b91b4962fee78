package ziparchive

import (
	"archive/zip"
	"context"
	"io"
	"io/fs"
	"os"
	"strings"
	"time"

	"github.com/fission-mt/fission-mt/internal/agent/failure"
	"github.com/fission-mt/fission-mt/internal/agent/tree"
	"github.com/fission-mt/fission-mt/internal/agentapi"
)

// Pack zips a tree into an empty file, and returns the zip's size. The same tree gives the same bytes.
//
// Nothing is compressed: a build is stored once, and unpacked at each cold start with a sidecar's small share of a CPU.
func Pack(ctx context.Context, source tree.Source, to *os.File) (int64, error) {
	writer := zip.NewWriter(to)
	if err := writer.SetComment(exactComment); err != nil {
		return 0, err
	}
	buffer := make([]byte, 32<<10)
	err := source(ctx, func(entry tree.Entry, content io.Reader) error {
		header := &zip.FileHeader{Name: entry.Name, Method: zip.Store, Modified: time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)}
		header.SetMode(entry.PackedMode())
		switch entry.Mode.Type() {
		case fs.ModeDir:
			header.Name += "/"
		case fs.ModeSymlink:
			content = strings.NewReader(entry.Target)
		}
		packed, err := writer.CreateHeader(header)
		if err == nil && content != nil {
			_, err = io.CopyBuffer(packed, content, buffer)
		}
		return err
	})
	if err != nil {
		return 0, err
	}
	if err := writer.Close(); err != nil {
		return 0, err
	}

	size, err := to.Seek(0, io.SeekCurrent)
	if err != nil {
		return 0, err
	}
	if StatedDirectory(to, size).Bytes > maxDirectoryBytes {
		return 0, failure.New(agentapi.InvalidBuild, "%v", agentLimit.tooLarge())
	}
	return size, nil
}
