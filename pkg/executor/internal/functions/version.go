package functions

import (
	"fmt"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/pkg/executor/internal/objects"
	"github.com/fission-mt/fission-mt/pkg/internal/digest"
	"github.com/fission-mt/fission-mt/pkg/internal/fnspec"
	"github.com/fission-mt/fission-mt/pkg/internal/podclient"
	"github.com/fission-mt/fission-mt/pkg/internal/podpolicy"
)

// version is what a function's next pod would run.
type version struct {
	fn *fv1.Function
	// env is nil for container functions, and may be if there is a problem.
	env *environment
	// content identifies the package's, the Secrets' and the ConfigMaps' values; revision adds the spec.
	content, revision string
	credentials       string
	policy            podpolicy.Policy
	// problem says why no such pod can start, and packageProblem whether the package is a reason.
	problem, packageProblem *problem
}

// shared reports whether the environment's functions share one pod.
func (v version) shared() bool { return v.env != nil && objects.Infinite(v.env.Environment) }

// resolve needs the lock, and the informers of [tenant.watchFor].
func (t *tenant) resolve(f *function) version {
	v := version{fn: f.Function, credentials: t.provisioner.Credentials(t.namespace), policy: t.policy}
	note := func(p *problem) {
		if v.problem == nil {
			v.problem = p
		}
	}
	note(t.foreignReference(f.Function))
	var parts []string
	switch executor := fnspec.ExecutorType(f.Function); executor {
	case fv1.ExecutorTypeContainer:
	case fv1.ExecutorTypePoolmgr, fv1.ExecutorTypeNewdeploy:
		if v.env = t.environmentByName[f.Spec.Environment.Name]; v.env == nil {
			note(missing("Environment", f.Spec.Environment.Name, true))
		}
		name := f.Spec.Package.PackageRef.Name
		if pkg := t.packages.get(name); pkg == nil {
			v.packageProblem = missing("Package", name, t.packages.started())
		} else if err := podclient.CheckArchiveURLs(pkg, t.StorageHost); err != nil {
			v.packageProblem = invalid(fmt.Errorf("Package %q: %w", name, err)) //nolint:staticcheck // The name of a kind.
		} else {
			v.packageProblem, parts = unbuilt(pkg), append(parts, pkg.Annotations[contentAnnotation])
		}
		note(v.packageProblem)
	default:
		note(invalid(fmt.Errorf("there is no executor type %q", executor)))
	}

	mount := func(kind string, versions *lazy[*metav1.PartialObjectMetadata], name string) {
		if object := versions.get(name); object == nil {
			note(missing(kind, name, versions.started()))
		} else {
			parts = append(parts, object.ResourceVersion)
		}
	}
	for _, ref := range f.Spec.Secrets {
		mount("Secret", &t.secrets, ref.Name)
	}
	for _, ref := range f.Spec.ConfigMaps {
		mount("ConfigMap", &t.configMaps, ref.Name)
	}
	if v.credentials == "" {
		note(pending("Provisioning", "the namespace is still being provisioned", ""))
	}
	v.content = digest.Short(parts)
	v.revision = digest.Short(f.Generation, v.content)
	return v
}

// foreignReference repeats a check of the webhook's, since objects can be older than it.
func (t *tenant) foreignReference(fn *fv1.Function) *problem {
	references := [][2]string{
		{"spec.environment", fn.Spec.Environment.Namespace},
		{"spec.package.packageref", fn.Spec.Package.PackageRef.Namespace},
	}
	for _, ref := range fn.Spec.Secrets {
		references = append(references, [2]string{"spec.secrets", ref.Namespace})
		if ref.Name == fv1.TenantAuthKeysSecret {
			return invalid(fmt.Errorf("spec.secrets: the Secret %s is for Fission's own use", ref.Name))
		}
	}
	for _, ref := range fn.Spec.ConfigMaps {
		references = append(references, [2]string{"spec.configmaps", ref.Namespace})
	}
	for _, ref := range references {
		if field, namespace := ref[0], ref[1]; namespace != "" && namespace != t.namespace {
			return invalid(fmt.Errorf("%s refers to namespace %q, but references must stay in %q", field, namespace, t.namespace))
		}
	}
	return nil
}

// unbuilt says why the fetcher would refuse the package, or would get the build of an earlier source.
func unbuilt(pkg *fv1.Package) *problem {
	built := meta.FindStatusCondition(pkg.Status.Conditions, fv1.PackageConditionBuildSucceeded)
	seen := built != nil && built.ObservedGeneration == pkg.Generation
	switch state := pkg.Status.BuildStatus; {
	case (state == fv1.BuildStatusNone || state == fv1.BuildStatusSucceeded) && (seen || pkg.Spec.Source.IsEmpty()):
		return nil
	case state == fv1.BuildStatusFailed && (seen || built == nil):
		message := fmt.Sprintf("the build of Package %q failed; its status has the log", pkg.Name)
		return &problem{reason: fv1.FunctionReasonPackageFailed, message: message, hint: "the package's build failed"}
	case state == fv1.BuildStatusPending, state == fv1.BuildStatusRunning:
		waiting := pending("PackageBuilding", fmt.Sprintf("Package %q is being built", pkg.Name), "the package is still being built")
		waiting.fleeting = false
		return waiting
	default:
		return pending("PackagePending", fmt.Sprintf("buildermgr has not looked at Package %q yet", pkg.Name), "the package is not ready")
	}
}
