package e2e

// The local cluster's builders install from one address on the node, where this file serves npm's and PyPI's protocols.
//
//	r := packageRegistry(t)                                  // starts the server, if this process has not yet
//	name := r.publishNPM(t, `module.exports = "hello";`)     // version 1.0.0 of a new package: require(name)
//	name := r.publishPyPI(t, `WORD = "hello"`)               // the same for pip: import name
//	r.requests(name)                                         // how often the package's index or file was asked for
//	release := r.hold(t, name)                               // keeps its file back, and so a build running, until release()
//
// Any other name gets a 404, but for the real packages that deploy/examples depend on: slugify 1.6.6 from npm and
// humanize 4.12.3 for pip, which hack/install-tools.sh provides.

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/wait"
)

// registry holds one version of each package. npm and PyPI share its names.
type registry struct {
	url string

	mu       sync.Mutex
	packages map[string]*registryPackage
}

type registryPackage struct {
	version, filename string
	content           []byte
	requests          int
	// held, if set, is closed when the file may be served.
	held chan struct{}
}

// packageRegistry returns the registry of this process, which serves until the process ends.
func packageRegistry(t testing.TB) *registry {
	t.Helper()
	r, err := startRegistry()
	require.NoError(t, err)
	return r
}

var startRegistry = sync.OnceValues(func() (*registry, error) {
	address, folder := os.Getenv("BUILD_REGISTRY_ADDRESS"), os.Getenv("BUILD_REGISTRY_PACKAGES")
	if address == "" || folder == "" {
		return nil, errors.New("BUILD_REGISTRY_ADDRESS or BUILD_REGISTRY_PACKAGES is not set: run `make up` and `. .local/env`")
	}
	r := &registry{url: "http://" + address, packages: map[string]*registryPackage{}}
	if err := r.addDownloads(folder); err != nil {
		return nil, err
	}
	listener, err := listenOnceFree(address)
	if err != nil {
		return nil, fmt.Errorf("the registry needs the cluster's network (`fission-local exec`), and its port: %w", err)
	}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /npm/{name}", r.with(r.serveNPMIndex))
	mux.HandleFunc("GET /npm/{name}/-/{file}", r.with(serveRegistryFile))
	mux.HandleFunc("GET /pypi/simple/{name}/{$}", r.with(servePyPIIndex))
	mux.HandleFunc("GET /pypi/files/{name}/{file}", r.with(serveRegistryFile))
	go func() { _ = (&http.Server{Handler: mux, ReadHeaderTimeout: waitTimeout}).Serve(listener) }()
	return r, nil
})

// listenOnceFree waits for another run of the tests to give up the address.
func listenOnceFree(address string) (listener net.Listener, err error) {
	_ = wait.PollUntilContextTimeout(context.Background(), tick, waitTimeout, true, func(ctx context.Context) (bool, error) {
		listener, err = new(net.ListenConfig).Listen(ctx, "tcp", address)
		return !errors.Is(err, syscall.EADDRINUSE), nil
	})
	return listener, err
}

// addDownloads adds files named <name>-<version>.tgz and <name>-<version>-<tags>.whl.
func (r *registry) addDownloads(folder string) error {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		parts := strings.Split(strings.TrimSuffix(entry.Name(), ".tgz"), "-")
		if len(parts) < 2 {
			continue
		}
		content, err := os.ReadFile(filepath.Join(folder, entry.Name()))
		if err != nil {
			return err
		}
		r.add(parts[0], parts[1], entry.Name(), content)
	}
	return nil
}

func (r *registry) add(name, version, filename string, content []byte) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.packages[name] = &registryPackage{version: version, filename: filename, content: content}
}

// newPackageName is valid in npm, in PyPI and as a Python module, and no other test has it.
func newPackageName() string { return "dependency" + rand.String(8) }

