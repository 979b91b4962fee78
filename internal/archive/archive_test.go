package archive_test

import (
	"archive/zip"
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fission-mt/fission-mt/internal/archive"
)

const limit = 100 << 10

type member struct {
	zip.FileHeader
	content string
}

func file(name, content string) member {
	return member{zip.FileHeader{Name: name, Method: zip.Deflate}, content}
}

func withMode(name string, mode fs.FileMode) member {
	m := file(name, "")
	m.SetMode(mode)
	return m
}

func link(name, target string) member {
	m := file(name, target)
	m.SetMode(fs.ModeSymlink | 0o777)
	return m
}

func TestALinkThatStaysInsideIsKept(t *testing.T) {
	files, err := archive.Read(zipOf(t, file("node_modules/tool/cli.js", "cli"), link("node_modules/.bin/tool", "../tool/cli.js")), limit)
	require.NoError(t, err)
	files, err = archive.Read(pack(t, files), limit)
	require.NoError(t, err)
	assert.Equal(t, archive.File{Name: "node_modules/.bin/tool", Content: []byte("../tool/cli.js"), Executable: true, Link: true, Dependency: true}, files[0])
}

// zipOf writes data descriptors, as Finder does, and MS-DOS attributes, as Windows does.
func zipOf(t testing.TB, members ...member) []byte {
	t.Helper()
	var zipped bytes.Buffer
	writer := zip.NewWriter(&zipped)
	for _, member := range members {
		entry, err := writer.CreateHeader(&member.FileHeader)
		require.NoError(t, err)
		_, err = entry.Write([]byte(member.content))
		require.NoError(t, err)
	}
	require.NoError(t, writer.Close())
	return zipped.Bytes()
}

func bytesOf(t testing.TB, zipped *archive.Zip) []byte {
	t.Helper()
	content, err := io.ReadAll(io.NewSectionReader(zipped, 0, zipped.Size()))
	require.NoError(t, err)
	return content
}

func pack(t testing.TB, files []archive.File) []byte {
	t.Helper()
	zipped, err := archive.FromFiles(files)
	require.NoError(t, err)
	return bytesOf(t, zipped)
}

// project is what each zip in testdata was made from.
func project() []archive.File {
	return []archive.File{
		{Name: "app/lib/café.txt", Content: []byte("menu\n")},
		{Name: "app/main.py", Content: []byte("def main(): return 'hello hello hello hello hello hello hello hello'\n")},
	}
}

func testdata(t testing.TB, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", name))
	require.NoError(t, err)
	return data
}

func usersZips(t testing.TB) map[string][]byte {
	menu, main := string(project()[0].Content), string(project()[1].Content)
	codePage := file("app/lib/caf\x82.txt", menu)
	field := append(binary.LittleEndian.AppendUint32([]byte{1}, crc32.ChecksumIEEE([]byte(codePage.Name))), "app/lib/café.txt"...)
	codePage.Extra = append([]byte{0x75, 0x70, byte(len(field)), 0}, field...)
	zips := map[string][]byte{
		"PowerShell": zipOf(t, file(`app\lib\`, ""), file(`app\main.py`, main), file(`app\lib\café.txt`, menu)),
		"code page":  zipOf(t, file("app/main.py", main), codePage, file("app/Thumbs.db", "x"), file("app/desktop.ini", "x")),
		"Finder": zipOf(t, file("app/", ""), file("app/.DS_Store", "x"), file("app/main.py", main), file("app/._main.py", "\x00\x05"),
			file("app/Icon\r", ""), file("app/lib/cafe\u0301.txt", menu), file("__MACOSX/", ""), file("__MACOSX/app/._lib", "\x00\x05")),
	}
	for _, name := range []string{"info-zip.zip", "info-zip-64.zip", "info-zip-piped.zip", "7-zip.zip", "bsdtar.zip", "python.zip"} {
		zips[name] = testdata(t, name)
	}
	return zips
}

func TestEveryToolGivesTheSameFiles(t *testing.T) {
	for tool, zipped := range usersZips(t) {
		files, err := archive.Read(zipped, limit)
		assert.NoError(t, err, tool)
		assert.Equal(t, project(), files, tool)
	}
}

func TestSourceWithABOMBecomesUTF8(t *testing.T) {
	const text = "x = 'é😀'\r\n"
	encode := func(order binary.AppendByteOrder) string {
		var encoded []byte
		for _, unit := range utf16.Encode([]rune("\ufeff" + text)) {
			encoded = order.AppendUint16(encoded, unit)
		}
		return string(encoded)
	}
	read := func(name, content string) string {
		files, err := archive.Read(zipOf(t, file(name, content)), limit)
		require.NoError(t, err)
		return string(files[0].Content)
	}
	for _, saved := range []string{"\ufeff" + text, encode(binary.LittleEndian), encode(binary.BigEndian)} {
		for _, name := range []string{"a.py", "a.js", "a.mjs", "a.cjs", "a.go", "a.php", "a.rb", "a.json", "app/go.mod"} {
			assert.Equal(t, text, read(name, saved), name)
		}
		assert.Equal(t, saved, read("data.csv", saved))
	}
	for _, withoutBOM := range []string{"", "\xff", "\xef\xbb", "caf\xe9", "x\x00=\x00", "a\ufeff"} {
		assert.Equal(t, withoutBOM, read("a.py", withoutBOM))
	}
}

func TestFromFilesIsDeterministicAndReadableByAll(t *testing.T) {
	files := append(project(), archive.File{Name: "build.sh", Content: []byte("#!/bin/sh\n"), Executable: true})
	zipped := pack(t, files)
	reread, err := archive.Read(zipped, limit)
	require.NoError(t, err)
	assert.Equal(t, files, reread)

	slices.Reverse(reread)
	assert.Equal(t, zipped, pack(t, reread))

	reader, err := zip.NewReader(bytes.NewReader(zipped), int64(len(zipped)))
	require.NoError(t, err)
	assert.Equal(t, fs.FileMode(0o644), reader.File[0].Mode())
	assert.Equal(t, fs.FileMode(0o755), reader.File[2].Mode())
}

func TestFromFilesRefusesWhatCannotBeUnpacked(t *testing.T) {
	for cause, files := range map[string][]archive.File{
		"no files":          nil,
		"outside":           {{Name: "../a"}},
		"name of a folder":  {{Name: "a/"}},
		"without a name":    {{Name: ""}},
		"too long":          {{Name: strings.Repeat("a", 70_000)}},
		"leads out":         {{Name: "a", Content: []byte(".."), Link: true}},
		"duplicate":         {{Name: "a"}, {Name: "a"}},
		"file and a folder": {{Name: "a"}, {Name: "a/b"}},
	} {
		_, err := archive.FromFiles(files)
		assert.ErrorContains(t, err, cause)
	}
}
