package agent

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"

	"github.com/fission-mt/fission-mt/internal/agent/failure"
	"github.com/fission-mt/fission-mt/internal/agent/neighbor"
	"github.com/fission-mt/fission-mt/internal/agent/objects"
	"github.com/fission-mt/fission-mt/internal/agentapi"
)

// specialize has the runtime load a function. What can be refused without a download is refused first.
func (a *agent) specialize(ctx context.Context, request agentapi.SpecializeRequest) error {
	variables, err := a.variablesOf(request)
	if err != nil {
		return err
	}
	variables, request.Files = a.withFunctionsAddress(variables, request)
	if err := a.fetch(ctx, request.Archive, request.Filename, request.KeepArchive); err != nil {
		return err
	}
	if err := a.writeFiles(request.Files); err != nil {
		return err
	}
	err = a.Neighbor.Load(ctx, neighbor.Function{
		Path:               path.Join(a.CodeDir, request.Filename),
		EntryPoint:         request.EntryPoint,
		Metadata:           request.Metadata,
		EnvironmentVersion: request.EnvironmentVersion,
		Extensions:         neighbor.Extensions{Credential: a.runtime.Credential, Variables: variables},
	})
	if err != nil {
		return failure.Mask(err, slices.Concat(request.Variables, request.Files, []agentapi.Object{a.callSecret()}))
	}
	return a.state.markLoaded()
}

func (a *agent) variablesOf(request agentapi.SpecializeRequest) (map[string]string, error) {
	switch {
	case len(request.Variables) == 0:
		return nil, nil
	case !slices.Contains(a.runtime.Features, agentapi.VariablesFeature):
		return nil, failure.New(agentapi.VariablesUnsupported,
			"the function has environment variables, and the Environment's image cannot take them; use an image that can, or read the Secrets and ConfigMaps as files")
	case a.state.isLoaded():
		return nil, failure.New(agentapi.VariablesUnsupported,
			"the function has environment variables, and the pod already holds a function, which would see them too")
	}
	return agentapi.Variables(request.Variables)
}

// withFunctionsAddress adds the address and the token with which the function calls its tenant's others: to the
// variables if the runtime takes any, and else to the files.
func (a *agent) withFunctionsAddress(variables map[string]string, request agentapi.SpecializeRequest) (map[string]string, []agentapi.Object) {
	if a.RouterURL == "" {
		return variables, request.Files
	}
	address := a.RouterURL + agentapi.FunctionsPath + a.Namespace
	if request.Shared || !slices.Contains(a.runtime.Features, agentapi.VariablesFeature) {
		files := a.callSecret()
		files.Data[agentapi.FunctionsURLVariable] = []byte(address)
		return variables, append([]agentapi.Object{files}, request.Files...)
	}
	all := map[string]string{agentapi.FunctionsURLVariable: address, agentapi.FunctionsTokenVariable: a.CallToken}
	maps.Copy(all, variables)
	return all, request.Files
}

func (a *agent) callSecret() agentapi.Object {
	return agentapi.Object{Kind: agentapi.Secret, Name: agentapi.FunctionsSecret, Data: map[string][]byte{agentapi.FunctionsTokenVariable: []byte(a.CallToken)}}
}

func (a *agent) writeFiles(files []agentapi.Object) error {
	a.writingFiles.Lock()
	defer a.writingFiles.Unlock()
	for _, object := range files {
		var volume string
		switch object.Kind {
		case agentapi.Secret:
			volume = a.SecretsDir
		case agentapi.ConfigMap:
			volume = a.ConfigMapsDir
		default:
			return fmt.Errorf("%q is of the unknown kind %q", object.Name, object.Kind)
		}
		if err := objects.Write(volume, a.Namespace, object); err != nil {
			return err
		}
	}
	return nil
}

// withMountedData returns the request with its objects' data, which the kubelet has mounted.
func (a *agent) withMountedData(request agentapi.SpecializeRequest) (agentapi.SpecializeRequest, error) {
	var failures []error
	read := func(named []agentapi.Object, optional bool) (mounted []agentapi.Object) {
		for _, object := range named {
			if object.Inline() {
				mounted = append(mounted, object)
				continue
			}
			object, err := objects.Read(a.InputsDir, object)
			if !optional || !errors.Is(err, fs.ErrNotExist) {
				failures = append(failures, err)
			}
			mounted = append(mounted, object)
		}
		return mounted
	}
	request.Files = read(request.Files, false)
	request.Variables = read(request.Variables, false)
	if request.Archive.Image != nil {
		image := *request.Archive.Image
		image.PullSecrets = read(image.PullSecrets, true)
		request.Archive.Image = &image
	}
	return request, errors.Join(failures...)
}
