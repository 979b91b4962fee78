package e2e

import (
	"archive/zip"
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"mime/multipart"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
)

const (
	api         = "/console/api"
	helloPython = `def main(event, context): return "hello world"`
	// echo answers with what it was sent, and with the status in the query.
	echo = `module.exports = async ({request}) => {
		console.log("called with " + request.method);
		await new Promise((done) => setTimeout(done, Number(request.query.wait ?? 0)));
		return {status: Number(request.query.status ?? 200), headers: {"X-Mine": "kept"},
			body: {method: request.method, url: request.url, headers: request.headers, body: request.body}};
	};`
)

// object is JSON, and form a multipart body, in which bytes are a file.
type (
	object = map[string]any
	form   map[string]any
)

// user is someone who has only a token.
type user struct {
	t                        testing.TB
	origin, token, namespace string
}

func namespaceOf(subject string) string {
	sum := sha256.Sum256([]byte(subject))
	return "fission-" + hex.EncodeToString(sum[:8])
}

// newUser has a demo token. The tenant is deleted after the test.
func newUser(t testing.TB) *user {
	token := "e2e-" + rand.String(12)
	return userOf(t, consoleURL, token, token)
}

func userOf(t testing.TB, origin, token, subject string) *user {
	u := &user{t: t, origin: origin, token: token, namespace: namespaceOf(subject)}
	t.Cleanup(func() {
		if t.Failed() {
			state, _ := u.operator().try("kubectl", "get", "pods,functions,packages,httptriggers,environments,resourcequotas,events")
			t.Logf("namespace %s:\n%s", u.namespace, state)
		}
		deleteNamespace(t, u.namespace)
	})
	return u
}

// at is the same user at another replica.
func (u *user) at(origin string) *user {
	return &user{t: u.t, origin: origin, token: u.token, namespace: u.namespace}
}

func (u *user) operator() *tenant { return &tenant{t: u.t, name: u.namespace} }

func (u *user) prefix() string { return "/" + strings.TrimPrefix(u.namespace, "fission-")[:12] }

type answer struct {
	reply
	header http.Header
}

func encode(t require.TestingT, body any) (content io.Reader, contentType string) {
	switch body := body.(type) {
	case nil:
		return nil, ""
	case io.Reader:
		return body, ""
	case string:
		return strings.NewReader(body), ""
	case form:
		var buffer bytes.Buffer
		writer := multipart.NewWriter(&buffer)
		for name, value := range body {
			if file, ok := value.([]byte); ok {
				part, err := writer.CreateFormFile(name, "upload.zip")
				require.NoError(t, err)
				_, err = part.Write(file)
				require.NoError(t, err)
			} else {
				require.NoError(t, writer.WriteField(name, value.(string)))
			}
		}
		require.NoError(t, writer.Close())
		return &buffer, writer.FormDataContentType()
	default:
		content, err := json.Marshal(body)
		require.NoError(t, err)
		return bytes.NewReader(content), "application/json"
	}
}

// try takes a request such as "GET /functions". Paths but those of /fn/ are below the base path.
func (u *user) try(request string, body any, headers ...string) (answer, error) {
	method, path, _ := strings.Cut(request, " ")
	if !strings.HasPrefix(path, "/fn/") {
		path = api + path
	}
	content, contentType := encode(u.t, body)
	return exchange(u.t.Context(), method, u.origin+path, content, append([]string{"X-Auth-Token", u.token, "Content-Type", contentType}, headers...)...)
}

// exchange takes the names and values of headers in turn. An empty value removes an earlier one.
func exchange(ctx context.Context, method, url string, body io.Reader, headers ...string) (answer, error) {
	out, err := http.NewRequestWithContext(ctx, method, url, body)
	if err != nil {
		return answer{}, err
	}
	for pair := range slices.Chunk(headers, 2) {
		if out.Header.Del(pair[0]); pair[1] != "" {
			out.Header.Set(pair[0], pair[1])
		}
	}
	out.Host = cmp.Or(out.Header.Get("Host"), out.Host)
	response, err := client.Do(out)
	if err != nil {
		return answer{}, err
	}
	defer func() { _ = response.Body.Close() }()
	text, err := io.ReadAll(response.Body)
	return answer{reply{response.StatusCode, string(text)}, response.Header}, err
}

func (u *user) do(request string, body any, headers ...string) answer {
	u.t.Helper()
	got, err := u.try(request, body, headers...)
	require.NoError(u.t, err, request)
	return got
}

// expect requires the status, and returns the reply.
func (u *user) expect(status int, request string, body any, headers ...string) (fields object) {
	u.t.Helper()
	got := u.do(request, body, headers...)
	require.Equal(u.t, status, got.status, "%s: %.500s", request, got.body)
	require.NoError(u.t, json.Unmarshal([]byte(got.body), &fields), got.body)
	return fields
}

// refused asserts an error's status, its shape, and that it names the cause.
func (u *user) refused(status int, cause, request string, body any, headers ...string) {
	u.t.Helper()
	got := u.do(request, body, headers...)
	var fields map[string]string
	assert.Equal(u.t, status, got.status, "%s: %.500s", request, got.body)
	assert.NoError(u.t, json.Unmarshal([]byte(got.body), &fields), "%s: %.500s", request, got.body)
	assert.Len(u.t, fields, 1, request)
	assert.Contains(u.t, fields["error"], cause, request)
}

