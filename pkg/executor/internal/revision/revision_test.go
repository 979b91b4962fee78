package revision_test

import (
	"crypto/sha256"
	"fmt"
	"testing"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/internal/agentapi"
	"github.com/fission-mt/fission-mt/internal/annotation"
	"github.com/fission-mt/fission-mt/pkg/executor/internal/podstate/podstatetest"
	"github.com/fission-mt/fission-mt/pkg/executor/internal/problem"
	"github.com/fission-mt/fission-mt/pkg/executor/internal/revision"
	"github.com/fission-mt/fission-mt/pkg/internal/fnspec"
	"github.com/fission-mt/fission-mt/pkg/internal/reason"
	"github.com/fission-mt/fission-mt/pkg/internal/wellknown"
)

// world is a function that can start, and all that it refers to.
type world struct {
	revision.Inputs
	pkg                 *fv1.Package
	packages            podstatetest.Cache[*fv1.Package]
	secrets, configMaps podstatetest.Cache[*metav1.PartialObjectMetadata]
}

func resolve(edit func(*world)) revision.Revision {
	versioned := func(version string) *metav1.PartialObjectMetadata {
		return &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{ResourceVersion: version}}
	}
	w := &world{
		pkg: &fv1.Package{
			ObjectMeta: metav1.ObjectMeta{Name: "code", Generation: 2},
			Spec:       fv1.PackageSpec{Deployment: fv1.Archive{Type: fv1.ArchiveTypeLiteral, Literal: []byte("code")}},
			Status:     fv1.PackageStatus{BuildStatus: fv1.BuildStatusNone},
		},
		secrets:    podstatetest.Cache[*metav1.PartialObjectMetadata]{"token": versioned("7")},
		configMaps: podstatetest.Cache[*metav1.PartialObjectMetadata]{"settings": versioned("8")},
	}
	w.packages = podstatetest.Cache[*fv1.Package]{"code": w.pkg}
	w.Function = &fv1.Function{
		ObjectMeta: metav1.ObjectMeta{Namespace: "team", Generation: 3},
		Spec: fv1.FunctionSpec{
			Environment: fv1.EnvironmentReference{Namespace: "team", Name: "node"},
			Package:     fv1.FunctionPackageRef{PackageRef: fv1.PackageRef{Name: "code"}},
			Secrets:     []fv1.SecretReference{{Name: "token"}},
			ConfigMaps:  []fv1.ConfigMapReference{{Name: "settings"}},
		},
	}
	w.Environment = &fv1.Environment{}
	w.Credentials = "credentials"
	edit(w)
	revision.TrimPackage(w.pkg)
	w.References = revision.References{Packages: w.packages, Secrets: w.secrets, ConfigMaps: w.configMaps, StorageHost: "storagesvc.fission"}
	w.PullSecrets = func() []string { return []string{"of-the-account"} }
	return revision.Resolve(w.Inputs)
}

func executor(kind fv1.ExecutorType) func(*world) {
	return func(w *world) { w.Function.Spec.InvokeStrategy.ExecutionStrategy.ExecutorType = kind }
}

func envFrom(annotation string) func(*world) {
	return func(w *world) { w.Function.Annotations = map[string]string{fnspec.EnvFromAnnotation: annotation} }
}

func env(annotation string) func(*world) {
	return func(w *world) {
		metav1.SetMetaDataAnnotation(&w.Function.ObjectMeta, wellknown.EnvAnnotation, annotation)
	}
}

// built gives the package a source, and the state of a build of that generation. The package's own is 2.
func built(state fv1.BuildStatus, generation int64) func(*world) {
	return func(w *world) {
		w.pkg.Spec.Source = fv1.Archive{Literal: []byte("source")}
		w.pkg.Status.BuildStatus = state
		if generation > 0 {
			w.pkg.Status.Conditions = []metav1.Condition{{Type: fv1.PackageConditionBuildSucceeded, ObservedGeneration: generation}}
		}
	}
}

