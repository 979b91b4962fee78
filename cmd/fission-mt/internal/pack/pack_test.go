package pack

import (
	"archive/zip"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/fission-mt/fission-mt/cmd/fission-mt/internal/failure"
	"github.com/fission-mt/fission-mt/internal/archive"
)

var roomy = Limits{Zipped: 1 << 20, Unpacked: 1 << 20}

// tree maps paths to contents. A content that begins with "-> " is a link's target.
type tree map[string]string

// write also hides the machine's settings of Git.
func (files tree) write(t *testing.T) (root string) {
	t.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	t.Setenv("XDG_CONFIG_HOME", t.TempDir())
	root = t.TempDir()
	for name, content := range files {
		path := filepath.Join(root, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		if target, isLink := strings.CutPrefix(content, "-> "); isLink {
			require.NoError(t, os.Symlink(target, path))
		} else {
			require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
		}
	}
	return root
}

func zipFolder(t *testing.T, root, below string, limits Limits) (*Archive, error) {
	listing, err := List(t.Context(), root, below)
	if err != nil {
		return nil, err
	}
	a, err := listing.Zip(t.Context(), limits, func(int) {})
	if err == nil {
		t.Cleanup(a.Close)
	}
	return a, err
}

// uploaded returns the names in the zip itself.
func uploaded(t *testing.T, root, below string) (names []string) {
	t.Helper()
	a, err := zipFolder(t, root, below, roomy)
	require.NoError(t, err)
	reader, err := zip.NewReader(a.Zip, a.ZipSize)
	require.NoError(t, err)
	for _, file := range reader.File {
		names = append(names, file.Name)
	}
	return names
}

func TestGitEnvAndTheProjectFileAreNeverUploaded(t *testing.T) {
	const bringAllBack = "!*\n!.env\n!.env.*\n!.git/\n!fission.yaml\n.*ignore\n"
	root := tree{
		"main.py": "", ".environment": "", "lib/util.py": "", ".gitignore": bringAllBack, ".fissionignore": bringAllBack,
		"fission.yaml": "", ".git/config": "", "lib/.git": "gitdir: ../.git/modules/lib", "deep/er/.GIT/HEAD": "",
		".env": "", ".env.production": "", "lib/.ENV": "", "lib/.Env.Local": "", ".env~": "", "#.env#": "", "deep/.env/key": "",
		".env copy": "", ".env - Copy": "", ".env (1)": "", ".env-prod": "", ".env_local": "", ".env2": "",
	}.write(t)
	assert.Equal(t, []string{".environment", "lib/util.py", "main.py"}, uploaded(t, root, "."))
	for _, below := range []string{".git", "deep/.env"} {
		_, err := List(t.Context(), root, below)
		assert.ErrorContains(t, err, "is ever uploaded")
	}
}

func TestIgnoredFilesAreThoseThatGitIgnores(t *testing.T) {
	files := tree{}
	for name := range strings.FieldsSeq(`main.py a.key b.KEEP #note !bang -x ]x a1 ab café config/a.key config/app.py build/out.js build/keep.js
		src/build/x.js src/a/b/a/c.txt src/a/c.txt src/notes.txt logs/today.log logs/old/x.log doc/build`) {
		files[name] = ""
	}
	files["with space "] = ""
	root := files.write(t)
	git := func(args ...string) string {
		command := exec.CommandContext(t.Context(), "git", append([]string{"-C", root}, args...)...)
		command.Env = []string{"GIT_CONFIG_NOSYSTEM=1"}
		output, err := command.Output()
		require.NoError(t, err)
		return string(output)
	}
	git("init", "--quiet")
	for _, patterns := range []string{
		"*.key", "*.key\n!config", "*\n!*/\n!*.py", "build", "build/", "/build", "build/\n!build/keep.js", "build/*\n!build/keep.js",
		"logs/**\n!logs/today.log", "**/a/c.txt", "src/**/c.txt", "src/*.txt", "src/**.txt", "/*\n!/src\n/src/*\n!/src/a",
		"#note", `\#note`, `\!bang`, "a?", "caf*", "a[0-9]", "a[!0-9]", "[!-]x", "[]]x", "[!]]x", "a[[:digit:]]", "src[!x]notes.txt", "a[", "*.key   ", `with space\ `,
	} {
		require.NoError(t, os.WriteFile(filepath.Join(root, ".gitignore"), []byte(patterns+"\n.gitignore\n"), 0o600))
		kept := strings.Split(strings.TrimSuffix(git("ls-files", "-z", "--others", "--exclude-standard"), "\x00"), "\x00")
		assert.ElementsMatch(t, kept, uploaded(t, root, "."), patterns)
	}
}

func TestIgnoreFilesAboveAndBelowCount(t *testing.T) {
	root := tree{
		".gitignore":             "main.py\n",
		"repo/.git/info/exclude": "*.mine\n",
		"repo/.gitignore":        "*.key\n/shop/api/dump.sql\nvendor/\n",
		"repo/shop/.gitignore":   "*.log\n",

		"repo/shop/api/.fissionignore": "tests/\n!vendor/\n",
		"repo/shop/api/lib/.gitignore": "!public.key\ncache\n",
	}
	for name := range strings.FieldsSeq("main.py a.mine a.key a.log dump.sql tests/t.py vendor/v.php vendor/v.key lib/public.key lib/cache/c __pycache__/m.pyc .DS_Store cache") {
		root["repo/shop/api/"+name] = ""
	}
	assert.Equal(t, []string{"cache", "lib/public.key", "main.py", "vendor/v.php"}, uploaded(t, filepath.Join(root.write(t), "repo/shop"), "api"))
}

func TestAWorktreeHasTheExcludesOfItsRepository(t *testing.T) {
	root := tree{
		"repo/.git/info/exclude": "*.mine\n", "repo/.git/worktrees/w/commondir": "../..\n",
		"w/.git": "gitdir: ../repo/.git/worktrees/w\n", "w/main.py": "", "w/a.mine": "",
	}.write(t)
	assert.Equal(t, []string{"main.py"}, uploaded(t, filepath.Join(root, "w"), "."))
}

func TestAFolderThatIsNamedIsUploadedThoughGitIgnoresIt(t *testing.T) {
	for _, ignoring := range []tree{
		{".gitignore": "*.map\ndist/"}, {".gitignore": "*.map\ndist/*"}, {".gitignore": "/dist/**\n*.map\n!docs/a.map"}, {".gitignore": "*.map\n**/dist/**/*"},
		{".gitignore": "*.map\ndist/*\n!dist/.gitkeep"}, {".gitignore": "*.map", "dist/.gitignore": "*\n!.gitignore"},
	} {
		files := tree{"dist/index.js": "", "dist/index.js.map": "", "dist/lib/a.js": "", ".fissionignore": "!dist/"}
		maps.Copy(files, ignoring)
		assert.Equal(t, []string{"dist/index.js", "dist/lib/a.js"}, uploaded(t, files.write(t), "."), ignoring)
		delete(files, ".fissionignore")
		root := files.write(t)
		assert.Equal(t, []string{"index.js", "lib/a.js"}, uploaded(t, root, "dist"), ignoring)
		assert.Equal(t, []string{"a.js"}, uploaded(t, root, "dist/lib"), ignoring)
	}
}

func TestAnAllowListOfGitsHoldsInAFolderThatPathNames(t *testing.T) {
	for _, ignoring := range []tree{
		{".gitignore": "api/*\n!api/main.py"}, {".gitignore": "api/**\n!*.py"}, {".gitignore": "*\n!*/\n!*.py"},
		{"api/.gitignore": "*\n!main.py"}, {".gitignore": "api/*", "api/.gitignore": "!main.py"},
	} {
		files := tree{"api/main.py": "", "api/credentials.json": ""}
		maps.Copy(files, ignoring)
		assert.Equal(t, []string{"main.py"}, uploaded(t, files.write(t), "api"), ignoring)
	}
	_, err := List(t.Context(), tree{".gitignore": "*", "api/main.py": ""}.write(t), "api")
	assert.ErrorContains(t, err, ".gitignore:1: *); a line that names one without wildcards, such as !main.py, brings it back if you add it to api/.fissionignore")
}

func TestOnlyANameOverridesGitAndClutter(t *testing.T) {
	for own, want := range map[string]string{
		"*\n!*.py\n!*.json":         "main.py package.json",
		"!*\n!**/prod.env\n!dis?/":  "main.py notes.txt package.json",
		"*.txt\n!credentials.json":  "credentials.json main.py package.json",
		"*\n!prod.env\n!*.env":      "prod.env",
		"*\n!*/\n!dist/app.js":      "dist/app.js",
		"*\n!*/\n!*.js\n!/dist/lib": "dist/lib/a.js",
		"*\n!dist/\n!*/\n!*.js":     "dist/app.js dist/lib/a.js",
	} {
		root := tree{
			".gitignore": "credentials.json\ndist/", ".fissionignore": own, "main.py": "", "package.json": "", "credentials.json": "", "notes.txt": "",
			"prod.env": "", "dist/app.js": "", "dist/lib/a.js": "",
		}.write(t)
		assert.Equal(t, strings.Fields(want), uploaded(t, root, "."), own)
	}
}

func TestWhatIsLeftOutIsListedWithItsRule(t *testing.T) {
	t.Chdir(tree{
		".gitignore": "# Logs\r\n\r\nlogs/\r\n!*.env", ".fissionignore": "*.md", "main.py": "", "lib/a.md": "", "logs/a/b": "", ".env": "",
		".flaskenv": "", "Prod.ENV": "", "prod.env": "", "venv/pyvenv.cfg": "", "venv/bin/python": "-> /usr/bin/python3",
	}.write(t))
	listing, err := List(t.Context(), ".", ".")
	require.NoError(t, err)
	assert.Equal(t, []File{{Name: "main.py"}}, listing.Files)
	assert.Equal(t, []Omission{
		{".env", "never uploaded"}, {".fissionignore", "clutter"}, {".flaskenv", "clutter"}, {".gitignore", "clutter"}, {"Prod.ENV", "clutter"},
		{"lib/a.md", ".fissionignore:1: *.md"}, {"logs/", ".gitignore:3: logs/"}, {"prod.env", "clutter"}, {"venv/", "clutter: a virtual environment of Python"},
	}, listing.LeftOut)
}

func TestGitsGlobalFileCounts(t *testing.T) {
	home := tree{
		".config/git/ignore": "a*", "xdg/git/ignore": "b*", "mine": "c*", "config": "[core]\nexcludesFile = ~/mine", "broken": "[core",
		"p/.gitignore": "!*2", "p/a1": "", "p/a2": "", "p/b1": "", "p/c1": "",
	}.write(t)
	root := filepath.Join(home, "p")
	t.Setenv("HOME", home)
	t.Setenv("XDG_CONFIG_HOME", "")
	assert.Equal(t, []string{"a2", "b1", "c1"}, uploaded(t, root, "."))
	t.Setenv("XDG_CONFIG_HOME", filepath.Join(home, "xdg"))
	assert.Equal(t, []string{"a1", "a2", "c1"}, uploaded(t, root, "."))
	t.Setenv("GIT_CONFIG_GLOBAL", filepath.Join(home, "config"))
	assert.Equal(t, []string{"a1", "a2", "b1"}, uploaded(t, root, "."))
	t.Setenv("GIT_CONFIG_GLOBAL", filepath.Join(home, "broken"))
	_, err := List(t.Context(), root, ".")
	require.ErrorContains(t, err, "git config cannot say")
	t.Setenv("PATH", "")
	assert.Equal(t, []string{"a1", "a2", "c1"}, uploaded(t, root, "."), "without Git, the default file counts")
}

func TestAnIgnoreFileIgnoresHoweverItWasSaved(t *testing.T) {
	const patterns = "secret.txt\r\nclé.pem\r\n"
	inUTF16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(patterns)
	require.NoError(t, err)
	folder := func(saved string) string {
		return tree{".gitignore": saved, "main.py": "", "secret.txt": "", "clé.pem": ""}.write(t)
	}
	for _, saved := range []string{patterns, "\uFEFF" + patterns, inUTF16, "secret.txt \rclé.pem\t", "secret.txt\ncl\xe9.pem", "secret.txt\ncle\u0301.pem"} {
		assert.Equal(t, []string{"main.py"}, uploaded(t, folder(saved), "."), "%q", saved)
	}
	_, err = List(t.Context(), folder("*.log\n"+inUTF16[2:]), ".")
	assert.ErrorContains(t, err, ".gitignore is not in UTF-8")
}

func TestALinkUploadsNothingThatWouldStayOut(t *testing.T) {
	for target, cause := range map[string]string{
		".env":        "the link link leads to .env, which is not uploaded",
		".git":        "leads to .git, which is not uploaded",
		"a.key":       "leads to a.key, which is not uploaded",
		"../outside":  "leads out of the function's folder",
		"..":          "leads out of the function's folder",
		"nothing.txt": "leads nowhere",
	} {
		root := tree{"outside": "", "f/main.py": "", "f/.env": "", "f/.git/HEAD": "", "f/.gitignore": "*.key", "f/a.key": "", "f/link": "-> " + target}.write(t)
		_, err := List(t.Context(), root, "f")
		assert.ErrorContains(t, err, cause)
		assert.Equal(t, failure.Invalid, failure.KindOf(err))
	}
	root := tree{"elsewhere/main.py": "", "project/code": "-> ../elsewhere"}.write(t)
	_, err := List(t.Context(), filepath.Join(root, "project"), "code")
	assert.ErrorContains(t, err, "leads out of the project")
}

func TestTheDigestIsTheConsolesAndNeedsNoExecutableBit(t *testing.T) {
	root := tree{"main.py": "pass\n", "bin/run": "#!/bin/sh\n", "bin/.env": "", "tools": "-> bin"}.write(t)
	require.NoError(t, os.Chmod(filepath.Join(root, "main.py"), 0o755))
	want, err := archive.FromFiles([]archive.File{
		{Name: "main.py", Content: []byte("pass\n")},
		{Name: "bin/run", Content: []byte("#!/bin/sh\n"), Executable: true},
		{Name: "tools", Content: []byte("bin"), Link: true},
	})
	require.NoError(t, err)
	got, err := zipFolder(t, root, ".", roomy)
	require.NoError(t, err)
	assert.Equal(t, want.Digest(), got.Digest)
}

func TestAFolderOverALimitIsRefusedWithItsLargestParts(t *testing.T) {
	root := tree{"main.py": "pass", "data/a": strings.Repeat("a", 2048), "data/b": strings.Repeat("b", 2048), "video": strings.Repeat("v", 1024)}.write(t)
	temporary := t.TempDir()
	t.Setenv("TMPDIR", temporary)
	for cause, limits := range map[string]Limits{"the files have 5.0 KiB": {Zipped: 1 << 20, Unpacked: 4096}, "the zip has": {Zipped: 100, Unpacked: 1 << 20}} {
		_, err := zipFolder(t, root, ".", limits)
		assert.ErrorContains(t, err, cause)
		assert.ErrorContains(t, err, "The largest are data/ (4.0 KiB), video (1.0 KiB), main.py (4 B)")
	}
	left, err := os.ReadDir(temporary)
	require.NoError(t, err)
	assert.Empty(t, left)
}
