package ziparchive_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fission-mt/fission-mt/internal/agent/testtree"
	"github.com/fission-mt/fission-mt/internal/agentapi"
)

// FuzzUnpack takes a zip's bytes, or else a list of entries, one to a line: few changed bytes would get a link's target
// past its checksum.
func FuzzUnpack(f *testing.F) {
	f.Add(zipOf(f, file("a/b", "1").by(8), file("c", "a/b").with(fs.ModeSymlink)))
	f.Add(withEnd64(zipOf(f, file(`a\b`, "1").by(93), file("../c", "")), 2, 0))
	for _, list := range []string{
		"a/b/c\nd>a/b\ne>d/../../a", "a>.\nb>a/..", "a/b>..\nc>a/b/../neighbor", "a>..\na/escaped", "a/\nb>a\nb/c", "a>b\nb>a", "a>x/../..\n..\\b",
	} {
		f.Add([]byte(list))
	}
	f.Fuzz(func(t *testing.T, input []byte) {
		if len(input) > 10_000 {
			return
		}
		if !strings.HasPrefix(string(input), "PK") {
			input = zipOfList(t, string(input))
		}
		around, err := filepath.EvalSymlinks(t.TempDir())
		require.NoError(t, err)
		testtree.Tree{"pod/code/": "", "pod/neighbor": "untouched"}.Write(t, around)
		folder := around + "/pod/code"

		err = unpackTo(t, folder, input)
		require.True(t, err == nil || agentapi.HasCode(err, agentapi.InvalidArchive), "%v", err)
		size := 0
		for name, content := range testtree.Read(t, around) {
			if name == "pod/neighbor" {
				require.Equal(t, "untouched", content)
				continue
			}
			require.True(t, strings.HasPrefix(name, "pod/code/"), "%q landed outside", name)
			info, err := os.Lstat(around + "/" + name)
			require.NoError(t, err)
			if info.Mode().IsRegular() {
				size += len(content)
			}
			if target, err := filepath.EvalSymlinks(around + "/" + name); err == nil {
				require.True(t, strings.HasPrefix(target+"/", folder+"/"), "%q points to %q", name, target)
			}
		}
		require.LessOrEqual(t, size, maxBytes+1)
	})
}

// zipOfList makes a link of each line "name>target", and a file or a folder of any other.
func zipOfList(t *testing.T, list string) []byte {
	var entries []entry
	for line := range strings.SplitSeq(list, "\n") {
		name, target, isLink := strings.Cut(line, ">")
		if isLink && !strings.HasSuffix(name, "/") {
			entries = append(entries, file(name, target).with(fs.ModeSymlink))
		} else {
			entries = append(entries, file(name, ""))
		}
	}
	return zipOf(t, entries...)
}
