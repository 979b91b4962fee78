package exporter

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fission-mt/fission-mt/cmd/fission-migrate/internal/exportfile"
	"github.com/fission-mt/fission-mt/cmd/fission-migrate/internal/tenant"
	"github.com/fission-mt/fission-mt/cmd/fission-migrate/internal/tenant/tenanttest"
)

const (
	scoped   = "http://storagesvc.fission/v1/archive?id=_tenant_/team-a/a"
	unscoped = "http://storagesvc.fission.svc:80/v1/archive?id=b"
)

// archives are the contents of a storage service, by their URLs.
type archives map[string]string

func (a archives) Download(_ context.Context, address, _ string, to *os.File) error {
	content, stored := a[address]
	if !stored {
		return errors.New("404")
	}
	_, err := to.WriteAt([]byte(content), 0)
	return errors.Join(err, to.Truncate(int64(len(content))))
}

func newExport() *export {
	e := &export{storage: archives{scoped: "the longer one", unscoped: "short"}, tenant: tenant.Tenant{Name: tenanttest.Namespace, Suspended: true}}
	e.settings.Tenancy.InstallNamespace = "fission"
	return e
}

func TestAnExportHoldsWhatTheTenantUsesAndNamesWhatItLeaves(t *testing.T) {
	e, path := newExport(), filepath.Join(t.TempDir(), "tenant.zip")
	require.NoError(t, e.write(t.Context(), []tenant.Object{
		tenanttest.Object(t, tenant.Secrets, "used", ``),
		tenanttest.Object(t, tenant.Secrets, "unrelated", ``),
		tenanttest.Object(t, tenant.Secrets, "console-secret-a", `metadata: {labels: {managed-by: fission-console}}`),
		tenanttest.Object(t, tenant.Secrets, "fission-internal-auth-keys", ``),
		tenanttest.Object(t, tenant.Functions, "f", `spec: {secrets: [{name: used}, {name: fission-internal-auth-keys}], configmaps: [{name: gone}]}`),
		tenanttest.Object(t, tenant.Functions, "leaving", `metadata: {deletionTimestamp: "2027-01-01T00:00:00Z"}`),
		tenanttest.Object(t, tenant.HTTPTriggers, "a", `metadata: {creationTimestamp: "2027-01-02T00:00:00Z"}`),
		tenanttest.Object(t, tenant.HTTPTriggers, "b", `metadata: {creationTimestamp: "2027-01-01T00:00:00Z"}`),
		tenanttest.Object(t, tenant.Packages, "p1", `spec: {source: {url: "`+scoped+`"}, deployment: {url: "`+unscoped+`"}}`),
		tenanttest.Object(t, tenant.Packages, "p2", `spec: {source: {url: "`+scoped+`"}, deployment: {oci: {image: example.com/code}}}`),
		tenanttest.Object(t, tenant.Packages, "p3", `spec: {deployment: {url: "https://me:password@example.com/a.zip?token=t"}}`),
	}, path))

	assert.Equal(t, Result{
		Contents: "secrets: 2, packages: 3, functions: 1, httptriggers: 2, stored archives: 2 (0.0 MiB)",
		LeftOut: []string{
			`Function f names the ConfigMap "gone", which does not exist.`,
			"Function f names Secret fission-internal-auth-keys, which is Fission's or Kubernetes' own.",
			`Package p2 has its code in the image "example.com/code".`,
			`Package p3 has its deployment at "https://example.com/a.zip".`,
		},
		Unchecked: []string{"The deployment archive of Package p1."},
	}, e.Result)
	file, err := exportfile.Open(t.Context(), path)
	require.NoError(t, err)
	defer file.Close()
	assert.Equal(t, []string{
		"Secret console-secret-a", "Secret used", "Package p1", "Package p2", "Package p3", "Function f", "HTTPTrigger b", "HTTPTrigger a",
	}, tenanttest.IDs(file.Objects))
	for url, want := range e.storage.(archives) {
		got, err := io.ReadAll(file.Archives[url])
		require.NoError(t, err)
		assert.Equal(t, want, string(got))
	}
}

func TestAnExportThatFailsLeavesNoFile(t *testing.T) {
	for want, object := range map[string]tenant.Object{
		"the source archive of Package p: 404":            tenanttest.Object(t, tenant.Packages, "p", `spec: {source: {url: "`+scoped+`-gone"}}`),
		`Function f: it refers to the namespace "team-b"`: tenanttest.Object(t, tenant.Functions, "f", `spec: {environment: {namespace: team-b}}`),
		"team-a is no tenant":                             tenanttest.Object(t, tenant.Secrets, "unrelated", ``),
	} {
		dir := t.TempDir()
		assert.ErrorContains(t, newExport().write(t.Context(), []tenant.Object{object}, filepath.Join(dir, "tenant.zip")), want)
		left, err := os.ReadDir(dir)
		require.NoError(t, err)
		assert.Empty(t, left, want)
	}
}
