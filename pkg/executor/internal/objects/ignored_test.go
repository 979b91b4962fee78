package objects

import (
	"reflect"
	"testing"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/fission-mt/fission-mt/pkg/internal/podspec"
)

func specFrom[T any](t *testing.T, text string) (spec T) {
	t.Helper()
	require.NoError(t, yaml.UnmarshalStrict([]byte(text), &spec))
	return spec
}

func TestFunctionFieldsWithoutEffectAreNamed(t *testing.T) {
	const ownPods = `{onceOnly: true, retainPods: 1, concurrency: 2, idletimeout: 30}`
	for _, c := range []struct {
		spec     string
		infinite bool
		want     []string
	}{
		{spec: ownPods},
		{spec: ownPods, infinite: true, want: []string{"spec.concurrency", "spec.idletimeout", "spec.onceOnly", "spec.retainPods"}},
		{spec: `{concurrency: 500, idletimeout: 120, functionTimeout: 60, streaming: {}}`, infinite: true},
		{spec: `{functionTimeout: 5, streaming: {}}`, want: []string{"spec.functionTimeout"}},
		{spec: `{resources: {claims: [name: a]}}`, want: []string{"spec.resources.claims"}},
		{spec: `{InvokeStrategy: {ExecutionStrategy: {SpecializationTimeout: 120}}}`},
		{spec: `{InvokeStrategy: {ExecutionStrategy: {SpecializationTimeout: 119}}}`, want: []string{"spec.InvokeStrategy.ExecutionStrategy.SpecializationTimeout"}},
	} {
		fn := &fv1.Function{Spec: specFrom[fv1.FunctionSpec](t, c.spec)}
		assert.ElementsMatch(t, c.want, IgnoredOfFunction(fn, c.infinite, false), c.spec)
	}
}

func TestEnvironmentFieldsWithoutEffectAreNamed(t *testing.T) {
	for text, want := range map[string][]string{
		`{version: 2, builder: {image: a}}`:                                             nil,
		`{version: 1, builder: {image: a}}`:                                             {"spec.builder"},
		`{runtime: {container: {securityContext: {runAsUser: 1}}}}`:                     nil,
		`{runtime: {container: {securityContext: {privileged: true}}}}`:                 {"spec.runtime.container.securityContext"},
		`{runtime: {podspec: {initContainers: [securityContext: {privileged: true}]}}}`: {"spec.runtime.podspec.containers[].securityContext"},
	} {
		assert.ElementsMatch(t, want, IgnoredOfEnvironment(&fv1.Environment{Spec: specFrom[fv1.EnvironmentSpec](t, text)}), text)
	}
}

// A newer Kubernetes brings fields that upstream's merge does not know.
func TestEveryPodFieldIsMergedOrNamed(t *testing.T) {
	for field := range reflect.TypeFor[corev1.PodSpec]().Fields() {
		var given corev1.PodSpec
		value := reflect.ValueOf(&given).Elem().FieldByIndex(field.Index)
		switch value.Kind() {
		case reflect.Pointer:
			value.Set(reflect.New(field.Type.Elem()))
		case reflect.Slice:
			value.Set(reflect.MakeSlice(field.Type, 1, 1))
			if field.Name == "ImagePullSecrets" {
				given.ImagePullSecrets[0].Name = "a"
			}
		case reflect.Map:
			value.Set(reflect.MakeMap(field.Type))
			value.SetMapIndex(reflect.Zero(field.Type.Key()), reflect.Zero(field.Type.Elem()))
		case reflect.Bool:
			value.SetBool(true)
		default:
			value.SetString("a")
		}
		merged, err := podspec.MergePodSpec(&corev1.PodSpec{}, &given)
		require.NoError(t, err, field.Name)
		merges := reflect.DeepEqual(value.Interface(), reflect.ValueOf(*merged).FieldByIndex(field.Index).Interface())
		assert.NotEqual(t, merges, len(ignoredOfPod("", &given)) > 0, "%s: merged is %t, and so is named", field.Name, merges)
	}
}
