package input_test

import (
	"bytes"
	"fmt"
	"io"
	"mime/multipart"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fission-mt/fission-mt/pkg/console/internal/input"
	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
)

type cors struct {
	Origins     []string `json:"origins,omitempty"`
	Credentials bool     `json:"credentials,omitempty"`
}

type Embedded struct {
	Entrypoint *string       `json:"entrypoint,omitempty" nullable:"true" pattern:"^[a-z.]+$"`
	Archive    *input.Upload `json:"archive,omitempty"`
}

type settings struct {
	Embedded
	Route   *string            `json:"route,omitempty"`
	Timeout int                `json:"timeout,omitempty" minimum:"1"`
	Percent *int               `json:"percent,omitempty" minimum:"0" maximum:"100"`
	Wait    *bool              `json:"wait,omitempty"`
	Expires time.Time          `json:"expires,omitzero"`
	Methods []string           `json:"methods,omitempty"`
	Env     map[string]string  `json:"env,omitempty"`
	Files   map[string]*string `json:"files,omitempty" large:"true"`
	CORS    *cors              `json:"cors,omitempty"`
	Raw     any                `json:"raw,omitempty" readOnly:"true"`
}

func registry() huma.Registry {
	schemas := huma.NewMapRegistry("#/", huma.DefaultSchemaNamer)
	schemas.Schema(reflect.TypeFor[settings](), true, "")
	return schemas
}

func fromJSON(body string) (got settings, err error) {
	err = input.DecodeJSON(registry(), []byte(body), &got)
	return got, err
}

// formOf takes names and values in turn. The field archive is a file.
func formOf(t *testing.T, fields ...string) string {
	var body bytes.Buffer
	writer := multipart.NewWriter(&body)
	require.NoError(t, writer.SetBoundary("edge"))
	for field := range slices.Chunk(fields, 2) {
		create := writer.CreateFormField
		if field[0] == "archive" {
			create = func(name string) (io.Writer, error) { return writer.CreateFormFile(name, `C:\code\app.zip`) }
		}
		part, err := create(field[0])
		require.NoError(t, err)
		_, err = io.WriteString(part, field[1])
		require.NoError(t, err)
	}
	require.NoError(t, writer.Close())
	return body.String()
}

func fromStream(body io.Reader) (got settings, err error) {
	err = input.DecodeForm(registry(), input.FormBody{
		ContentType: "multipart/form-data; boundary=edge", Content: body,
		Save: func(file io.Reader) (io.ReaderAt, int64, error) {
			content, err := io.ReadAll(file)
			return bytes.NewReader(content), int64(len(content)), err
		},
	}, &got)
	return got, err
}

func fromForm(body string) (settings, error) { return fromStream(strings.NewReader(body)) }

func TestWhatIsKeptAndWhatIsLeftOut(t *testing.T) {
	long := strings.Repeat("#", 1<<20)
	for body, want := range map[string]settings{
		"":     {},
		" \n":  {},
		"null": {},
		`{"entrypoint": null, "route": "", "timeout": 0, "percent": null, "methods": null, "env": null, "cors": null, "raw": [[{}]]}`: {},
		`{"entrypoint": "", "percent": 0, "wait": false}`:             {Embedded: Embedded{Entrypoint: new("")}, Percent: new(0), Wait: new(false)},
		`{"methods": [], "env": {}, "cors": {}}`:                      {Methods: []string{}, Env: map[string]string{}, CORS: &cors{}},
		`{"env": {"A": "", "a": "\ud83d\ude00 \\ud83d \ufffd"}}`:      {Env: map[string]string{"A": "", "a": "😀 \\ud83d \ufffd"}},
		`{"files": {"gone": null, "empty": "", "a": "` + long + `"}}`: {Files: map[string]*string{"gone": nil, "empty": new(""), "a": &long}},
		"\xff\xfe{\x00}\x00": {},
	} {
		got, err := fromJSON(body)
		require.NoError(t, err, "%.100s", body)
		assert.True(t, reflect.DeepEqual(want, got), "%.100s", body)
	}
}

