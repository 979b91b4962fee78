package pack

import (
	"archive/zip"
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/fission-mt/fission-mt/cmd/fission-mt/internal/failure"
	"github.com/fission-mt/fission-mt/internal/archive"
)

// Limits are the console's, in bytes.
type Limits struct{ Zipped, Unpacked int64 }

// Archive is a zip in a temporary file. It must be closed.
type Archive struct {
	Listing
	Zip     *os.File
	ZipSize int64
	// Digest is the one that the console would give it.
	Digest string
}

// Zip refuses what the console would, and tells progress how many files it has packed.
func (l *Listing) Zip(ctx context.Context, limits Limits, progress func(files int)) (*Archive, error) {
	if l.Size() > limits.Unpacked {
		return nil, l.tooLarge(fmt.Sprintf("the files have %s, and the limit is %s", Bytes(l.Size()), Bytes(limits.Unpacked)))
	}
	file, err := os.CreateTemp("", "fission-mt-*.zip")
	if err != nil {
		return nil, err
	}
	a := &Archive{Listing: *l, Zip: file}
	if err := a.fill(ctx, limits, progress); err != nil {
		a.Close()
		return nil, err
	}
	return a, nil
}

// Close deletes the zip.
func (a *Archive) Close() {
	_ = a.Zip.Close()
	_ = os.Remove(a.Zip.Name())
}

func (a *Archive) fill(ctx context.Context, limits Limits, progress func(int)) error {
	writer := zip.NewWriter(a.Zip)
	for i, file := range a.Files {
		progress(i)
		if err := cmp.Or(ctx.Err(), a.add(writer, file)); err != nil {
			return fmt.Errorf("packing %s: %w", file.Name, err)
		}
	}
	err := writer.Close()
	if err == nil {
		a.ZipSize, err = a.Zip.Seek(0, io.SeekCurrent)
	}
	if err != nil {
		return fmt.Errorf("writing the zip: %w", err)
	}
	if a.ZipSize > limits.Zipped {
		return a.tooLarge(fmt.Sprintf("the zip has %s, and the limit is %s", Bytes(a.ZipSize), Bytes(limits.Zipped)))
	}
	clean, err := archive.Clean(ctx, discard{}, a.Zip, a.ZipSize, limits.Unpacked)
	if errors.Is(err, archive.ErrTooLarge) {
		return a.tooLarge(err.Error())
	} else if err != nil {
		return failure.New(failure.Invalid, "%w", err)
	}
	a.Digest = clean.Digest()
	return nil
}

func (a *Archive) add(writer *zip.Writer, file File) error {
	var content io.Reader = strings.NewReader(file.Link)
	mode := fs.ModeSymlink | 0o777
	if file.Link == "" {
		opened, err := os.Open(a.pathOf(file.Name))
		if err != nil {
			return failure.New(failure.Invalid, "%w", err)
		}
		defer func() { _ = opened.Close() }()
		buffered := bufio.NewReader(opened)
		content, mode = buffered, modeOf(buffered)
	}
	header := &zip.FileHeader{Name: file.Name, Method: zip.Deflate}
	header.SetMode(mode)
	entry, err := writer.CreateHeader(header)
	if err == nil {
		_, err = io.Copy(entry, content)
	}
	return err
}

// modeOf goes by the content, since Windows has no executable bit and a checkout must have one digest everywhere.
// Linux can run only scripts and ELF files anyway.
func modeOf(content *bufio.Reader) fs.FileMode {
	head, _ := content.Peek(4)
	if bytes.HasPrefix(head, []byte("#!")) || string(head) == "\x7fELF" {
		return 0o755
	}
	return 0o644
}

// discard takes the clean zip, of which only the digest is wanted.
type discard struct{}

func (discard) Write(content []byte) (int, error) { return len(content), nil }
func (discard) ReadAt([]byte, int64) (int, error) { return 0, io.EOF }

// tooLarge names what takes the most room at the top of the folder.
func (l *Listing) tooLarge(cause string) error {
	const shown = 3
	sizes := map[string]int64{}
	for _, file := range l.Files {
		sizes[strings.SplitAfter(file.Name, "/")[0]] += file.Size
	}
	names := slices.SortedFunc(maps.Keys(sizes), func(a, b string) int { return cmp.Or(cmp.Compare(sizes[b], sizes[a]), strings.Compare(a, b)) })
	var largest []string
	for _, name := range names[:min(shown, len(names))] {
		largest = append(largest, fmt.Sprintf("%s (%s)", name, Bytes(sizes[name])))
	}
	return failure.New(failure.Invalid, "%s. The largest are %s; name what the function does not need in %s", cause, strings.Join(largest, ", "), ownIgnoreFile)
}

// Bytes writes a size for people to read.
func Bytes(size int64) string { return humanize.IBytes(uint64(size)) }
