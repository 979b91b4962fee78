package ziparchive_test

import (
	"archive/zip"
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/ulikunitz/xz"

	"github.com/fission-mt/fission-mt/internal/agent/testtree"
	"github.com/fission-mt/fission-mt/internal/agent/tree"
	"github.com/fission-mt/fission-mt/internal/agent/ziparchive"
	"github.com/fission-mt/fission-mt/internal/agentapi"
)

const maxBytes = 1 << 20

// entry is made on Windows unless it has a mode.
type entry struct {
	zip.FileHeader
	mode    fs.FileMode
	content string
}

func file(name, content string) entry {
	return entry{FileHeader: zip.FileHeader{Name: name}, content: content}
}

func (e entry) with(mode fs.FileMode) entry {
	e.mode = mode
	return e
}

func (e entry) by(method uint16) entry {
	e.Method = method
	return e
}

// xzWriter writes nothing before its first byte, since archive/zip makes a compressor before it writes the header.
type xzWriter struct {
	bytes.Buffer
	to io.Writer
}

func (w *xzWriter) Close() error {
	compressor, err := xz.WriterConfig{DictCap: 4096}.NewWriter(w.to)
	if err != nil {
		return err
	}
	_, _ = compressor.Write(w.Bytes())
	return compressor.Close()
}

func zipOf(t testing.TB, entries ...entry) []byte {
	var zipped bytes.Buffer
	writer := zip.NewWriter(&zipped)
	writer.RegisterCompressor(93, zstd.ZipCompressor())
	for _, method := range []uint16{9, 95} {
		writer.RegisterCompressor(method, func(to io.Writer) (io.WriteCloser, error) { return &xzWriter{to: to}, nil })
	}
	for _, e := range entries {
		if e.mode != 0 {
			e.SetMode(e.mode)
		}
		content, err := writer.CreateHeader(&e.FileHeader)
		require.NoError(t, err)
		_, err = io.WriteString(content, e.content)
		require.NoError(t, err)
	}
	require.NoError(t, writer.Close())
	return zipped.Bytes()
}

func unpackTo(t *testing.T, folder string, zipped []byte) error {
	root, err := os.OpenRoot(folder)
	require.NoError(t, err)
	defer root.Close()
	return ziparchive.Unpack(t.Context(), bytes.NewReader(zipped), int64(len(zipped)), tree.NewWriter(root, maxBytes))
}

