package e2e

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// steadyInterval paces calls that go on for as long as several deploys take.
const steadyInterval = 40 * time.Millisecond

// publicPost is for a function under load, since Go's client would silently repeat a GET that was cut off.
var publicPost = object{"access": "public", "methods": []string{"POST"}}

// A flaw follows code that would otherwise answer.
type flaw struct{ code, complaint string }

var (
	flawless  = flaw{}
	badSyntax = flaw{"let = = 1;", "SyntaxError"}
	badImport = flaw{`require("left-out");`, "Cannot find module 'left-out'"}
)

// rollout follows the function "f", each of whose deploys answers with a word of its own.
type rollout struct {
	t *testing.T
	// Deploys go to the replicas in turn, and calls to the first.
	replicas []*user
	url      string

	mu sync.Mutex
	// accepted has the release of each word whose deploy succeeded, and heard counts the words that calls have got.
	accepted, heard map[string]int
}

// call calls the function at its public URL and through the console, and returns both words.
func (r *rollout) call() (words []string, ok bool) {
	u := r.replicas[0]
	public, publicErr := send(r.t.Context(), http.MethodPost, r.url)
	direct, directErr := u.try("POST /fn"+u.prefix()+"/f", nil)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.heard[public.body]++
	r.heard[direct.body]++
	return []string{public.body, direct.body}, assert.NoError(r.t, publicErr) && assert.NoError(r.t, directErr) &&
		assert.Equal(r.t, http.StatusOK, public.status, public.body) && assert.Equal(r.t, http.StatusOK, direct.status, direct.body)
}

func (r *rollout) assertRuns(word string) {
	r.t.Helper()
	words, _ := r.call()
	assert.Equal(r.t, []string{word, word}, words)
}

// deploy sends one deploy for each flaw, all at once. Each that succeeds is followed by a call, which must run its
// release or a later one.
func (r *rollout) deploy(first int, flaws ...flaw) {
	var deploys sync.WaitGroup
	next := make([][]string, len(flaws))
	word := func(i int) string { return fmt.Sprint("deploy ", first+i) }
	for i, f := range flaws {
		deploys.Go(func() {
			got, err := r.replicas[(first+i)%2].try("PUT /functions/f/code", object{"code": says(word(i)) + f.code})
			var result struct{ Release int }
			switch {
			case !assert.NoError(r.t, err):
			case f != flawless:
				assert.Equal(r.t, http.StatusUnprocessableEntity, got.status, got.body)
				assert.Contains(r.t, got.body, f.complaint)
			case assert.Equal(r.t, http.StatusOK, got.status, got.body) && assert.NoError(r.t, json.Unmarshal([]byte(got.body), &result)):
				next[i], _ = r.call()
				r.mu.Lock()
				defer r.mu.Unlock()
				r.accepted[word(i)] = result.Release
			}
		})
	}
	deploys.Wait()
	for i := range flaws {
		for _, heard := range next[i] {
			assert.GreaterOrEqual(r.t, r.accepted[heard], r.accepted[word(i)], "%q answered after the reply to %s", heard, word(i))
		}
	}
	r.assertRuns(r.newestFirst()[0])
}

// newestFirst returns the accepted words.
func (r *rollout) newestFirst() []string {
	return slices.SortedFunc(maps.Keys(r.accepted), func(a, b string) int { return r.accepted[b] - r.accepted[a] })
}

func TestTwentyDeploysASplitAndARollbackFailNoCall(t *testing.T) {
	t.Parallel()
	origins := replicas(t)
	u := newUser(t).at(origins[1])
	r := &rollout{
		t: t, replicas: []*user{u.at(origins[0]), u}, url: u.create("f", "nodejs", says("first"), publicPost)["url"].(string),
		accepted: map[string]int{"first": 1}, heard: map[string]int{},
	}
	calls := whileCalling(t, 2, 2*steadyInterval, func() bool { _, ok := r.call(); return ok }, func() {
		sent := 0
		for _, atOnce := range [][]flaw{
			{flawless}, {badSyntax}, {badImport}, {flawless}, {flawless}, {badImport},
			{flawless, flawless},
			{badSyntax, badImport},
			{flawless, badSyntax, flawless, badImport},
			{badImport, flawless, flawless, badSyntax, flawless, flawless},
		} {
			r.deploy(sent, atOnce...)
			require.False(t, t.Failed(), "from deploy %d", sent)
			sent += len(atOnce)
		}
		require.Equal(t, 20, sent)

		words := r.newestFirst()
		var kept []release
		for _, word := range words[:10] {
			kept = append(kept, release{Number: r.accepted[word], State: "ready"})
		}
		kept[0].State, kept[0].Traffic = "live", 100
		assert.Equal(t, kept, u.releases(t, "f"), "the last ten that were accepted")

		u.expect(http.StatusOK, "PUT /functions/f/traffic", object{"release": kept[9].Number, "percent": 50})
		var public, direct []string
		// The chance that one of the two gets none of 40 calls is 1 in 500 billion.
		for range 40 {
			heard, _ := r.call()
			public, direct = append(public, heard[0]), append(direct, heard[1])
		}
		for _, heard := range [][]string{public, direct} {
			assert.ElementsMatch(t, []string{words[0], words[9]}, slices.Compact(slices.Sorted(slices.Values(heard))))
		}

		assert.EqualValues(t, kept[1].Number, u.expect(http.StatusOK, "POST /functions/f/rollback", nil)["release"])
		for range 10 {
			r.assertRuns(words[1])
		}
	})
	for word, count := range r.heard {
		assert.Contains(t, r.accepted, word, "%d calls were answered by a release that was refused", count)
	}
	t.Logf("%d steady calls at each URL", calls)
}

// It replaces the storage service, whose rounds are otherwise an hour apart.
func TestKeptReleasesOutlastThePruner(t *testing.T) {
	u := newUser(t)
	// Too large for a literal.
	stored := func(word string) string { return says(word) + "//" + strings.Repeat(rand.Text(), 12_000) }
	u.create("f", "nodejs", stored("kept"))
	// This release has the archive of the first, and must not take that with it.
	u.expect(http.StatusOK, "PUT /functions/f/timeout", object{"timeout": 9})
	u.expect(http.StatusOK, "PUT /functions/f/code", object{"code": stored("current")})
	u.expect(http.StatusOK, "DELETE /functions/f/releases/2", nil)

	n := u.operator()
	n.dir = t.TempDir()
	unused := strings.Fields(n.cli("archive", "upload", "--name="+n.zip("unused.zip", "a", "content")))
	isUnused := func(listed string) bool { return strings.Contains(listed, unused[len(unused)-1]) }
	require.True(t, isUnused(n.cli("archive", "list")))
	upgrade(t, "--no-hooks", "--set=storagesvc.archivePruner.interval=1s")
	var listed string
	eventually(t, func(c *assert.CollectT) {
		var err error
		listed, err = n.try("fission", "archive", "list")
		require.NoError(c, err, listed)
		assert.False(c, isUnused(listed), "the pruner has not set it aside yet")
	})

	packages, err := fission.CoreV1().Packages(u.namespace).List(t.Context(), metav1.ListOptions{})
	require.NoError(t, err)
	require.Len(t, packages.Items, 2)
	for _, pkg := range packages.Items {
		location, err := url.Parse(pkg.Spec.Deployment.URL)
		require.NoError(t, err)
		require.NotEmpty(t, location.Query().Get("id"))
		assert.Contains(t, listed, location.Query().Get("id"), pkg.Name)
	}
	u.expect(http.StatusOK, "POST /functions/f/rollback", nil)
	assert.Equal(t, "kept", u.invoke("f"))
}
