// Package revision works out what a function's next pod would run, or why no such pod can start. It makes no request
// and has no state.
package revision

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/internal/agentapi"
	"github.com/fission-mt/fission-mt/pkg/executor/internal/objects"
	"github.com/fission-mt/fission-mt/pkg/executor/internal/problem"
	"github.com/fission-mt/fission-mt/pkg/internal/digest"
	"github.com/fission-mt/fission-mt/pkg/internal/fnspec"
	"github.com/fission-mt/fission-mt/pkg/internal/podpolicy"
	"github.com/fission-mt/fission-mt/pkg/internal/reason"
	"github.com/fission-mt/fission-mt/pkg/internal/wellknown"
)

// Cache finds a tenant's objects of one kind by name.
type Cache[T any] interface {
	// Get returns nil if there is no such object. That proves nothing until the kind has been listed.
	Get(name string) (object T, listed bool)
}

// References are the objects, other than Environments, that a tenant's Functions can name.
type References struct {
	// Packages have passed through [TrimPackage].
	Packages            Cache[*fv1.Package]
	Secrets, ConfigMaps Cache[*metav1.PartialObjectMetadata]
	// PullSecrets returns the names of those in the pods' ServiceAccount.
	PullSecrets func() []string
	// StorageHost is the storage service's, as in a URL.
	StorageHost string
}

// Inputs are all that a revision depends on.
type Inputs struct {
	Function *fv1.Function
	// Environment is the one that the Function names, or nil if there is none.
	Environment *fv1.Environment
	References
	// Credentials is the fingerprint of the pods' account and keys. It is empty until the tenant is provisioned.
	Credentials string
	Policy      podpolicy.Policy
}

// Revision is what a function's next pod would run.
type Revision struct {
	Function *fv1.Function
	// Environment is nil for a container function, and may be if there is a problem.
	Environment *fv1.Environment
	Inputs      objects.Inputs
	// Literal says that the Package holds the code itself.
	Literal bool
	// Content is a digest of the package, the variables, the Secrets and the ConfigMaps, and ID adds the Function's
	// generation. Pods carry both in annotations, so a change in how they are computed would replace every pod at an upgrade.
	Content, ID string
	Credentials string
	Policy      podpolicy.Policy
	// Problem is the first reason why no such pod can start. PackageProblem is the package's, even if it is not the first.
	Problem, PackageProblem *problem.Problem
}

// Pooled reports whether the function gets its pods from a pool, and not from a Deployment of its own.
func (r Revision) Pooled() bool { return Pooled(r.Function) }

// Shared reports whether the environment's functions share one pod.
func (r Revision) Shared() bool { return r.Environment != nil && objects.Infinite(r.Environment) }

// LoadsAs reports whether a pod that has loaded the other revision holds what it would after loading this one: the same
// code, entry point, files and variables, under the same name. Neither may have a problem.
func (r Revision) LoadsAs(other Revision) bool {
	a, b := r.Function, other.Function
	return r.Content == other.Content &&
		objects.LoadedName(a) == objects.LoadedName(b) &&
		a.Spec.Package.FunctionName == b.Spec.Package.FunctionName &&
		reflect.DeepEqual(fnspec.Files(a), fnspec.Files(b)) &&
		reflect.DeepEqual(r.Inputs.Variables, other.Inputs.Variables)
}

// Pooled is [Revision.Pooled] for a function that has not been resolved.
func Pooled(fn *fv1.Function) bool { return fnspec.ExecutorType(fn) == fv1.ExecutorTypePoolmgr }

var errSharedVariables = &agentapi.Error{
	Code: agentapi.VariablesUnsupported,
	Message: "the functions of an Environment with allowedFunctionsPerContainer: infinite share one process, and so cannot have " +
		"variables of their own. Use another Environment, or remove the annotations " + wellknown.EnvAnnotation + " and " + fnspec.EnvFromAnnotation,
}