func TestZipsAsPeopleMakeThem(t *testing.T) {
	bzip2, err := os.ReadFile("testdata/bzip2.zip")
	require.NoError(t, err)
	cyrillic := file("\xa4.txt", "1")
	cyrillic.Extra = binary.LittleEndian.AppendUint32([]byte{0x75, 0x70, 11, 0, 1}, crc32.ChecksumIEEE([]byte(cyrillic.Name)))
	cyrillic.Extra = append(cyrillic.Extra, "д.txt"...)

	for name, test := range map[string]struct {
		zipped   []byte
		expected testtree.Tree
	}{
		"empty":             {zipOf(t), testtree.Tree{}},
		"no folder entries": {zipOf(t, file("a/b/c", "1")), testtree.Tree{"a/b/c": "1"}},
		"folders last":      {zipOf(t, file("a/b", "1"), file("a/", ""), file("c/", "")), testtree.Tree{"a/b": "1", "c/": ""}},
		"dots":              {zipOf(t, file("./", ""), file("./a//b", "1"), file("a/../c", "2")), testtree.Tree{"a/b": "1", "c": "2"}},
		"backslashes":       {zipOf(t, file(`a\`, ""), file(`a\b`, "1"), file(`a/c\d`, "2")), testtree.Tree{"a/b": "1", "a/c/d": "2"}},
		"backslash on Unix": {zipOf(t, file(`a/b\x2d`, "1").with(0o644)), testtree.Tree{`a/b\x2d`: "1"}},
		"duplicates":        {zipOf(t, file("a", "the first"), file("a", "last"), file("A", "other")), testtree.Tree{"a": "last", "A": "other"}},
		"code page 437":     {zipOf(t, file("caf\x82", "1")), testtree.Tree{"café": "1"}},
		"a name in UTF-8":   {zipOf(t, cyrillic), testtree.Tree{"д.txt": "1"}},
		"read from a pipe":  {zipOf(t, file("-", "1").with(fs.ModeNamedPipe|0o600)), testtree.Tree{"-": "1"}},
		"Finder": {
			zipOf(t, file("cafe\u0301", "1"), file("l", "cafe\u0301").with(fs.ModeSymlink), file("__MACOSX/", ""), file("__MACOSX/._l", ""), file(".DS_Store", "")),
			testtree.Tree{"caf\u00e9": "1", "l": testtree.Link + "caf\u00e9"},
		},
		"both forms of an accent": {zipOf(t, file("e\u0301", "1"), file("\u00e9", "2")), testtree.Tree{"e\u0301": "1", "\u00e9": "2"}},
		"bzip2":                   {bzip2, testtree.Tree{"main.py": "code"}},
		"methods": {
			zipOf(t, file("a", "1").by(zip.Deflate), file("b", "2").by(93), file("c", "3").by(93), file("d", "4").by(95)),
			testtree.Tree{"a": "1", "b": "2", "c": "3", "d": "4"},
		},
		"marked for splitting": {append([]byte("PK00"), zipOf(t, file("a", "1"))...), testtree.Tree{"a": "1"}},
		"padded":               {append(zipOf(t, file("a", "1")), make([]byte, 1000)...), testtree.Tree{"a": "1"}},
		"Zip64":                {withEnd64(zipOf(t, file("a", "1")), 1, 0), testtree.Tree{"a": "1"}},
	} {
		t.Run(name, func(t *testing.T) {
			folder := t.TempDir()
			assert.True(t, ziparchive.Is(test.zipped[:ziparchive.HeadBytes]))
			require.NoError(t, unpackTo(t, folder, test.zipped))
			assert.Equal(t, test.expected, testtree.Read(t, folder))
		})
	}
}

func TestOtherFilesAreNoZips(t *testing.T) {
	for _, head := range []string{"", "PK", "PK00 = 1", "#!/bin/s", "\x1f\x8b"} {
		assert.False(t, ziparchive.Is([]byte(head)), head)
	}
}

// withEnd64 gives a zip the last records of Zip64, which state that many entries, and a directory so much larger.
func withEnd64(zipped []byte, entries, moreBytes uint64) []byte {
	order := binary.LittleEndian
	body, end := zipped[:len(zipped)-22], zipped[len(zipped)-22:]
	// The record's size, two versions and two disks' numbers.
	result := order.AppendUint64(append(bytes.Clone(body), "PK\x06\x06"...), 44)
	result = order.AppendUint64(append(result, 45, 0, 45, 0), 0)
	for _, field := range []uint64{entries, entries, uint64(order.Uint32(end[12:])) + moreBytes, uint64(order.Uint32(end[16:]))} {
		result = order.AppendUint64(result, field)
	}
	result = order.AppendUint32(order.AppendUint64(append(result, "PK\x06\x07\x00\x00\x00\x00"...), uint64(len(body))), 1)
	return append(result, "PK\x05\x06\x00\x00\x00\x00"+strings.Repeat("\xff", 12)+"\x00\x00"...)
}

// withRepeatedHeader returns a zip of one entry whose directory lists it many times, and still states that there is one.
func withRepeatedHeader(zipped []byte, times int) []byte {
	start, end := bytes.Index(zipped, []byte("PK\x01\x02")), len(zipped)-22
	return bytes.Join([][]byte{zipped[:start], bytes.Repeat(zipped[start:end], times), zipped[end:]}, nil)
}

func TestBadZipsAreRefusedWithTheCause(t *testing.T) {
	good := zipOf(t, file("a", "content"))
	encrypted := file("secret", "1")
	encrypted.Flags = 1
	understated := zipOf(t, file("bomb", strings.Repeat("0", 2*maxBytes)).by(zip.Deflate))
	binary.LittleEndian.PutUint32(understated[bytes.Index(understated, []byte("PK\x01\x02"))+24:], 10)
	half := strings.Repeat("0", maxBytes/2+1)

	for _, test := range []struct {
		zipped []byte
		words  string
	}{
		{good[:len(good)-10], "truncated"},
		{bytes.Replace(good, []byte("content"), []byte("changed"), 1), `"a" is damaged`},
		{bytes.Replace(zipOf(t, file("a", "1").by(95)), []byte("7zXZ"), []byte("none"), 1), `"a" is damaged`},
		{understated, `"bomb" is damaged`},
		{zipOf(t, encrypted), "the zip is encrypted"},
		{zipOf(t, file("a", "1").by(9)), "Deflate64"},
		{zipOf(t, file("null", "").with(fs.ModeDevice|fs.ModeCharDevice)), `"null" is a device`},
		{zipOf(t, file(`..\a`, "")), `"../a" leads out`},
		{zipOf(t, file("a", strings.Repeat("b", 5000)).with(fs.ModeSymlink)), "too long"},
		{zipOf(t, file("a", half), file("b", half)), "unpacks to more than the limit of 1 MiB"},
		{withEnd64(good, tree.MaxEntries+1, 0), "more entries than the limit of 250000"},
		{withEnd64(good, 1, 32<<20), "list of its files is larger than the limit of 32 MiB"},
		{withRepeatedHeader(good, 4<<16+1), "more entries than the limit of 250000"},
		{withRepeatedHeader(zipOf(t, file(strings.Repeat("a", 60_000), "")), 600), "list of its files is larger than the limit of 32 MiB"},
	} {
		err := unpackTo(t, t.TempDir(), test.zipped)
		assert.True(t, agentapi.HasCode(err, agentapi.InvalidArchive), test.words)
		assert.ErrorContains(t, err, test.words)
	}
}
