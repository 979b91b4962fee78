package image

import (
	"context"
	"encoding/base64"
	"fmt"
	"os/exec"
	"path"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/fission-mt/fission-mt/internal/subprocess"
)

const (
	goRoot      = "/usr/local/go"
	goSeedCache = "/usr/local/share/go-cache"
	// With their imports, these are most of what functions use. Compiling Fission has put nearly all in the host's cache.
	goCommonPackages = "net/http time/tzdata encoding/json encoding/xml encoding/csv html/template io/ioutil log/slog math/rand regexp runtime/pprof"
)

// golang builds go-env and go-builder.
func (s Sources) golang(ctx context.Context) (Language, error) {
	toolchain, err := s.goToolchain(ctx)
	if err != nil {
		return Language{}, err
	}
	var images Language
	images.Runtime, err = s.withShell(ctx, "go-env", runAs("/tmp", nil, "/supervisor", "go"), nil, s.program("supervisor"))
	if err != nil {
		return Language{}, err
	}
	env := []string{"GOROOT=" + goRoot, "GOTOOLCHAIN=local", "GOCACHE=/tmp/go-cache", "GO_SEED_CACHE=" + goSeedCache}
	images.Builder, err = s.builder(ctx, "go", env, files{buildCommand: executable(filepath.Join(s.Programs, "gobuild"))}, toolchain)
	return images, err
}

// goToolchain is as much of the host's Go as a build without cgo needs.
func (s Sources) goToolchain(ctx context.Context) (*layer, error) {
	root, err := hostGo(ctx, "env", "GOROOT")
	if err != nil {
		return nil, err
	}
	root = strings.TrimSpace(root)
	// packages.txt is there so that a change of the list changes the cached layer's key.
	content := files{"/usr/local/bin/go": {link: "../go/bin/go"}, goSeedCache + "/packages.txt": {text: goCommonPackages}}
	tools := "/pkg/tool/linux_" + runtime.GOARCH
	for _, name := range []string{"/bin/go", tools + "/asm", tools + "/compile", tools + "/link"} {
		content[goRoot+name] = executable(root + name)
	}
	for _, name := range []string{"/VERSION", "/go.env"} {
		content[goRoot+name] = file{source: root + name}
	}
	for _, dir := range []string{"/src", "/pkg/include"} {
		// Debian's Go links to these folders.
		resolved, err := filepath.EvalSymlinks(root + dir)
		if err != nil {
			return nil, err
		}
		if err := content.addTree(goRoot+dir, resolved, anyOf("cmd", "testdata", "_*", "*_test.go", "*.syso", "*_windows.go", "z*bsd_*", "z*_darwin_*")); err != nil {
			return nil, err
		}
	}
	return cachedLayer(filepath.Join(s.Cache, "go"), content, func(string) error { return content.addCompiledPackages(ctx) })
}

// addCompiledPackages takes the common packages from the host's build cache, where their keys do not depend on GOROOT.
// A package has two files there: its archive, and an entry whose name starts as its build ID does.
func (f files) addCompiledPackages(ctx context.Context) error {
	listing, err := hostGo(ctx, append([]string{"list", "-export", "-deps", "-f", "{{if .Export}}{{.BuildID}} {{.Export}}{{end}}"}, strings.Fields(goCommonPackages)...)...)
	if err != nil {
		return err
	}
	for line := range strings.Lines(listing) {
		buildID, archive, _ := strings.Cut(strings.TrimSpace(line), " ")
		encoded, _, _ := strings.Cut(buildID, "/")
		action, err := base64.RawURLEncoding.DecodeString(encoded)
		if err != nil || len(action) == 0 {
			return fmt.Errorf("cannot read the build ID in %q", line)
		}
		entries, err := filepath.Glob(fmt.Sprintf("%s/%x/%x*-a", path.Dir(path.Dir(archive)), action[:1], action))
		if err != nil || len(entries) != 1 {
			return fmt.Errorf("the Go build cache has %d entries for %s, not one", len(entries), archive)
		}
		for _, source := range []string{archive, entries[0]} {
			name := path.Base(source)
			f[path.Join(goSeedCache, name[:2], name)] = file{source: source}
		}
	}
	return nil
}

// hostGo runs the go command with the settings that it has in the builder.
func hostGo(ctx context.Context, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, "go", args...)
	cmd.Env = append(cmd.Environ(), "CGO_ENABLED=0", "GOFLAGS=-buildvcs=false")
	return subprocess.Output(cmd)
}
