package ziparchive

import (
	"archive/zip"
	"bufio"
	"compress/bzip2"
	"io"

	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"
)

// The compression methods beyond the standard library's, by their numbers in the zip format.
const (
	bzip2Method = 12
	zstdMethod  = 93
	xzMethod    = 95
)

var supportedMethods = []uint16{zip.Store, zip.Deflate, bzip2Method, zstdMethod, xzMethod}

// registerMethods teaches a reader those methods. Its entries must be read one at a time.
func registerMethods(reader *zip.Reader) (release func()) {
	reader.RegisterDecompressor(bzip2Method, func(packed io.Reader) io.ReadCloser {
		return io.NopCloser(bzip2.NewReader(packed))
	})
	reader.RegisterDecompressor(xzMethod, func(packed io.Reader) io.ReadCloser {
		return readerOrError(xz.NewReader(bufio.NewReader(packed)))
	})

	// All entries share one decoder, whose window is costly to make.
	var decoder *zstd.Decoder
	reader.RegisterDecompressor(zstdMethod, func(packed io.Reader) io.ReadCloser {
		if decoder != nil {
			return readerOrError(decoder, decoder.Reset(packed))
		}
		var err error
		decoder, err = zstd.NewReader(packed, zstd.WithDecoderConcurrency(1), zstd.WithDecoderLowmem(true))
		return readerOrError(decoder, err)
	})
	return func() {
		if decoder != nil {
			decoder.Close()
		}
	}
}

// readerOrError puts an error off until the first read, since a zip.Decompressor cannot return one.
func readerOrError(reader io.Reader, err error) io.ReadCloser {
	if err != nil {
		reader = failingReader{err}
	}
	return io.NopCloser(reader)
}

type failingReader struct{ err error }

func (r failingReader) Read([]byte) (int, error) { return 0, r.err }
