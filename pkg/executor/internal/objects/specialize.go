package objects

import (
	"cmp"
	"encoding/json"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/internal/agentapi"
	"github.com/fission-mt/fission-mt/pkg/internal/fnspec"
)

// Inputs are what a function's pod is given besides its image. The Secrets and ConfigMaps in them have no data.
type Inputs struct {
	Archive   agentapi.Archive
	Variables []agentapi.Object
}

// SpecializeRequest tells an agent to load the function. Of its metadata it passes only the names and the UID, so that a
// write of status replaces no pod.
func SpecializeRequest(fn *fv1.Function, env *fv1.Environment, inputs Inputs) *agentapi.SpecializeRequest {
	// Strings always encode.
	metadata, _ := json.Marshal(metav1.ObjectMeta{Name: LoadedName(fn), Namespace: fn.Namespace, UID: fn.UID})
	return &agentapi.SpecializeRequest{
		Archive:            inputs.Archive,
		Filename:           codeFilename(fn, env),
		KeepArchive:        env.Spec.KeepArchive,
		Files:              fnspec.Files(fn),
		Variables:          inputs.Variables,
		Shared:             Infinite(env),
		EnvironmentVersion: env.Spec.Version,
		EntryPoint:         fn.Spec.Package.FunctionName,
		Metadata:           metadata,
	}
}

// LoadedName is the name under which a runtime loads the function. A stand-in has that of the function which may take
// its pods.
func LoadedName(fn *fv1.Function) string { return cmp.Or(fnspec.StandsInFor(fn), fn.Name) }

// codeFilename is the name under which stock runtimes expect the code.
func codeFilename(fn *fv1.Function, env *fv1.Environment) string {
	switch {
	case env.Spec.Version < 2:
		return "user"
	case Infinite(env):
		return string(fn.UID)
	default:
		return "deployarchive"
	}
}