func TestWhyAFunctionCannotStart(t *testing.T) {
	type outcome struct {
		Reason, PackageReason reason.Reason
		Wait                  problem.Wait
		Transient             bool
	}
	invalid := outcome{Reason: reason.InvalidSpec}
	pending := outcome{reason.PackagePending, reason.PackagePending, problem.WaitUntilTimeout, true}
	failed := outcome{reason.PackageBuildFailed, reason.PackageBuildFailed, problem.NoWait, false}
	building := outcome{reason.PackageBuilding, reason.PackageBuilding, problem.WaitUntilTimeout, false}

	for _, row := range []struct {
		name string
		edit func(*world)
		want outcome
	}{
		{"poolmgr", func(*world) {}, outcome{}},
		{"newdeploy", executor(fv1.ExecutorTypeNewdeploy), outcome{}},
		{"a container needs no environment or package", func(w *world) {
			executor(fv1.ExecutorTypeContainer)(w)
			w.Environment = nil
			w.packages = nil
		}, outcome{}},
		{"an unknown executor", executor("other"), invalid},

		{"no environment", func(w *world) { w.Environment = nil }, outcome{Reason: reason.EnvironmentNotFound, Wait: problem.WaitForWatch}},
		{"no package", func(w *world) { clear(w.packages) }, outcome{reason.PackageNotFound, reason.PackageNotFound, problem.WaitForWatch, false}},
		{"neither", func(w *world) {
			w.Environment = nil
			clear(w.packages)
		}, outcome{reason.EnvironmentNotFound, reason.PackageNotFound, problem.WaitForWatch, false}},
		{"no Secret", func(w *world) { clear(w.secrets) }, outcome{Reason: reason.SecretNotFound, Wait: problem.WaitForWatch}},
		{"no ConfigMap", func(w *world) { clear(w.configMaps) }, outcome{Reason: reason.ConfigMapNotFound, Wait: problem.WaitForWatch}},
		{"Packages are not listed", func(w *world) { w.packages = nil }, outcome{reason.Listing, reason.Listing, problem.WaitUntilTimeout, true}},
		{"Secrets are not listed", func(w *world) { w.secrets = nil }, outcome{reason.Listing, "", problem.WaitUntilTimeout, true}},
		{"no credentials", func(w *world) { w.Credentials = "" }, outcome{reason.Provisioning, "", problem.WaitUntilTimeout, true}},

		{"another namespace's environment", func(w *world) { w.Function.Spec.Environment.Namespace = "other" }, invalid},
		{"another namespace's package", func(w *world) { w.Function.Spec.Package.PackageRef.Namespace = "other" }, invalid},
		{"another namespace's Secret", func(w *world) { w.Function.Spec.Secrets[0].Namespace = "other" }, invalid},
		{"another namespace's ConfigMap", func(w *world) { w.Function.Spec.ConfigMaps[0].Namespace = "other" }, invalid},
		{"the tenant's keys", func(w *world) { w.Function.Spec.Secrets[0].Name = fv1.TenantAuthKeysSecret }, invalid},
		{"the tenant's keys as variables", envFrom("secret/" + fv1.TenantAuthKeysSecret), invalid},

		{"variables", envFrom("secret/token configmap/settings"), outcome{}},
		{"variables of no Secret", envFrom("secret/settings"), outcome{Reason: reason.SecretNotFound, Wait: problem.WaitForWatch}},
		{"variables of no ConfigMap", envFrom("configmap/token"), outcome{Reason: reason.ConfigMapNotFound, Wait: problem.WaitForWatch}},
		{"variables of no kind", envFrom("token"), invalid},
		{"its own variables", env(`{"A": "b"}`), outcome{}},
		{"its own, with a bad name", env(`{"A=": "b"}`), outcome{Reason: reason.InvalidVariable}},
		{"its own, in a shared pod", func(w *world) {
			env(`{"A": "b"}`)(w)
			w.Environment.Spec.AllowedFunctionsPerContainer = fv1.AllowedFunctionsPerContainerInfinite
		}, outcome{Reason: reason.VariablesUnsupported}},
		{"variables in a shared pod", func(w *world) {
			envFrom("secret/token")(w)
			w.Environment.Spec.AllowedFunctionsPerContainer = fv1.AllowedFunctionsPerContainerInfinite
		}, outcome{Reason: reason.VariablesUnsupported}},

		{"a runtime may turn out to authenticate its callers", func(w *world) { w.Policy.Exposed = true }, outcome{}},

		{"no status yet", func(w *world) { w.pkg.Status.BuildStatus = "" }, pending},
		{"waiting for a builder", built(fv1.BuildStatusPending, 0), building},
		{"being built", built(fv1.BuildStatusRunning, 2), building},
		{"built", built(fv1.BuildStatusSucceeded, 2), outcome{}},
		{"built from an earlier source", built(fv1.BuildStatusSucceeded, 1), pending},
		{"failed", built(fv1.BuildStatusFailed, 2), failed},
		{"failed under stock Fission", built(fv1.BuildStatusFailed, 0), failed},
		{"failed for an earlier source", built(fv1.BuildStatusFailed, 1), pending},
	} {
		r := resolve(row.edit)
		var got outcome
		if r.Problem != nil {
			got = outcome{Reason: r.Problem.Reason, Wait: r.Problem.Wait, Transient: r.Problem.Transient}
		}
		if r.PackageProblem != nil {
			got.PackageReason = r.PackageProblem.Reason
		}
		assert.Equal(t, row.want, got, row.name)
	}
}

