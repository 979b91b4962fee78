package exportfile

import (
	"archive/zip"
	"bytes"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fission-mt/fission-mt/cmd/fission-migrate/internal/tenant"
	"github.com/fission-mt/fission-mt/cmd/fission-migrate/internal/tenant/tenanttest"
)

const archiveURL, code = "http://storagesvc.fission/v1/archive?id=a", "the code"

// export writes a small file, which change may spoil, and returns its path.
func export(t *testing.T, change func(*Writer)) string {
	path := filepath.Join(t.TempDir(), "tenant.zip")
	w, err := Create(path, tenant.Tenant{Name: tenanttest.Namespace})
	require.NoError(t, err)
	defer w.Discard()
	require.NoError(t, w.AddObject(tenanttest.Object(t, tenant.Functions, "f", `metadata: {finalizers: [a]}, spec: {concurrency: 3}`)))
	require.NoError(t, w.AddObject(tenanttest.Object(t, tenant.Secrets, "s", `data: {a: YQ==}`)))
	require.NoError(t, w.AddArchive(archiveURL, strings.NewReader(code)))
	change(w)
	assert.NoFileExists(t, path)
	require.NoError(t, w.Commit())
	return path
}

func content(t *testing.T, path string) []byte {
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	return content
}

func zipOf(t *testing.T, name, text string) []byte {
	var content bytes.Buffer
	w := zip.NewWriter(&content)
	entry, err := w.Create(name)
	require.NoError(t, err)
	_, err = io.WriteString(entry, text)
	require.NoError(t, err)
	require.NoError(t, w.Close())
	return content.Bytes()
}

func openBytes(t *testing.T, path string, content []byte) (*File, error) {
	require.NoError(t, os.WriteFile(path, content, 0o600))
	return Open(t.Context(), path)
}

func archiveOf(t *testing.T, file *File) string {
	archive, err := io.ReadAll(file.Archives[archiveURL])
	require.NoError(t, err)
	return string(archive)
}

func TestAFileIsReadAsItWasWritten(t *testing.T) {
	path := export(t, func(*Writer) {})
	info, err := os.Stat(path)
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o600), info.Mode())
	_, err = Create(path, tenant.Tenant{})
	assert.ErrorContains(t, err, "tenant.zip exists")

	file, err := Open(t.Context(), path)
	require.NoError(t, err)
	defer file.Close()
	assert.Equal(t, []string{"Secret s", "Function f"}, tenanttest.IDs(file.Objects))
	assert.Equal(t, map[string]any{"concurrency": int64(3)}, file.Objects[1].Object["spec"])
	assert.Empty(t, file.Objects[1].GetFinalizers())
	assert.Equal(t, code, archiveOf(t, file))
}

func TestACutOrAChangedByteIsNotMisread(t *testing.T) {
	path := export(t, func(w *Writer) {
		require.NoError(t, w.AddArchive("zip", bytes.NewReader(zipOf(t, manifestName, "{}"))))
	})
	sound := content(t, path)
	want, err := openBytes(t, path, sound)
	require.NoError(t, err)
	require.NoError(t, want.Close())
	for i := len(sound) - 1; i >= 0; i -= 7 {
		_, err := openBytes(t, path, sound[:i])
		require.Error(t, err, "cut at %d", i)
		if i > 40 {
			require.ErrorIs(t, err, errTruncated, "cut at %d", i)
		}

		changed := bytes.Clone(sound)
		changed[i] ^= 1
		// Some bytes of a zip, such as its dates, mean nothing.
		if got, err := openBytes(t, path, changed); err == nil {
			require.Equal(t, []any{want.Manifest, want.Objects, code}, []any{got.Manifest, got.Objects, archiveOf(t, got)}, "byte %d", i)
			require.NoError(t, got.Close())
		}
	}
}

func TestAForeignFileIsRefused(t *testing.T) {
	for _, foreign := range [][]byte{nil, []byte("kind: Function"), zipOf(t, "index.js", ""), zipOf(t, manifestName, `{"format": 1}`), zipOf(t, manifestName, `[`)} {
		_, err := openBytes(t, filepath.Join(t.TempDir(), "file"), foreign)
		assert.ErrorIs(t, err, errForeign)
	}
	_, err := Open(t.Context(), t.TempDir())
	assert.ErrorContains(t, err, "not a regular file")
}

func TestAFileWithWhatNoExportHoldsIsRefused(t *testing.T) {
	with := func(kind *tenant.Kind, name, fields string) func(*Writer) {
		return func(w *Writer) {
			entry, err := w.addJSON("more", tenanttest.Object(t, kind, name, fields).Object)
			require.NoError(t, err)
			w.Manifest.Objects = append(w.Manifest.Objects, entry)
		}
	}
	for want, change := range map[string]func(*Writer){
		`format 2, and this program reads up to format 1; use the one that wrote it, "v9"`: func(w *Writer) { w.Manifest.Format, w.Manifest.Program = 2, "v9" },

		`"archives/1" does not match its checksum`:       func(w *Writer) { w.Manifest.Archives[0].SHA256 = w.Manifest.Objects[0].SHA256 },
		`"../../etc/passwd" is missing`:                  func(w *Writer) { w.Manifest.Archives[0].Name = "../../etc/passwd" },
		`"archives/1", which its manifest does not list`: func(w *Writer) { w.Manifest.Archives = nil },
		`"archives/1" repeats`:                           func(w *Writer) { _, _ = w.add("archives/1", strings.NewReader("")) },
		"limit of 4 MiB":                                 func(w *Writer) { w.Manifest.Objects[0].Size = 1 << 40 },
		`"Team A" is not the name of a namespace`:        func(w *Writer) { w.Manifest.Tenant.Name = "Team A" },
		"the console gives none such a name":             func(w *Writer) { w.Manifest.Tenant.Console = true },
		`annotation "fission.io/shared-archives"`:        func(w *Writer) { w.Manifest.Tenant.Annotations = map[string]string{"fission.io/shared-archives": "a"} },
		`annotation "fission.io/restore-archives"`:       func(w *Writer) { w.Manifest.Tenant.Annotations = map[string]string{"fission.io/restore-archives": "a"} },

		`no object of the kind "v1 Pod"`:                      with(&tenant.Kind{Name: "Pod", Resource: tenant.Secrets.Resource}, "a", ``),
		`no object of the kind "fission.io/v1 FissionTenant"`: with(&tenant.Kind{Name: "FissionTenant", Resource: tenant.Functions.Resource}, "a", ``),
		`Secret a: it is in the namespace "fission"`:          with(tenant.Secrets, "a", `metadata: {namespace: fission}`),
		`Function a: it refers to the namespace "team-b"`:     with(tenant.Functions, "a", `spec: {secrets: [{namespace: team-b}]}`),
		`"../a" is not a valid name`:                          with(tenant.Secrets, "../a", ``),
		"Secret fission-internal-auth-keys: it is Fission's":  with(tenant.Secrets, "fission-internal-auth-keys", ``),
		"Secret token: it is Fission's or Kubernetes' own":    with(tenant.Secrets, "token", `type: kubernetes.io/service-account-token`),
		"Function b: cannot restore struct":                   with(tenant.Functions, "b", `spec: 7`),
		"it has Function f twice":                             with(tenant.Functions, "f", ``),
	} {
		_, err := Open(t.Context(), export(t, change))
		assert.ErrorContains(t, err, want)
	}
}
