package podstate_test

import (
	"testing"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/pkg/executor/internal/podstate"
	fix "github.com/fission-mt/fission-mt/pkg/executor/internal/podstate/podstatetest"
	"github.com/fission-mt/fission-mt/pkg/executor/internal/revision"
	"github.com/fission-mt/fission-mt/pkg/internal/profile"
	"github.com/fission-mt/fission-mt/pkg/internal/wellknown"
)

func TestAPodIsTransferableIfBothFunctionsLoadTheSame(t *testing.T) {
	for _, row := range []struct {
		name string
		edit func(*fv1.Function)
		want bool
	}{
		{"nothing", func(*fv1.Function) {}, true},
		{"the timeout", func(fn *fv1.Function) { fn.Spec.FunctionTimeout = 7 }, true},
		{"the Package's name", func(fn *fv1.Function) { fn.Spec.Package.PackageRef.Name = "copy" }, true},
		{"the code", func(fn *fv1.Function) { fn.Spec.Package.PackageRef.Name = "other" }, false},
		{"the entry point", func(fn *fv1.Function) { fn.Spec.Package.FunctionName = "other" }, false},
		{"a variable", func(fn *fv1.Function) { fn.Annotations = map[string]string{wellknown.EnvAnnotation: `{"A": "b"}`} }, false},
		{"the name", func(fn *fv1.Function) { fn.Name, fn.Labels = "other", nil }, false},
		{"a missing Secret", func(fn *fv1.Function) { fn.Spec.Secrets = []fv1.SecretReference{{Name: "none"}} }, false},
		{"onceOnly", func(fn *fv1.Function) { fn.Spec.OnceOnly = true }, false},
		{"the executor", func(fn *fv1.Function) {
			fn.Spec.InvokeStrategy.ExecutionStrategy.ExecutorType = fv1.ExecutorTypeNewdeploy
		}, false},
		{"a deletion", func(fn *fv1.Function) { fn.DeletionTimestamp = new(metav1.NewTime(fix.Now)) }, false},
	} {
		for _, inStandIn := range []bool{true, false} {
			n := fix.New(t, fv1.ExecutorTypePoolmgr)
			other := &fv1.Package{Spec: fv1.PackageSpec{Deployment: fv1.Archive{Literal: []byte("other")}}, Status: n.Packages["code"].Status}
			revision.TrimPackage(other)
			n.Packages["other"], n.Packages["copy"] = other, n.Packages["code"]
			if inStandIn {
				n.AddStandIn(row.edit)
			} else {
				n.AddStandIn(nil)
				n.EditFunction(row.edit)
			}
			n.AddStandInPod("a")
			assert.Equal(t, row.want, len(n.Transferable()) == 1, "they differ in %s; in the stand-in: %t", row.name, inStandIn)
		}
	}
}

func TestAPodIsTransferableOnlyWhileItIsAsGoodAsANewOne(t *testing.T) {
	for name, change := range map[string]func(*fix.Tenant){
		"unready":     func(n *fix.Tenant) { n.EditPod("a", fix.UnreadyFor(0)) },
		"restarted":   func(n *fix.Tenant) { n.EditPod("a", fix.Restarted) },
		"terminating": func(n *fix.Tenant) { n.EditPod("a", fix.Terminating) },
		"draining":    func(n *fix.Tenant) { n.EditPod("a", fix.Unpublished) },
		"stuck":       func(n *fix.Tenant) { n.Store.Pods.MarkStuck("a", fix.Now) },
		"of an earlier revision": func(n *fix.Tenant) {
			n.EditFunction(func(fn *fv1.Function) { fn.Spec.Package.FunctionName = "other" })
			n.AddStandIn(nil)
		},
		"of an earlier image": func(n *fix.Tenant) {
			n.EditEnvironment(func(env *fv1.Environment) { env.Spec.Runtime.Image = "node:2" })
		},
		"of another Environment": func(n *fix.Tenant) {
			other := n.Environment.DeepCopy()
			other.Name, other.UID = "other", "other"
			n.Store.Environments.Changed(nil, other, fix.Now)
			n.EditFunction(func(fn *fv1.Function) { fn.Spec.Environment.Name = "other" })
		},
		"with earlier keys": func(n *fix.Tenant) { n.Credentials = "rotated" },
		"forbidden": func(n *fix.Tenant) {
			n.EditProfile(func(p *podstate.Profile) { p.Policy = fix.Policy(profile.Profile{RuntimeClassName: "sandbox"}) })
		},
		"not known to authenticate": func(n *fix.Tenant) { n.Expose(true) },
		"to be shared":              (*fix.Tenant).MakeInfinite,
		"being transferred":         func(n *fix.Tenant) { n.Store.Pods.BeginTransfer("a", fix.StandInUID, fix.Now) },
		"tried in vain":             func(n *fix.Tenant) { n.Store.Pods.EndTransfer("a", true) },
	} {
		n := fix.New(t, fv1.ExecutorTypePoolmgr)
		n.AddStandIn(nil)
		n.AddStandInPod("a")
		require.Len(t, n.Transferable(), 1)
		change(n)
		assert.Empty(t, n.Transferable(), name)
	}
}
