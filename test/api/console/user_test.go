package console_test

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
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
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/rand"

	"github.com/fission-mt/fission-mt/pkg/tenancy"
	"github.com/fission-mt/fission-mt/test/api/harness"
)

// user is someone with a token.
type user struct {
	t                *testing.T
	replica          *replica
	token, namespace string
	// headers are names and values in turn.
	headers []string
}

func namespaceOf(subject string) string {
	return fmt.Sprintf("fission-%.8x", sha256.Sum256([]byte(subject)))
}

// subject has no tenant.
func (r *replica) subject(t *testing.T, subject, token string) *user {
	return &user{t: t, replica: r, token: token, namespace: namespaceOf(subject)}
}

// stranger has a demo token, and no tenant.
func (r *replica) stranger(t *testing.T) *user {
	token := "token-" + rand.String(10)
	return r.subject(t, token, token)
}

// user has a demo token, and a tenant that is ready.
func (r *replica) user(t *testing.T) *user {
	u := r.stranger(t)
	cluster.NamedNamespace(t, u.namespace)
	u.provision()
	u.handToConsole()
	u.await(http.StatusOK, "GET /functions")
	// The leader visits each new tenant once.
	harness.Eventually(t, func(c *assert.CollectT) { assert.Contains(c, u.lock(c).Annotations[noteAnnotation], "settings") })
	return u
}

// provision does the executor's part for the user's namespace.
func (u *user) provision() {
	cluster.Grant(u.t, u.namespace, "console")
	status := fmt.Sprintf(`{"status": {"conditions": [{"type": %q, "status": "True"}, {"type": "fission.io/executor", "status": "True"}]}}`, tenancy.ReadyCondition)
	_, err := cluster.Kube.CoreV1().Namespaces().Patch(u.t.Context(), u.namespace, types.MergePatchType, []byte(status), metav1.PatchOptions{}, "status")
	require.NoError(u.t, err)
}

// handToConsole makes a namespace that the test has created a tenant of the console, which records no stand.
func (u *user) handToConsole() {
	cluster.Label(u.t, u.namespace)
	cluster.SetLabel(u.t, u.namespace, "managed-by", "fission-console")
}

// at is the same user at another replica.
func (u *user) at(r *replica) *user {
	moved := *u
	moved.replica = r
	return &moved
}

// with is the same user, who also sends that header.
func (u *user) with(header, value string) *user {
	changed := *u
	changed.headers = append(slices.Clone(u.headers), header, value)
	return &changed
}

func (u *user) prefix() string { return "/" + strings.TrimPrefix(u.namespace, "fission-")[:12] }

func (u *user) callURL() string { return "http://" + u.replica.cfg.Addr + "/fn" }

type (
	// object is JSON.
	object = map[string]any
	// form is names and values in turn, and gets a small zip as its archive.
	form []string
	// upload is a form with an archive of its own, or with none.
	upload struct {
		fields  form
		archive []byte
	}
)

func with(fields object, changes object) object {
	edited := maps.Clone(fields)
	maps.Copy(edited, changes)
	return edited
}

func function(name string) object { return object{"name": name, "language": "python", "code": hello} }

func schedule(name, function string) object {
	return object{"name": name, "functionName": function, "cron": "@daily"}
}

func zipped(t require.TestingT, name, content string) []byte {
	var buffer bytes.Buffer
	archive := zip.NewWriter(&buffer)
	file, err := archive.Create(name)
	require.NoError(t, err)
	_, err = io.WriteString(file, content)
	require.NoError(t, err)
	require.NoError(t, archive.Close())
	return buffer.Bytes()
}

type answer struct {
	status int
	body   string
}

func encode(t require.TestingT, body any) (content []byte, contentType string) {
	switch body := body.(type) {
	case nil:
		return nil, ""
	case string:
		return []byte(body), "application/json"
	case form:
		return encode(t, upload{body, zipped(t, "main.py", "")})
	case upload:
		var buffer bytes.Buffer
		writer := multipart.NewWriter(&buffer)
		for field := range slices.Chunk(body.fields, 2) {
			require.NoError(t, writer.WriteField(field[0], field[1]))
		}
		if body.archive != nil {
			part, err := writer.CreateFormFile("archive", "code.zip")
			require.NoError(t, err)
			_, err = part.Write(body.archive)
			require.NoError(t, err)
		}
		require.NoError(t, writer.Close())
		return buffer.Bytes(), writer.FormDataContentType()
	default:
		content, err := json.Marshal(body)
		require.NoError(t, err)
		return content, "application/json"
	}
}

