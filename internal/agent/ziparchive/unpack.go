// Package ziparchive reads and writes the zips of Packages, from and to files, so that their size costs no memory.
package ziparchive

import (
	"archive/zip"
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"io/fs"
	"math"
	"slices"

	"github.com/fission-mt/fission-mt/internal/agent/failure"
	"github.com/fission-mt/fission-mt/internal/agent/tree"
	"github.com/fission-mt/fission-mt/internal/agentapi"
)

// HeadBytes is how much of a file [Is] needs.
const HeadBytes = 8

const encryptedFlag = 0x1

// Is reports whether a file that begins with head is a zip. A program with a zip at its end is not.
func Is(head []byte) bool {
	// A first entry; no entry at all; and the two marks that a zip has if it could have been split, but was not.
	signatures := []string{"PK\x03\x04", "PK\x05\x06", "PK\x07\x08PK\x03\x04", "PK00PK\x03\x04"}
	return slices.ContainsFunc(signatures, func(signature string) bool { return bytes.HasPrefix(head, []byte(signature)) })
}

func invalid(format string, values ...any) error {
	return failure.New(agentapi.InvalidArchive, format, values...)
}

// Unpack writes a zip's entries, and finishes the writer.
func Unpack(ctx context.Context, zipped io.ReaderAt, size int64, to *tree.Writer) error {
	reader, err := Open(zipped, size, agentLimit)
	if err != nil {
		return err
	}
	release := registerMethods(reader)
	defer release()
	if err := checkHeaders(reader.File, to.MaxBytes()); err != nil {
		return err
	}

	names := newNames(reader)
	for i, file := range reader.File {
		// The directory shrinks while the tree's index grows, so the two do not add up.
		reader.File[i] = nil
		name, wanted := names.of(&file.FileHeader)
		if !wanted {
			continue
		}
		if err := unpackEntry(ctx, file, name, names, to); err != nil {
			return err
		}
	}
	return to.Finish(ctx)
}

// checkHeaders refuses what it can before anything is unpacked.
func checkHeaders(files []*zip.File, maxBytes int64) error {
	room := uint64(math.MaxInt64 - 1)
	if maxBytes > 0 {
		room = uint64(maxBytes)
	}
	for _, file := range files {
		switch {
		case file.Mode().IsDir():
			continue
		case file.Flags&encryptedFlag != 0:
			return invalid("the zip is encrypted (%q is); zip the files without a password", file.Name)
		case !slices.Contains(supportedMethods, file.Method):
			known := map[uint16]string{9: "Deflate64", 14: "LZMA", 98: "PPMd"}
			method := cmp.Or(known[file.Method], fmt.Sprint("number ", file.Method))
			return invalid("%q uses the unsupported compression method %s; zip the files with Deflate", file.Name, method)
		case file.UncompressedSize64 > room:
			return invalid("the zip unpacks to more than the limit of %s", failure.Size(cmp.Or(max(maxBytes, 0), math.MaxInt64)))
		}
		room -= file.UncompressedSize64
	}
	return nil
}

func unpackEntry(ctx context.Context, file *zip.File, name string, names names, to *tree.Writer) error {
	// Info-ZIP gives the type of a pipe to what it has read from one.
	entry := tree.Entry{Name: name, Mode: file.Mode() &^ fs.ModeNamedPipe}
	if entry.Mode.IsDir() || isFolderName(name) {
		entry.Mode = fs.ModeDir
		return to.Add(ctx, entry, nil)
	}
	content, err := file.Open()
	if err != nil {
		return invalid("%q is damaged: %v", name, err)
	}
	defer content.Close()
	if entry.Mode.Type() != fs.ModeSymlink {
		entry.Size = int64(file.UncompressedSize64)
		return to.Add(ctx, entry, content)
	}
	target, err := io.ReadAll(io.LimitReader(content, tree.MaxPathBytes+1))
	if err != nil {
		return invalid("%q is damaged: %v", name, err)
	}
	entry.Target = names.target(string(target))
	return to.Add(ctx, entry, nil)
}