func TestWhatMakesANewRevision(t *testing.T) {
	base := resolve(func(*world) {})
	for _, row := range []struct {
		name        string
		edit        func(*world)
		content, id bool
	}{
		{"the spec", func(w *world) { w.Function.Generation++ }, false, true},
		{"the code", func(w *world) { w.pkg.Spec.Deployment.Literal = []byte("other") }, true, true},
		{"a Secret", func(w *world) { w.secrets["token"].ResourceVersion = "9" }, true, true},
		{"a ConfigMap", func(w *world) { w.configMaps["settings"].ResourceVersion = "9" }, true, true},
		{"a Secret that becomes variables too", envFrom("secret/token"), true, true},
		{"a ConfigMap that becomes variables instead", func(w *world) {
			w.Function.Spec.ConfigMaps = nil
			envFrom("configmap/settings")(w)
		}, true, true},
		{"its own variables", env(`{"A": "b"}`), true, true},
		{"an annotation without any", env("{}"), false, false},
		{"the name that it stands in for", func(w *world) { w.Function.Labels = map[string]string{annotation.StandInLabel: "shop"} }, false, true},
		{"a source that is not built yet", built(fv1.BuildStatusRunning, 2), false, false},
		{"the package's metadata", func(w *world) { w.pkg.ResourceVersion = "9" }, false, false},
		{"the environment", func(w *world) { w.Environment.Spec.Runtime.Image = "node:2" }, false, false},
		{"the credentials", func(w *world) { w.Credentials = "rotated" }, false, false},
	} {
		r := resolve(row.edit)
		assert.Equal(t, []bool{row.content, row.id}, []bool{r.Content != base.Content, r.ID != base.ID}, row.name)
	}
}

func TestOwnVariablesCountByTheirValuesAndComeFirst(t *testing.T) {
	content := resolve(env(`{"A": "1", "B": "2"}`)).Content
	assert.Equal(t, content, resolve(env(`{"B":"2","A":"1"}`)).Content)
	assert.NotEqual(t, content, resolve(env(`{"A": "1", "B": "3"}`)).Content)

	variables := resolve(func(w *world) {
		envFrom("secret/token")(w)
		env(`{"A": "1"}`)(w)
	}).Inputs.Variables
	assert.Equal(t, []agentapi.Object{
		{Kind: agentapi.Annotation, Name: wellknown.EnvAnnotation, Data: map[string][]byte{"A": []byte("1")}},
		{Kind: agentapi.Secret, Name: "token"},
	}, variables)
}

func TestWhereAPodGetsItsCode(t *testing.T) {
	sum := fmt.Sprintf("%x", sha256.Sum256([]byte("code")))
	literal := resolve(func(*world) {})
	assert.True(t, literal.Literal)
	assert.Equal(t, agentapi.Archive{URL: "http://storagesvc.fission/v1/literal?package=code&sha256=" + sum, Stored: true, SHA256: sum}, literal.Inputs.Archive)

	image := resolve(func(w *world) {
		w.pkg.Spec.Deployment = fv1.Archive{OCI: &fv1.OCIArchive{Image: "code", ImagePullSecrets: []corev1.LocalObjectReference{{Name: "own"}, {}}}}
	})
	assert.False(t, image.Literal)
	assert.Equal(t, []agentapi.Object{{Kind: agentapi.Secret, Name: "own"}, {Kind: agentapi.Secret, Name: "of-the-account"}}, image.Inputs.Archive.Image.PullSecrets)
}

// Running pods carry these digests. Were they to change, an upgrade would replace every pod.
func TestDigestsAreThoseOfEarlierReleases(t *testing.T) {
	full := resolve(func(*world) {})
	assert.Equal(t, []string{"3e0bb218d4", "6b7b171792"}, []string{full.Content, full.ID})

	bare := resolve(func(w *world) {
		w.Function.Spec = fv1.FunctionSpec{}
		executor(fv1.ExecutorTypeContainer)(w)
	})
	assert.Equal(t, []string{"161a1bfffa", "4e3619b0fc"}, []string{bare.Content, bare.ID})
}
