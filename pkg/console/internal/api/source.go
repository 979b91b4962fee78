package api

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"

	"github.com/fission-mt/fission-mt/pkg/console/internal/archive"
	"github.com/fission-mt/fission-mt/pkg/console/internal/input"
	"github.com/fission-mt/fission-mt/pkg/console/internal/objects"
	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
)

var zipMark = regexp.MustCompile("PK(\x03\x04|\x05\x06)")

func codeSource(code string, maxSize int64) (objects.Source, error) {
	switch {
	case int64(len(code)) > maxSize:
		return objects.Source{}, problem.TooLarge("the code", maxSize)
	case strings.TrimSpace(strings.TrimPrefix(code, "\uFEFF")) == "":
		return objects.Source{}, problem.Invalid("code: it is blank")
	case zipMark.MatchString(code[:min(len(code), 8)]):
		// The agent would unpack it, past all our checks.
		return objects.Source{}, problem.Invalid("code: it is a zip; send that as the file archive of a form")
	}
	return objects.Source{Content: []byte(code)}, nil
}

func unpack(file input.Upload, maxSize int64) ([]archive.File, error) {
	content, err := io.ReadAll(io.NewSectionReader(file, 0, file.Size))
	if err != nil {
		return nil, err
	}
	files, err := archive.Read(content, maxSize)
	if errors.Is(err, archive.ErrTooLarge) {
		return nil, problem.New(http.StatusRequestEntityTooLarge, "archive: %v", err)
	} else if err != nil {
		return nil, problem.Invalid("archive: %v", err)
	}
	return files, nil
}

// archiveSource packs the files anew, so that an agent gets only what was checked.
func archiveSource(file input.Upload, maxSize int64) (objects.Source, error) {
	files, err := unpack(file, maxSize)
	if err != nil {
		return objects.Source{}, err
	}
	zipped, err := archive.FromFiles(files)
	if err != nil {
		return objects.Source{}, err
	}
	content, err := io.ReadAll(io.NewSectionReader(zipped, 0, zipped.Size()))
	if err != nil {
		return objects.Source{}, problem.Invalid("archive: %v", err)
	}
	name := file.Name[strings.LastIndex(file.Name, `\`)+1:]
	return objects.Source{Content: content, ArchiveName: fmt.Sprintf("%.255s", cmp.Or(name, "archive.zip"))}, nil
}