func TestAMistakeInJSONIsNamedAndNoValueIsQuoted(t *testing.T) {
	var many strings.Builder
	for i := range 2000 {
		fmt.Fprintf(&many, `"%d": null,`, i)
	}
	for body, pattern := range map[string]string{
		`{"cors": {"origin": ["hush"]}}`:                          `cors has the field "origin".* nearest is "origins"`,
		`{"cors": {"origins": null, "origins": ["hush"]}}`:        `cors.origins: .*twice`,
		`{"cors": {"origins": "hush"}}`:                           `cors.origins: expected array`,
		`{"cors": ["hush"]}`:                                      `cors: expected object`,
		`{"env": {"A": "hush", "\u0041": "hush"}}`:                `env: .*"A" twice`,
		`{"env": {"KEY": ["hush"]}}`:                              `env.KEY: expected string`,
		`{"env": {"KEY": null}}`:                                  `env.KEY: expected string`,
		`{"env": {"KEY": 1e999}}`:                                 `env.KEY: .*out of range`,
		`{"timeout": 1e30}`:                                       `timeout: .*out of range`,
		`{"env": {"A": "` + strings.Repeat("hush", 1<<14) + `"}}`: `env: .*limit of 65536 bytes`,
		`{"files": {` + many.String() + `"a": null}}`:             `files: .*limit of 2000 entries`,
		`{"files": {"a": ` + strings.Repeat("[", 5000) + strings.Repeat("]", 5000) + `}}`: `files.a: expected string`,
		`{"entrypoint": "hush hush"}`:       `entrypoint: `,
		`{"percent": -1}`:                   `percent: `,
		`{"expires": {}}`:                   `expires: expected string`,
		`{"route": "hush\ud83d"}`:           `surrogate`,
		`{"env": {"\ude00\ud83d": "hush"}}`: `surrogate`,
		"\ufeff{\"route\": \"hush\xff\"}":   `UTF-8`,
		"\xff\xfe\"\x00\x3d\xd8\"\x00":      `UTF-8`,
	} {
		_, err := fromJSON(body)
		require.Error(t, err, "%.100s", body)
		assert.Equal(t, http.StatusBadRequest, problem.Of(err).Status)
		assert.Regexp(t, pattern, err)
		assert.NotContains(t, err.Error(), "hush")
	}
}

func TestAFormAndAQueryTakeWhatJSONDoes(t *testing.T) {
	want, err := fromJSON(`{"entrypoint": "", "percent": 0, "wait": false, "methods": ["GET", "PUT", "POST", "HEAD"],
		"env": {"A": " b "}, "cors": {"origins": ["*"], "credentials": true}}`)
	require.NoError(t, err)
	got, err := fromForm(formOf(t, "entrypoint", "", "percent", "0", "wait", "false", "timeout", "", "methods", "GET, PUT,", "methods", `["POST"]`,
		"methods", "", "methods", "HEAD", "env", "\ufeff"+`{"A": " b "}`+"\r\n", "cors", `{"origins": ["*"], "credentials": true}`, "raw", "{"))
	require.NoError(t, err)
	assert.Equal(t, want, got)

	var query settings
	require.NoError(t, input.DecodeQuery(registry(), "percent=0&wait=false&timeout=&methods=[]", &query))
	assert.Equal(t, settings{Percent: new(0), Wait: new(false), Methods: []string{}}, query)
	assert.ErrorContains(t, input.DecodeQuery(registry(), "wait=never", &query), "wait: expected boolean")
}

func TestAFormsFileIsOptionalAndAnySize(t *testing.T) {
	content := strings.Repeat("PK\r\n--", input.MaxFormText)
	got, err := fromForm(formOf(t, "archive", content, "timeout", "5"))
	require.NoError(t, err)
	assert.Equal(t, &input.Upload{Name: "app.zip", Size: int64(len(content)), ReaderAt: got.Archive.ReaderAt}, got.Archive)
	assert.Equal(t, 5, got.Timeout)

	got, err = fromForm(strings.Replace(formOf(t, "archive", ""), `C:\\code\\app.zip`, "", 1))
	require.NoError(t, err)
	assert.Nil(t, got.Archive, "a browser's file that was not chosen")
}

func TestAMistakeInAFormIsNamed(t *testing.T) {
	whole := formOf(t, "archive", "content", "timeout", "5")
	for body, pattern := range map[string]string{
		formOf(t, "env", "{A: hush}"):                  `env: it is not valid JSON`,
		formOf(t, "env", `{"A": "\ud800"}`):            `env has half of`,
		formOf(t, "cors", `{"origin": []}`):            `nearest is "origins"`,
		formOf(t, "methods", `["GET"`):                 `methods: it is not valid JSON`,
		formOf(t, "route", "caf\xe9"):                  `route: it is not UTF-8`,
		formOf(t, "route", "", "route", "/a"):          `route: .*twice`,
		formOf(t, "archive", "a", "archive", "b"):      `archive: .*twice`,
		formOf(t, "route", strings.Repeat("a", 1<<20)): `its file aside, is larger than the limit of 262144`,
		formOf(t, strings.Repeat("a", 1<<20), ""):      `its file aside, is larger than the limit of 262144`,
	} {
		_, err := fromForm(body)
		assert.Regexp(t, pattern, err)
	}
	for length := range strings.LastIndex(whole, "--") {
		_, err := fromForm(whole[:length])
		assert.ErrorContains(t, err, "malformed", "cut off after %q", whole[:length])

		refusal := problem.New(http.StatusTooManyRequests, "no room")
		_, err = fromStream(io.MultiReader(strings.NewReader(whole[:length]), iotest.ErrReader(refusal)))
		assert.Equal(t, refusal, err, "refused after %q", whole[:length])
	}
}