// publishNPM publishes version 1.0.0 of a package whose index.js is the code, and returns its name.
func (r *registry) publishNPM(t testing.TB, code string) (name string) {
	t.Helper()
	name = newPackageName()
	var content bytes.Buffer
	compressed := gzip.NewWriter(&content)
	archive := tar.NewWriter(compressed)
	require.NoError(t, archive.AddFS(fstest.MapFS{
		"package/package.json": {Mode: 0o644, Data: fmt.Appendf(nil, `{"name": %q, "version": "1.0.0"}`, name)},
		"package/index.js":     {Mode: 0o644, Data: []byte(code)},
	}))
	require.NoError(t, errors.Join(archive.Close(), compressed.Close()))
	r.add(name, "1.0.0", name+"-1.0.0.tgz", content.Bytes())
	return name
}

// publishPyPI publishes version 1.0.0 of a package whose one module is the code, and returns the name of both.
func (r *registry) publishPyPI(t testing.TB, code string) (name string) {
	t.Helper()
	name = newPackageName()
	info := name + "-1.0.0.dist-info/"
	r.add(name, "1.0.0", name+"-1.0.0-py3-none-any.whl", zippedBy(t, zip.Store,
		name+"/__init__.py", code,
		info+"METADATA", "Metadata-Version: 2.1\nName: "+name+"\nVersion: 1.0.0\n",
		info+"WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
		info+"RECORD", name+"/__init__.py,,\n"))
	return name
}

// requests counts those for the index and the file of a published package.
func (r *registry) requests(name string) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.packages[name].requests
}

// hold makes downloads of a published package's file wait until release is called or the test ends. npm and pip give
// up on a download after 15 s, and try it twice more.
func (r *registry) hold(t testing.TB, name string) (release func()) {
	held := make(chan struct{})
	r.mu.Lock()
	defer r.mu.Unlock()
	r.packages[name].held = held
	release = sync.OnceFunc(func() { close(held) })
	t.Cleanup(release)
	return release
}

// with counts a request, and serves it from a copy of the package that it names.
func (r *registry) with(serve func(http.ResponseWriter, *http.Request, registryPackage)) http.HandlerFunc {
	return func(w http.ResponseWriter, request *http.Request) {
		r.mu.Lock()
		found := r.packages[request.PathValue("name")]
		if found == nil {
			r.mu.Unlock()
			http.NotFound(w, request)
			return
		}
		found.requests++
		snapshot := *found
		r.mu.Unlock()
		serve(w, request, snapshot)
	}
}

func (r *registry) serveNPMIndex(w http.ResponseWriter, request *http.Request, p registryPackage) {
	name, sum := request.PathValue("name"), sha512.Sum512(p.content)
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(map[string]any{
		"name":      name,
		"dist-tags": map[string]string{"latest": p.version},
		"versions": map[string]any{p.version: map[string]any{"name": name, "version": p.version, "dist": map[string]string{
			"tarball":   r.url + "/npm/" + name + "/-/" + p.filename,
			"integrity": "sha512-" + base64.StdEncoding.EncodeToString(sum[:]),
		}}},
	})
}

func servePyPIIndex(w http.ResponseWriter, request *http.Request, p registryPackage) {
	name := request.PathValue("name")
	w.Header().Set("Content-Type", "application/vnd.pypi.simple.v1+json")
	_ = json.NewEncoder(w).Encode(map[string]any{
		"meta": map[string]string{"api-version": "1.0"},
		"name": name,
		"files": []any{map[string]any{
			"filename": p.filename,
			"url":      "/pypi/files/" + name + "/" + p.filename,
			"hashes":   map[string]string{"sha256": fmt.Sprintf("%x", sha256.Sum256(p.content))},
		}},
	})
}

func serveRegistryFile(w http.ResponseWriter, request *http.Request, p registryPackage) {
	if request.PathValue("file") != p.filename {
		http.NotFound(w, request)
		return
	}
	if p.held != nil {
		select {
		case <-p.held:
		case <-request.Context().Done():
			return
		}
	}
	http.ServeContent(w, request, p.filename, time.Time{}, bytes.NewReader(p.content))
}
