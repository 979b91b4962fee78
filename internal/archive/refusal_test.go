package archive_test

import (
	"bytes"
	"encoding/binary"
	"io/fs"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fission-mt/fission-mt/internal/archive"
)

// Fields of a header in the central directory.
const (
	checksumField = 16
	sizeField     = 24
	offsetField   = 42
)

func withLastHeader(zipped []byte, field int, value uint32) []byte {
	binary.LittleEndian.PutUint32(zipped[bytes.LastIndex(zipped, []byte("PK\x01\x02"))+field:], value)
	return zipped
}

type mistake struct {
	zipped []byte
	cause  string
}

func mistakes(t testing.TB) []mistake {
	named := func(names ...string) []byte {
		var members []member
		for _, name := range names {
			members = append(members, file(name, "x"))
		}
		return zipOf(t, members...)
	}
	return []mistake{
		{nil, "empty"},
		{zipOf(t), "no files"},
		{zipOf(t, file("app/", ""), file(".DS_Store", "x")), "no files"},
		{[]byte("def main(): pass"), "not a zip"},
		{testdata(t, "app.tar.gz"), "tar.gz"},
		{testdata(t, "app.7z"), "7z file"},
		{[]byte("Rar!\x1a\x07\x01\x00"), "RAR file"},
		{append(append(make([]byte, 257), "ustar"...), named("a")...), "tar file"},
		{testdata(t, "info-zip.zip")[:300], "truncated"},
		{testdata(t, "password.zip"), "encrypted"},
		{testdata(t, "aes.zip"), "encrypted"},
		{testdata(t, "deflate64.zip"), "method Deflate64"},
		{named("caf\x82.py"), "not in UTF-8"},
		{named("a/b", `.\a\b`), `duplicate name: "a/b"`},
		{named("café", "cafe\u0301"), "duplicate"},
		{named("a", "a/b/c"), `"a" is both a file and a folder`},
		{named("a/b/c", "a"), `"a" is both a file and a folder`},
		{named(""), "without a name"},
		{named("a\nb"), `"a\nb" has a control character`},
		{named("../a"), "outside"},
		{named(`a\..\..\b`), "outside"},
		{named("/a"), "absolute"},
		{named(`C:\a`), "absolute"},
		{named(`\\host\a`), "absolute"},
		{named(strings.Repeat("a", 256)), "too long"},
		{named(strings.Repeat("a/", 20_000) + "a"), "too long"},
		{named(strings.Repeat("a/", 32) + "a"), "levels deep"},
		{zipOf(t, withMode("a", fs.ModeSymlink)), "symbolic link"},
		{zipOf(t, link("bin/up", "../..")), `"bin/up", to "../..", leads out of the package`},
		{zipOf(t, link("etc", "/etc")), "is absolute"},
		{zipOf(t, link("a", "."), link("b", "a/..")), "leads out of the package"},
		{zipOf(t, withMode("a", fs.ModeDevice)), "device"},
		{zipOf(t, withMode("a", fs.ModeNamedPipe)), "special file"},
		{withLastHeader(named("a"), checksumField, 1), `"a" is damaged`},
		{withLastHeader(zipOf(t, file("a", strings.Repeat("0", 10<<20))), sizeField, 10), `"a" is damaged`},
		{withLastHeader(named("a", "b"), offsetField, 0), "overlap"},
		{withLastHeader(named("a", "b"), offsetField, 1), `data of "b" is missing`},
	}
}

func TestAMistakeIsNamed(t *testing.T) {
	for i, row := range mistakes(t) {
		_, err := archive.Read(row.zipped, limit)
		require.ErrorContains(t, err, row.cause, "row %d", i)
		assert.NotErrorIs(t, err, archive.ErrTooLarge, "row %d", i)
		assert.Less(t, len(err.Error()), 300, "row %d", i)
	}
}

func TestLimits(t *testing.T) {
	half := strings.Repeat("0", limit/2)
	_, err := archive.Read(zipOf(t, file("a", half), file("b", half)), limit)
	assert.NoError(t, err)

	for name, zipped := range map[string][]byte{
		"packed":   make([]byte, limit+1),
		"unpacked": zipOf(t, file("a", half), file("b", half+"0")),
		"claimed":  withLastHeader(zipOf(t, file("a", "")), sizeField, 1<<31),
		"as UTF-8": zipOf(t, file("a.py", "\xff\xfe"+strings.Repeat("\x2d\x4e", limit/2-1))),
	} {
		_, err := archive.Read(zipped, limit)
		assert.ErrorIs(t, err, archive.ErrTooLarge, name)
	}
}

func TestTheListOfFilesIsBounded(t *testing.T) {
	folders := func(count int, suffix string) []byte {
		members := []member{file("main.py", "")}
		for i := range count {
			members = append(members, file(strconv.Itoa(i)+suffix, ""))
		}
		return zipOf(t, members...)
	}
	many := folders(60_000, "/")
	for cause, zipped := range map[string][]byte{
		"60001 entries, and the limit is 60000":     many,
		"files and folders than the limit of 60000": folders(2000, strings.Repeat("/a", 31)+"/"),
		"list of files is longer":                   withStatedDirectory(folders(1, "/"), 2, 13<<20),
		"targets of its symbolic links":             zipOf(t, link("a", strings.Repeat("a", 2<<20))),
	} {
		_, err := archive.Read(zipped, 50<<20)
		assert.ErrorIs(t, err, archive.ErrTooLarge, cause)
		assert.ErrorContains(t, err, cause)
	}

	understated := &countingReader{Reader: bytes.NewReader(withStatedDirectory(many, 1, 0))}
	_, err := archive.Clean(t.Context(), nil, understated, understated.Size(), limit)
	assert.ErrorContains(t, err, "damaged")
	assert.Less(t, understated.bytes, 512<<10)
}

// withStatedDirectory changes the record at the zip's end. A size of 0 stays as it is.
func withStatedDirectory(zipped []byte, entries uint16, size uint32) []byte {
	zipped = bytes.Clone(zipped)
	end := zipped[len(zipped)-22:]
	binary.LittleEndian.PutUint16(end[10:], entries)
	if size > 0 {
		binary.LittleEndian.PutUint32(end[12:], size)
	}
	return zipped
}

type countingReader struct {
	*bytes.Reader
	bytes int
}

func (r *countingReader) ReadAt(buffer []byte, offset int64) (int, error) {
	r.bytes += len(buffer)
	return r.Reader.ReadAt(buffer, offset)
}

func FuzzRead(f *testing.F) {
	for _, zipped := range usersZips(f) {
		f.Add(zipped)
	}
	for _, row := range mistakes(f) {
		if len(row.zipped) < 2000 {
			f.Add(row.zipped)
		}
	}
	f.Fuzz(func(t *testing.T, zipped []byte) {
		files, err := archive.Read(zipped, limit)
		if err != nil {
			return
		}
		reread, err := archive.Read(pack(t, files), 10*limit)
		require.NoError(t, err)
		require.Len(t, reread, len(files))
		size := 0
		for i, file := range files {
			require.Equal(t, file.Name, reread[i].Name)
			size += len(file.Content)
		}
		require.LessOrEqual(t, size, limit)
	})
}
