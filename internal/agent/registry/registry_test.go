package registry_test

import (
	"archive/tar"
	"bytes"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	memory "github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/validate"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fission-mt/fission-mt/internal/agent/registry"
	"github.com/fission-mt/fission-mt/internal/agent/testtree"
	"github.com/fission-mt/fission-mt/internal/agent/transfer"
	"github.com/fission-mt/fission-mt/internal/agent/tree"
	"github.com/fission-mt/fission-mt/internal/agentapi"
)

const maxBytes = 10_000

// interceptor gets each request in the registry's place.
type interceptor func(w http.ResponseWriter, r *http.Request, registry http.Handler)

// fixture is a registry with a client.
type fixture struct {
	registry.Client
	t         *testing.T
	host      string
	intercept atomic.Pointer[interceptor]
}

func newFixture(t *testing.T) *fixture {
	f := &fixture{t: t}
	images := memory.New(memory.Logger(log.New(io.Discard, "", 0)))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if intercept := f.intercept.Load(); intercept != nil {
			(*intercept)(w, r, images)
		} else {
			images.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(server.Close)
	f.host = server.Listener.Addr().String()
	f.Client = registry.Client{InsecureHosts: []string{f.host}, Timeouts: transfer.Timeouts{Dial: time.Minute, Stall: time.Minute, Retry: time.Minute}}
	return f
}

func (f *fixture) interceptWith(intercept interceptor) { f.intercept.Store(&intercept) }

// imageOf has a layer for each list. An entry is "name=content", "folder/", "link -> target", "link => file" or "device!".
func imageOf(t *testing.T, layers ...[]string) v1.Image {
	image := empty.Image
	for _, entries := range layers {
		var packed bytes.Buffer
		writer := tar.NewWriter(&packed)
		for _, entry := range entries {
			entryName, content, _ := strings.Cut(entry, "=")
			header := &tar.Header{Typeflag: tar.TypeReg, Name: entryName, Size: int64(len(content))}
			if link, target, ok := strings.Cut(entry, " -> "); ok {
				header = &tar.Header{Typeflag: tar.TypeSymlink, Name: link, Linkname: target}
			} else if link, target, ok := strings.Cut(entry, " => "); ok {
				header = &tar.Header{Typeflag: tar.TypeLink, Name: link, Linkname: target}
			} else if strings.HasSuffix(entry, "/") {
				header.Typeflag = tar.TypeDir
			} else if strings.HasSuffix(entry, "!") {
				header.Typeflag = tar.TypeChar
			}
			require.NoError(t, writer.WriteHeader(header))
			_, err := io.WriteString(writer, content[:header.Size])
			require.NoError(t, err)
		}
		require.NoError(t, writer.Close())
		layer, err := tarball.LayerFromOpener(func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(packed.Bytes())), nil })
		require.NoError(t, err)
		image, err = mutate.AppendLayers(image, layer)
		require.NoError(t, err)
	}
	return image
}

func (f *fixture) put(image remote.Taggable) agentapi.Image {
	reference, err := name.ParseReference(f.host + "/code:v1")
	require.NoError(f.t, err)
	require.NoError(f.t, remote.Push(reference, image))
	return agentapi.Image{Reference: reference.String()}
}

func (f *fixture) pull(image agentapi.Image) (testtree.Tree, error) {
	root, err := os.OpenRoot(f.t.TempDir())
	require.NoError(f.t, err)
	defer root.Close()
	err = f.Pull(f.t.Context(), image, tree.NewWriter(root, maxBytes))
	return testtree.Read(f.t, root.Name()), err
}

func (f *fixture) push(files testtree.Tree, to agentapi.Push) (*agentapi.Image, error) {
	root, err := os.OpenRoot(f.t.TempDir())
	require.NoError(f.t, err)
	defer root.Close()
	files.Write(f.t, root.Name()+"/result")
	spool, err := root.Create("spool")
	require.NoError(f.t, err)
	defer spool.Close()
	return f.Push(f.t.Context(), tree.Walk(root, "result", 0), to, spool)
}

func assertFailure(t *testing.T, err error, code agentapi.Code, words string) {
	t.Helper()
	assert.True(t, agentapi.HasCode(err, code), "the code is not %s: %v", code, err)
	assert.ErrorContains(t, err, words)
}

