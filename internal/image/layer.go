package image

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// layer is a v1.Layer that stays uncompressed: it only travels through a pipe.
type layer struct {
	digest v1.Hash
	size   int64
	open   func() (io.ReadCloser, error)
}

func (l *layer) Digest() (v1.Hash, error)             { return l.digest, nil }
func (l *layer) DiffID() (v1.Hash, error)             { return l.digest, nil }
func (l *layer) Size() (int64, error)                 { return l.size, nil }
func (l *layer) Compressed() (io.ReadCloser, error)   { return l.open() }
func (l *layer) Uncompressed() (io.ReadCloser, error) { return l.open() }
func (l *layer) MediaType() (types.MediaType, error)  { return types.DockerUncompressedLayer, nil }

func pipe(write func(io.Writer) error) io.ReadCloser {
	r, w := io.Pipe()
	go func() { w.CloseWithError(write(w)) }()
	return r
}

// newLayer reads the files once for the digest, and again whenever the layer is written.
func newLayer(content files) (*layer, error) {
	l := &layer{open: func() (io.ReadCloser, error) { return pipe(content.writeTar), nil }}
	var err error
	l.digest, l.size, err = v1.SHA256(pipe(content.writeTar))
	return l, err
}

// cachedLayer keeps a layer in dir for as long as the sizes and times of its sources stay the same.
// Only when it is not there does derive run, to add files that it makes from content in a scratch folder.
func cachedLayer(dir string, content files, derive func(scratch string) error) (*layer, error) {
	key, err := fingerprint(content)
	if err != nil {
		return nil, err
	}
	// The archive is named after its digest, so that the one rename that completes it records that too.
	entry := filepath.Join(dir, key)
	archives, err := os.ReadDir(entry)
	if len(archives) != 1 {
		if err := fillCache(entry, content, derive); err != nil {
			return nil, err
		}
		archives, err = os.ReadDir(entry)
	}
	if err != nil {
		return nil, err
	}
	info, err := archives[0].Info()
	if err != nil {
		return nil, err
	}
	digest, err := v1.NewHash("sha256:" + info.Name())
	open := func() (io.ReadCloser, error) { return os.Open(filepath.Join(entry, info.Name())) }
	return &layer{digest: digest, size: info.Size(), open: open}, err
}

func fillCache(entry string, content files, derive func(scratch string) error) error {
	// One version of each layer is enough.
	if err := os.RemoveAll(filepath.Dir(entry)); err != nil {
		return err
	}
	scratch := entry + ".partial"
	if err := errors.Join(os.MkdirAll(entry, 0o755), os.MkdirAll(scratch, 0o755)); err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	if derive != nil {
		if err := derive(scratch); err != nil {
			return err
		}
	}
	archive, err := os.Create(filepath.Join(scratch, "layer.tar"))
	if err != nil {
		return err
	}
	digest := sha256.New()
	if err := errors.Join(content.writeTar(io.MultiWriter(archive, digest)), archive.Sync(), archive.Close()); err != nil {
		return err
	}
	return os.Rename(archive.Name(), filepath.Join(entry, fmt.Sprintf("%x", digest.Sum(nil))))
}

func fingerprint(content files) (string, error) {
	sum := sha256.New()
	for _, name := range slices.Sorted(maps.Keys(content)) {
		f := content[name]
		_, _ = fmt.Fprintf(sum, "%q %q %q %d\n", name, f.link, f.text, f.mode)
		if f.source == "" {
			continue
		}
		info, err := os.Stat(f.source)
		if err != nil {
			return "", err
		}
		_, _ = fmt.Fprintln(sum, info.Size(), info.ModTime().UnixNano())
	}
	return fmt.Sprintf("%x", sum.Sum(nil)), nil
}
