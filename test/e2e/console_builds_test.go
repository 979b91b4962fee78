package e2e

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestConsoleInstallsDependenciesOnceAndRefusesAFailedInstall(t *testing.T) {
	t.Parallel()
	r := packageRegistry(t)
	for example, l := range map[string]struct {
		publish                              func(testing.TB, string) string
		needs, library, manifest, list, main string
		code, complaint                      string
	}{
		"slugs": {
			publish: r.publishNPM, needs: "slugify", library: `exports.WORD = "installed";`,
			manifest: "package.json", list: `{"dependencies": {%q: "^1"}}`,
			main: "index.js", code: `module.exports = async () => ({body: require(%q).WORD + %q});`,
			complaint: "npm error 404",
		},
		"file-sizes": {
			publish: r.publishPyPI, needs: "humanize", library: `WORD = "installed"`,
			manifest: "requirements.txt", list: "%s\n",
			main: "main.py", code: "from %s import WORD\ndef main():\n    return WORD + %q\n",
			complaint: "No matching distribution found for left-out",
		},
	} {
		t.Run(example, func(t *testing.T) {
			t.Parallel()
			u := newUser(t)
			u.deployExample(example)
			assert.Positive(t, r.requests(l.needs))
			url, deploy := u.url(example), "PUT /functions/"+example+"/archive"
			library := l.publish(t, l.library)
			source := func(dependency, suffix string) form {
				return form{"methods": "POST", "archive": zipped(t, l.manifest, fmt.Sprintf(l.list, dependency), l.main, fmt.Sprintf(l.code, library, suffix))}
			}
			answers := func(want string) bool {
				got, err := send(t.Context(), http.MethodPost, url)
				return assert.NoError(t, err) && assert.Equal(t, reply{http.StatusOK, want}, got)
			}

			finishDownload := r.hold(t, library)
			number := u.expect(http.StatusAccepted, deploy+"?wait=false", source(library, ""))["release"]
			u.awaitRelease(example, number, "building", library)
			assert.Equal(t, http.StatusBadRequest, call(t, url).status, "the example, which wants a query, serves meanwhile")
			finishDownload()
			u.awaitRelease(example, number, "live", library)
			awaitAnswer(t, url, http.StatusMethodNotAllowed, "")
			answers("installed")

			requests := r.requests(library)
			number = u.expect(http.StatusOK, deploy, source(library, " once"))["release"]
			answers("installed once")
			assert.Equal(t, requests, r.requests(library), "only the code has changed")

			whileCalling(t, 1, steadyInterval, func() bool { return answers("installed once") }, func() {
				u.refused(http.StatusUnprocessableEntity, l.complaint, deploy, source("left-out", " never"))
			})
			assert.Equal(t, release{Number: int(number.(float64)), State: "live", Traffic: 100}, u.releases(t, example)[0])
		})
	}
}