func TestLayersAreFlattened(t *testing.T) {
	type layers = [][]string
	for title, test := range map[string]struct {
		layers   layers
		subPath  string
		expected testtree.Tree
		refusal  string
	}{
		"later files hold": {layers: layers{{"./", "./a=1", "/b=2"}, {"a=3"}}, expected: testtree.Tree{"a": "3", "b": "2"}},
		"types change": {
			layers:   layers{{"a/b=1", "c=2", "d -> a"}, {"a=3", "c/", "c/e=4", "d/", "d/f=5"}},
			expected: testtree.Tree{"a": "3", "c/e": "4", "d/f": "5"},
		},
		"whiteouts": {
			layers:   layers{{"a/b=1", "c=2", "out -> /etc"}, {"c=3", ".wh.c", ".wh.a", ".wh.out", ".wh.none"}},
			expected: testtree.Tree{"c": "3"},
		},
		"opaque whiteouts": {
			layers:   layers{{"a/old=1", "a/sub/old=2", "b=3"}, {"a/sub/new=4", "a/.wh..wh..opq", "a/new=5"}},
			expected: testtree.Tree{"a/sub/new": "4", "a/new": "5", "b": "3"},
		},
		"links": {
			layers:   layers{{"a=1", "b => ./a", "c -> a", "d => c"}, {"a=2"}},
			expected: testtree.Tree{"a": "2", "b": "1", "c": testtree.Link + "a", "d": testtree.Link + "a"},
		},
		"a subPath leaves out the rest": {
			layers: layers{{"dev/null!", "bin/sh -> /bin/dash", "srv/app2/a=1", "srv/app/b=2"}}, subPath: "/srv/app/",
			expected: testtree.Tree{"b": "2"},
		},
		"hard links into a subPath": {
			layers: layers{{"cache/a=1", "app/b => cache/a", "app/c => cache/a"}}, subPath: "app",
			expected: testtree.Tree{"b": "1", "c": "1"},
		},
		"a whiteout above the subPath": {
			layers: layers{{"srv/app/old=1"}, {"srv/.wh..wh..opq", "srv/app/new=2"}}, subPath: "srv/app",
			expected: testtree.Tree{"new": "2"},
		},
		"a removed subPath":        {layers: layers{{"srv/app/a=1"}, {".wh.srv"}}, subPath: "srv/app", refusal: `no folder "srv/app"`},
		"a subPath that is a file": {layers: layers{{"app=1"}}, subPath: "app", refusal: `no folder "app"`},
		"a link out of a subPath":  {layers: layers{{"lib=1", "app/lib -> ../lib"}}, subPath: "app", refusal: `"lib", to "../lib", leads out`},
		"an escaping name":         {layers: layers{{"../a=1"}}, refusal: `"../a" leads out`},
		"an escaping whiteout":     {layers: layers{{"../.wh.a"}}, refusal: `"../a" leads out`},
		"an escaping hard link":    {layers: layers{{"a => ../b"}}, refusal: `"../b" leads out`},
		"a hard link to nothing":   {layers: layers{{"app/a => b"}}, subPath: "app", refusal: `"a" is a hard link to "b"`},
		"a hard link to its child": {layers: layers{{"a/b=1"}, {"a => a/b"}}, refusal: `"a" is a hard link to "a/b"`},
		"a device":                 {layers: layers{{"null!"}}, refusal: `"null!" is a device`},
		"too much":                 {layers: layers{{"a=" + strings.Repeat("0", maxBytes), "b=1"}}, refusal: "limit of 10000 bytes"},
	} {
		t.Run(title, func(t *testing.T) {
			f := newFixture(t)
			image := f.put(imageOf(t, test.layers...))
			image.SubPath = test.subPath
			files, err := f.pull(image)
			if test.refusal != "" {
				assertFailure(t, err, agentapi.InvalidArchive, test.refusal)
				return
			}
			require.NoError(t, err)
			assert.Equal(t, test.expected, files)
		})
	}
}

func TestADigestPinsAnImageOrAnIndex(t *testing.T) {
	digestOf := func(of interface{ Digest() (v1.Hash, error) }) string {
		digest, err := of.Digest()
		require.NoError(t, err)
		return digest.String()
	}
	own, other := imageOf(t, []string{"a=own"}), imageOf(t, []string{"a=other"})
	variant := func(image v1.Image, architecture string) mutate.IndexAddendum {
		return mutate.IndexAddendum{Add: image, Descriptor: v1.Descriptor{Platform: &v1.Platform{OS: "linux", Architecture: architecture}}}
	}
	foreign := mutate.AppendManifests(empty.Index, variant(other, "mips"))
	index := mutate.AppendManifests(foreign, variant(own, runtime.GOARCH))
	for _, test := range []struct {
		tagged           remote.Taggable
		digest, expected string
	}{
		{own, digestOf(own), "own"}, {own, digestOf(other), ""},
		{index, "", "own"}, {index, digestOf(index), "own"}, {index, digestOf(other), "other"},
		{foreign, "", "other"}, {foreign, digestOf(own), ""},
	} {
		f := newFixture(t)
		image := f.put(test.tagged)
		image.Digest = test.digest
		files, err := f.pull(image)
		assert.Equal(t, test.expected, files["a"])
		if test.expected == "" {
			assertFailure(t, err, agentapi.InvalidArchive, "the Package says "+test.digest)
		} else {
			assert.NoError(t, err)
		}
	}
}