// Resolve looks up what the function refers to.
func Resolve(in Inputs) Revision {
	fn := in.Function
	r := Revision{Function: fn, Credentials: in.Credentials, Policy: in.Policy}
	problems := []*problem.Problem{checkReferences(fn)}
	var versions []string

	switch executor := fnspec.ExecutorType(fn); executor {
	case fv1.ExecutorTypeContainer:
		// It has neither an Environment nor a Package.
	case fv1.ExecutorTypePoolmgr, fv1.ExecutorTypeNewdeploy:
		r.Environment = in.Environment
		if r.Environment == nil {
			problems = append(problems, missing(reason.EnvironmentNotFound, "Environment", fn.Spec.Environment.Name, true))
		}
		versions, r.PackageProblem = r.resolvePackage(in.References)
		problems = append(problems, r.PackageProblem)
	default:
		problems = append(problems, problem.Invalid(fmt.Errorf("there is no executor type %q", executor)))
	}

	variables, err := fnspec.Variables(fn)
	own, ownErr := fnspec.Env(fn)
	r.Inputs.Variables = slices.Concat(own, variables)
	switch {
	case err != nil:
		problems = append(problems, problem.Invalid(err))
	case ownErr != nil:
		problems = append(problems, problem.StartFailed(ownErr))
	case len(r.Inputs.Variables) > 0 && r.Shared() && r.Pooled():
		problems = append(problems, problem.StartFailed(errSharedVariables))
	}
	for _, object := range own {
		versions = append(versions, "env "+digest.Full(object.Data))
	}

	note := func(named []agentapi.Object, prefix string) {
		for _, object := range named {
			version, found := in.versionOf(object)
			problems = append(problems, found)
			if found == nil {
				versions = append(versions, prefix+version)
			}
		}
	}
	note(fnspec.Files(fn), "")
	// The annotation is no part of the generation, so the content must tell files from variables.
	note(variables, "variables ")
	if in.Credentials == "" {
		problems = append(problems, problem.Pending(reason.Provisioning, "the namespace is still being provisioned", ""))
	}

	r.Problem = cmp.Or(problems...)
	r.Content = digest.Short(versions)
	r.ID = digest.Short(fn.Generation, r.Content)
	if name := fnspec.StandsInFor(fn); name != "" {
		// Its pods are told that name, and a label is no part of the generation.
		r.ID = digest.Short(r.ID, name)
	}
	return r
}

// versionOf returns the resource version of a Secret or a ConfigMap, or why the function cannot have it.
func (references References) versionOf(named agentapi.Object) (string, *problem.Problem) {
	cache, notFound := references.ConfigMaps, reason.ConfigMapNotFound
	if named.Kind == agentapi.Secret {
		cache, notFound = references.Secrets, reason.SecretNotFound
		if named.Name == fv1.TenantAuthKeysSecret {
			return "", problem.Invalid(fmt.Errorf("the Secret %s is for Fission's own use", named.Name))
		}
	}
	object, listed := cache.Get(named.Name)
	if object == nil {
		return "", missing(notFound, string(named.Kind), named.Name, listed)
	}
	return object.ResourceVersion, nil
}

// checkReferences repeats a check of the webhook's, since objects can be older than it.
func checkReferences(fn *fv1.Function) *problem.Problem {
	type reference struct{ field, namespace string }
	references := []reference{
		{"spec.environment", fn.Spec.Environment.Namespace},
		{"spec.package.packageref", fn.Spec.Package.PackageRef.Namespace},
	}
	for _, ref := range fn.Spec.Secrets {
		references = append(references, reference{"spec.secrets", ref.Namespace})
	}
	for _, ref := range fn.Spec.ConfigMaps {
		references = append(references, reference{"spec.configmaps", ref.Namespace})
	}
	for _, ref := range references {
		if ref.namespace != "" && ref.namespace != fn.Namespace {
			return problem.Invalid(fmt.Errorf("%s refers to namespace %q, but references must stay in %q", ref.field, ref.namespace, fn.Namespace))
		}
	}
	return nil
}

func missing(notFound reason.Reason, kind, name string, listed bool) *problem.Problem {
	if !listed {
		return problem.Pending(reason.Listing, "the executor has not listed the kind "+kind+" yet", "")
	}
	return &problem.Problem{
		Reason:  notFound,
		Message: fmt.Sprintf("%s %q does not exist", kind, name),
		Hint:    "the function's " + kind + " does not exist",
		Wait:    problem.WaitForWatch,
	}
}
