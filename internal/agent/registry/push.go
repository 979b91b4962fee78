package registry

import (
	"archive/tar"
	"bufio"
	"cmp"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"os"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/partial"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/fission-mt/fission-mt/internal/agent/failure"
	"github.com/fission-mt/fission-mt/internal/agent/tree"
	"github.com/fission-mt/fission-mt/internal/agentapi"
)

// tagDigits is how much of an image's digest makes its tag.
const tagDigits = 12

// Push publishes a tree as an image of one layer, which it spools in the empty file. The same tree gives the same digest.
func (c Client) Push(ctx context.Context, source tree.Source, to agentapi.Push, spool *os.File) (*agentapi.Image, error) {
	layer, err := packLayer(ctx, source, spool)
	if err != nil {
		return nil, err
	}
	base := mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON)
	image, err := mutate.AppendLayers(base, layer)
	if err != nil {
		return nil, err
	}
	digest, err := image.Digest()
	if err != nil {
		return nil, err
	}

	tag := ":" + digest.Hex[:tagDigits]
	reference, err := c.parse(to.Repository + tag)
	if err != nil {
		return nil, failure.New(agentapi.Refused, "%q is not a valid name for a repository", to.Repository)
	}
	err = c.retry(ctx, reference.Context(), func(options []remote.Option) error { return remote.Write(reference, image, options...) })
	if err != nil {
		return nil, fmt.Errorf("cannot push the image %s: %w", to.Repository+tag, err)
	}
	return &agentapi.Image{Reference: cmp.Or(to.PublishedRepository, to.Repository) + tag, Digest: digest.String()}, nil
}

func packLayer(ctx context.Context, source tree.Source, spool *os.File) (v1.Layer, error) {
	packedDigest, plainDigest := sha256.New(), sha256.New()
	buffered := bufio.NewWriterSize(io.MultiWriter(spool, packedDigest), 32<<10)
	compressor, _ := gzip.NewWriterLevel(buffered, gzip.BestSpeed) // The level is valid.
	writer := tar.NewWriter(io.MultiWriter(compressor, plainDigest))
	buffer := make([]byte, 32<<10)
	err := source(ctx, func(entry tree.Entry, content io.Reader) error {
		header, err := headerOf(entry)
		if err == nil {
			err = writer.WriteHeader(header)
		}
		if err == nil && content != nil {
			_, err = io.CopyBuffer(writer, content, buffer)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	if err := errors.Join(writer.Close(), compressor.Close(), buffered.Flush()); err != nil {
		return nil, err
	}
	size, err := spool.Seek(0, io.SeekCurrent)
	if err != nil {
		return nil, err
	}
	return partial.CompressedToLayer(spooledLayer{file: spool, size: size, digest: hashOf(packedDigest), diffID: hashOf(plainDigest)})
}

func headerOf(entry tree.Entry) (*tar.Header, error) {
	if isWhiteout(entry.Name) {
		return nil, failure.New(agentapi.InvalidBuild, "%q cannot be in an image, where a name that begins with %s deletes a file", entry.Name, whiteoutPrefix)
	}
	header := &tar.Header{
		Typeflag: tar.TypeReg, Name: entry.Name, Mode: int64(entry.PackedMode().Perm()),
		Size: entry.Size, Linkname: entry.Target, ModTime: time.Unix(0, 0),
	}
	switch entry.Mode.Type() {
	case fs.ModeDir:
		header.Typeflag = tar.TypeDir
		header.Name += "/"
	case fs.ModeSymlink:
		header.Typeflag = tar.TypeSymlink
	}
	return header, nil
}

func hashOf(digest hash.Hash) v1.Hash {
	return v1.Hash{Algorithm: "sha256", Hex: hex.EncodeToString(digest.Sum(nil))}
}

// spooledLayer is a layer whose digests were taken while it was written, which saves reading it twice more.
type spooledLayer struct {
	file           *os.File
	size           int64
	digest, diffID v1.Hash
}

func (l spooledLayer) Digest() (v1.Hash, error)            { return l.digest, nil }
func (l spooledLayer) DiffID() (v1.Hash, error)            { return l.diffID, nil }
func (l spooledLayer) Size() (int64, error)                { return l.size, nil }
func (l spooledLayer) MediaType() (types.MediaType, error) { return types.OCILayer, nil }

func (l spooledLayer) Compressed() (io.ReadCloser, error) {
	return io.NopCloser(io.NewSectionReader(l.file, 0, l.size)), nil
}