func TestALayerThatIsNotTheImagesIsRefused(t *testing.T) {
	f := newFixture(t)
	image := f.put(imageOf(t, []string{"a=1"}))
	f.interceptWith(func(w http.ResponseWriter, r *http.Request, registry http.Handler) {
		if !strings.Contains(r.URL.Path, "/blobs/") {
			registry.ServeHTTP(w, r)
			return
		}
		recorded := httptest.NewRecorder()
		registry.ServeHTTP(recorded, r)
		// The time in gzip's header, which gzip itself does not check.
		recorded.Body.Bytes()[4]++
		_, _ = recorded.Body.WriteTo(w)
	})
	_, err := f.pull(image)
	assertFailure(t, err, agentapi.InvalidArchive, "checksum")
}

func TestPullsAndPushesOutlastWhatMayPass(t *testing.T) {
	f := newFixture(t)
	image := f.put(imageOf(t, []string{"a=1", "b/c=2"}, []string{"b=3"}))
	var pings, blobs, patches atomic.Int32
	f.interceptWith(func(w http.ResponseWriter, r *http.Request, registry http.Handler) {
		switch {
		case r.URL.Path == "/v2/" && pings.Add(1) == 1, r.Method == http.MethodPatch && patches.Add(1) == 1:
			w.WriteHeader(http.StatusServiceUnavailable)
		case r.Method == http.MethodGet && strings.Contains(r.URL.Path, "/blobs/") && blobs.Add(1) == 2:
			_, _ = io.WriteString(w, "\x1f\x8b")
			w.(http.Flusher).Flush()
			panic(http.ErrAbortHandler)
		default:
			registry.ServeHTTP(w, r)
		}
	})
	files, err := f.pull(image)
	require.NoError(t, err)
	assert.Equal(t, testtree.Tree{"a": "1", "b": "3"}, files)
	_, err = f.push(files, agentapi.Push{Repository: f.host + "/built"})
	assert.NoError(t, err)

	f.Timeouts.Retry = 0
	f.interceptWith(func(http.ResponseWriter, *http.Request, http.Handler) { panic(http.ErrAbortHandler) })
	_, err = f.pull(image)
	assertFailure(t, err, agentapi.Unavailable, image.Reference)
}

func TestAPrivateRegistryNeedsItsSecret(t *testing.T) {
	f := newFixture(t)
	f.interceptWith(func(w http.ResponseWriter, r *http.Request, registry http.Handler) {
		if _, password, _ := r.BasicAuth(); password != "hunter2" {
			w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		registry.ServeHTTP(w, r)
	})
	login := func(password string) {
		config := fmt.Appendf(nil, `{"auths":{%q:{"username":"user","password":%q}}}`, f.host, password)
		f.Secrets = []agentapi.Object{{Name: "login", Data: map[string][]byte{".dockerconfigjson": config}}}
	}
	login("hunter2")
	image, err := f.push(testtree.Tree{"a": "1"}, agentapi.Push{Repository: f.host + "/private"})
	require.NoError(t, err)
	_, err = f.pull(*image)
	require.NoError(t, err)
	_, err = f.pull(agentapi.Image{Reference: f.host + "/private:other"})
	assertFailure(t, err, agentapi.Refused, "MANIFEST_UNKNOWN")

	login("wrong")
	_, err = f.pull(*image)
	assertFailure(t, err, agentapi.Refused, `with the credentials of the Secret "login"`)
	f.Secrets = []agentapi.Object{{Name: "login"}}
	_, err = f.pull(*image)
	assertFailure(t, err, agentapi.Refused, `the Secret "login" is missing`)
}

func TestPlainHTTPIsOnlyForTheListedHosts(t *testing.T) {
	f := newFixture(t)
	image := f.put(imageOf(t, []string{"a=1"}))
	f.interceptWith(func(http.ResponseWriter, *http.Request, http.Handler) { t.Error("the registry got a plain request") })
	f.InsecureHosts = nil
	_, err := f.pull(image)
	assertFailure(t, err, agentapi.Refused, "not among the install's insecure registries")
	_, err = f.push(testtree.Tree{"a": "1"}, agentapi.Push{Repository: f.host + "/built"})
	assertFailure(t, err, agentapi.Refused, "not among the install's insecure registries")
}

func TestAPushedImageIsValidAndTaggedByItsDigest(t *testing.T) {
	f := newFixture(t)
	files := testtree.Tree{"lib/a": "1", "b": testtree.Link + "lib/a"}
	pushed, err := f.push(files, agentapi.Push{Repository: f.host + "/team/hello"})
	require.NoError(t, err)
	tag := strings.TrimPrefix(pushed.Digest, "sha256:")[:12]
	assert.Equal(t, f.host+"/team/hello:"+tag, pushed.Reference)
	reference, err := name.ParseReference(pushed.Reference)
	require.NoError(t, err)
	image, err := remote.Image(reference)
	require.NoError(t, err)
	assert.NoError(t, validate.Image(image))

	again, err := f.push(files, agentapi.Push{Repository: f.host + "/team/hello", PublishedRepository: "nodes.example/hello"})
	require.NoError(t, err)
	assert.Equal(t, &agentapi.Image{Reference: "nodes.example/hello:" + tag, Digest: pushed.Digest}, again)
}
