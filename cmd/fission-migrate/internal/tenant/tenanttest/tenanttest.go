// Package tenanttest makes a tenant's objects for tests.
package tenanttest

import (
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/fission-mt/fission-mt/cmd/fission-migrate/internal/tenant"
)

// Namespace is that of an object that names none.
const Namespace = "team-a"

// Object has the fields in the YAML.
func Object(t testing.TB, kind *tenant.Kind, name, fields string) tenant.Object {
	t.Helper()
	object := &unstructured.Unstructured{Object: map[string]any{}}
	require.NoError(t, yaml.Unmarshal([]byte("{"+fields+"}"), &object.Object))
	object.SetGroupVersionKind(kind.Resource.GroupVersion().WithKind(kind.Name))
	object.SetName(name)
	if object.GetNamespace() == "" {
		object.SetNamespace(Namespace)
	}
	return object
}

// IDs names the objects, as in "Function hello".
func IDs(objects []tenant.Object) (ids []string) {
	for _, object := range objects {
		ids = append(ids, tenant.IDOf(object).String())
	}
	return ids
}
