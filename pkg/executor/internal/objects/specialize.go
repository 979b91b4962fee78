package objects

import (
	"encoding/json"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/internal/agentapi"
	"github.com/fission-mt/fission-mt/pkg/internal/fnspec"
)

// Inputs are what a function's pod is given besides its image. The objects in them have no data.
type Inputs struct {
	Archive   agentapi.Archive
	Variables []agentapi.Object
}

// SpecializeRequest tells an agent to load the function. Of its metadata it passes only what never changes, so that a
// write of status replaces no pod.
func SpecializeRequest(fn *fv1.Function, env *fv1.Environment, inputs Inputs) *agentapi.SpecializeRequest {
	// Strings always encode.
	metadata, _ := json.Marshal(metav1.ObjectMeta{Name: fn.Name, Namespace: fn.Namespace, UID: fn.UID})
	return &agentapi.SpecializeRequest{
		Archive:            inputs.Archive,
		Filename:           codeFilename(fn, env),
		KeepArchive:        env.Spec.KeepArchive,
		Files:              fnspec.Files(fn),
		Variables:          inputs.Variables,
		EnvironmentVersion: env.Spec.Version,
		EntryPoint:         fn.Spec.Package.FunctionName,
		Metadata:           metadata,
	}
}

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
