package views

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"path"
	"strings"

	"github.com/fission-mt/fission-mt/internal/archive"
	"github.com/fission-mt/fission-mt/pkg/console/internal/codestore"
	"github.com/fission-mt/fission-mt/pkg/console/internal/objects"
	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
	"github.com/fission-mt/fission-mt/pkg/console/internal/tenants"
)

// The limits of a zip whose files can be listed and edited.
const (
	MaxEditableSize  = 1 << 20
	MaxEditableFiles = 200
	// maxSingleFile bounds code that is no zip, which an operator's CLI may have stored.
	maxSingleFile = 8 << 20
)

// fileNames are those under which a runtime finds a lone file of code in a zip.
var fileNames = map[string]string{"nodejs": "index.js", "python": "main.py", "go": "main.go", "php": "index.php", "ruby": "main.rb"}

// fileName is the name under which one file of code goes on working in a zip. By itself it needs no name, so its entry
// point may name any file; in a zip that must be the one.
func fileName(language, entrypoint string) string {
	usual := fileNames[language]
	extension := path.Ext(usual)
	file, _, _ := strings.Cut(entrypoint, "::")
	module := strings.TrimSuffix(file, path.Ext(file))
	switch {
	case usual == "", language == "go", module == file:
		return usual
	case path.Ext(file) == extension:
	case language == "nodejs":
		file = module + extension
	default:
		file = strings.ReplaceAll(module, ".", "/") + extension
	}
	if !fs.ValidPath(file) || module == "" {
		return usual
	}
	return file
}

// Source is what a release was made from, as a zip. Its reader must be closed.
type Source struct {
	io.ReadCloser
	Size    int64
	Release objects.Release
	// ETag is the function's.
	ETag string
}

// Source opens that of a release, or with 0 that of the current one. One file of code is put into a zip.
func (r *Reader) Source(ctx context.Context, t tenants.Tenant, name string, number int) (Source, error) {
	s, release, pkg, err := r.wholeRelease(ctx, t, name, number)
	if err != nil {
		return Source{}, err
	}
	content, size, err := r.code.Open(ctx, pkg)
	if errors.Is(err, codestore.ErrNoArchive) {
		return Source{}, problem.New(http.StatusNotFound, "%v", err)
	} else if err != nil {
		return Source{}, err
	}
	source := Source{Size: size, Release: release}
	if fn := s.Function(name); fn != nil {
		source.ETag = objects.FunctionETag(fn)
	}
	buffered := bufio.NewReader(content)
	if head, _ := buffered.Peek(len(zipMark)); isZip(head) {
		source.ReadCloser = struct {
			io.Reader
			io.Closer
		}{buffered, content}
		return source, nil
	}
	defer content.Close()
	if size > maxSingleFile {
		return Source{}, problem.TooLarge("the function's one file", maxSingleFile)
	}
	code, err := io.ReadAll(buffered)
	if err != nil {
		return Source{}, problem.Unreachable("the storage service", err)
	}
	zipped, err := archive.FromFiles([]archive.File{{Name: cmp.Or(fileName(s.Languages.Of(release.Environment), release.Entrypoint), name), Content: code}})
	if err != nil {
		return Source{}, problem.OfArchive("", err)
	}
	source.ReadCloser, source.Size = io.NopCloser(io.NewSectionReader(zipped, 0, zipped.Size())), zipped.Size()
	return source, nil
}

var errNotEditable = problem.New(http.StatusRequestEntityTooLarge,
	"only a source of at most %d bytes and %d files can be opened or edited here; download and upload it as a zip", MaxEditableSize, MaxEditableFiles)

// Files unpacks a source that is small enough to be edited. It closes it.
func (s Source) Files() ([]archive.File, error) {
	defer s.Close()
	// Names and headers make a zip of many small files larger than its content.
	const maxZipped = 2 * MaxEditableSize
	if s.Size > maxZipped {
		return nil, errNotEditable
	}
	zipped, err := io.ReadAll(s)
	if err != nil {
		return nil, problem.Unreachable("the storage service", err)
	}
	files, err := archive.Read(zipped, maxZipped)
	switch {
	case errors.Is(err, archive.ErrTooLarge):
		return nil, errNotEditable
	case err != nil:
		return nil, problem.New(http.StatusConflict, "the release's zip cannot be opened here; download its archive instead: %v", err)
	default:
		return files, CheckEditable(files)
	}
}

// CheckEditable refuses files that are past the limits.
func CheckEditable(files []archive.File) error {
	size := 0
	for _, file := range files {
		size += len(file.Content)
	}
	if size > MaxEditableSize || len(files) > MaxEditableFiles {
		return errNotEditable
	}
	return nil
}

const zipMark = "PK\x03\x04"

func isZip(content []byte) bool { return bytes.HasPrefix(content, []byte(zipMark)) }