func (u *user) create(name, language, code string, more ...object) object {
	u.t.Helper()
	return u.expect(http.StatusCreated, "POST /functions", function(name, language, code, more...))
}

func function(name, language, code string, more ...object) object {
	fields := object{"name": name, "language": language, "code": code}
	for _, extra := range more {
		maps.Copy(fields, extra)
	}
	return fields
}

// invoke requires the very first call to succeed, and returns its body.
func (u *user) invoke(name string) string {
	u.t.Helper()
	outcome := u.expect(http.StatusOK, "POST /functions/"+name+"/invoke", nil)
	require.EqualValues(u.t, http.StatusOK, outcome["status"], outcome["response_raw"])
	return outcome["response_raw"].(string)
}

// release is what the tests read of one.
type release struct {
	Number, Traffic int
	State, Error    string
	BuildLog        string `json:"build_log"`
}

// read requires a GET to succeed, and decodes its reply.
func read[T any](t require.TestingT, u *user, path string) (decoded T) {
	got, err := u.try("GET "+path, nil)
	require.NoError(t, err, path)
	require.Equal(t, http.StatusOK, got.status, "%s: %.500s", path, got.body)
	require.NoError(t, json.Unmarshal([]byte(got.body), &decoded), got.body)
	return decoded
}

// url is where the function is called.
func (u *user) url(name string) string {
	u.t.Helper()
	return read[struct{ URL string }](u.t, u, "/functions/"+name).URL
}

// releases are the function's, the newest first.
func (u *user) releases(t require.TestingT, name string) []release {
	return read[[]release](t, u, "/functions/"+name+"/releases")
}

// awaitRelease waits until the release that a deploy has named is in the state, with the fragment in its build's log.
func (u *user) awaitRelease(name string, number any, state, fragment string) {
	u.t.Helper()
	eventually(u.t, func(c *assert.CollectT) {
		got := read[release](c, u, fmt.Sprint("/functions/", name, "/releases/", number))
		assert.Equal(c, state, got.State, got.Error)
		assert.Contains(c, got.BuildLog, fragment)
	})
}

// routes are all that the OpenAPI document has, such as "GET /functions/{name}".
func (u *user) routes() (routes []string) {
	for path, methods := range read[struct{ Paths map[string]object }](u.t, u, "/openapi.json").Paths {
		for method := range methods {
			routes = append(routes, strings.ToUpper(method)+" "+path)
		}
	}
	return routes
}

// names are those of the raw objects of a resource.
func (u *user) names(resource string) []string {
	u.t.Helper()
	got := u.do("GET /"+resource, nil)
	require.Equal(u.t, http.StatusOK, got.status, got.body)
	var objects []metav1.PartialObjectMetadata
	require.NoError(u.t, json.Unmarshal([]byte(got.body), &objects))
	names := []string{}
	for _, o := range objects {
		assert.Equal(u.t, "fission.io/v1 "+resource, o.APIVersion+" "+strings.ToLower(o.Kind)+"s")
		names = append(names, o.Name)
	}
	return names
}

// remains lists, past the console, all objects that it keeps for the tenant's functions.
func (u *user) remains(t require.TestingT) (found []string) {
	for _, resource := range []string{"functions", "packages", "httptriggers", "timetriggers", "environments"} {
		content, err := fission.CoreV1().RESTClient().Get().Namespace(u.namespace).Resource(resource).DoRaw(context.Background())
		require.NoError(t, err)
		var list metav1.PartialObjectMetadataList
		require.NoError(t, json.Unmarshal(content, &list))
		for _, item := range list.Items {
			found = append(found, resource+"/"+item.Name)
		}
	}
	routeLocks, err := kube.CoordinationV1().Leases(installNamespace).List(context.Background(),
		metav1.ListOptions{LabelSelector: "fission-console/route-of=" + u.namespace})
	require.NoError(t, err)
	for _, routeLock := range routeLocks.Items {
		found = append(found, "lock"+routeLock.Annotations["fission-console/route"])
	}
	return found
}

func originOf(console corev1.Pod) string { return "http://" + console.Status.PodIP + ":8090" }

// replicas are the origins of the console's pods.
func replicas(t testing.TB) (origins []string) {
	for _, pod := range controlPlane(t).pods(t, "svc=console,pod-template-hash") {
		origins = append(origins, originOf(pod))
	}
	require.Len(t, origins, 2)
	return origins
}

// zipped takes names and contents in turn.
func zipped(t testing.TB, files ...string) []byte { return zippedBy(t, zip.Deflate, files...) }

func zippedBy(t testing.TB, method uint16, files ...string) []byte {
	var content bytes.Buffer
	archive := zip.NewWriter(&content)
	for file := range slices.Chunk(files, 2) {
		header := &zip.FileHeader{Name: file[0], Method: method}
		header.SetMode(0o755)
		entry, err := archive.CreateHeader(header)
		require.NoError(t, err)
		_, err = entry.Write([]byte(file[1]))
		require.NoError(t, err)
	}
	require.NoError(t, archive.Close())
	return content.Bytes()
}