// send takes a request such as "GET /functions". One that gets no answer has the status 0.
func (u *user) send(request string, body any) (answer, http.Header) {
	method, path, _ := strings.Cut(request, " ")
	if !strings.HasPrefix(path, "/fn/") {
		path = "/console/api" + path
	}
	content, contentType := encode(u.t, body)
	out, err := http.NewRequestWithContext(u.t.Context(), method, "http://"+u.replica.cfg.Addr+path, bytes.NewReader(content))
	if err != nil {
		return answer{body: err.Error()}, nil
	}
	out.Header.Set("X-Auth-Token", u.token)
	out.Header.Set("Content-Type", contentType)
	for header := range slices.Chunk(u.headers, 2) {
		out.Header.Set(header[0], header[1])
	}
	response, err := client.Do(out)
	if err != nil {
		return answer{body: err.Error()}, nil
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return answer{response.StatusCode, string(text)}, response.Header
}

func (u *user) do(request string, body any) answer {
	got, _ := u.send(request, body)
	return got
}

func (u *user) expect(status int, request string, body any) (fields object) {
	u.t.Helper()
	got := u.do(request, body)
	require.Equal(u.t, status, got.status, "%s: %.500s", request, got.body)
	require.NoError(u.t, json.Unmarshal([]byte(got.body), &fields), got.body)
	return fields
}

// refused asserts an error's status and shape, and that its message matches the pattern.
func (u *user) refused(status int, pattern, request string, body any) {
	u.t.Helper()
	got := u.do(request, body)
	var fields map[string]string
	if assert.Equal(u.t, status, got.status, "%s %.200v: %.300s", request, body, got.body) {
		assert.NoError(u.t, json.Unmarshal([]byte(got.body), &fields), request)
		assert.Len(u.t, fields, 1, request)
		assert.Regexp(u.t, pattern, fields["error"], request)
	}
}

func (u *user) await(status int, request string) {
	u.t.Helper()
	harness.Eventually(u.t, func(c *assert.CollectT) {
		got := u.do(request, nil)
		assert.Equal(c, status, got.status, got.body)
	})
}

// create returns the request that calls the new function.
func (u *user) create(name string) (call string) {
	u.t.Helper()
	return fmt.Sprint("GET /fn", u.expect(http.StatusCreated, "POST /functions", function(name))["route"])
}

// list returns the elements of a reply that is an array.
func (u *user) list(request string) (elements []object) {
	u.t.Helper()
	got := u.do(request, nil)
	require.Equal(u.t, http.StatusOK, got.status, got.body)
	require.NoError(u.t, json.Unmarshal([]byte(got.body), &elements))
	return elements
}

// releases describes the function's in a line, the newest first, such as "2 live 100, 1 ready".
func (u *user) releases(function string) string {
	got := u.do("GET /functions/"+function+"/releases", nil)
	var listed []object
	if json.Unmarshal([]byte(got.body), &listed) != nil {
		return got.body
	}
	var lines []string
	for _, release := range listed {
		lines = append(lines, strings.TrimSuffix(fmt.Sprintf("%v %v %v", release["number"], release["state"], release["traffic"]), " 0"))
	}
	return strings.Join(lines, ", ")
}

func (u *user) awaitReleases(function, want string) {
	u.t.Helper()
	harness.Eventually(u.t, func(c *assert.CollectT) { assert.Equal(c, want, u.releases(function)) })
}

func (u *user) read(function string) object {
	u.t.Helper()
	return u.expect(http.StatusOK, "GET /functions/"+function, nil)
}

// later sends a request in the background.
func (u *user) later(request string, body any) <-chan answer {
	answered := make(chan answer, 1)
	go func() { answered <- u.do(request, body) }()
	return answered
}

// names are those of the raw objects that the console lists for a resource.
func (u *user) names(resource string) (names []string) {
	u.t.Helper()
	got := u.do("GET /"+resource, nil)
	require.Equal(u.t, http.StatusOK, got.status, got.body)
	var listed []metav1.PartialObjectMetadata
	require.NoError(u.t, json.Unmarshal([]byte(got.body), &listed))
	for _, item := range listed {
		assert.Equal(u.t, "fission.io/v1 "+resource, item.APIVersion+" "+strings.ToLower(item.Kind)+"s")
		names = append(names, item.Name)
	}
	return names
}
