package build

import (
	"cmp"
	"context"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"

	"github.com/fission-mt/fission-mt/internal/agentapi"
	"github.com/fission-mt/fission-mt/pkg/internal/digest"
	"github.com/fission-mt/fission-mt/pkg/internal/podclient"
)

// cacheTimeout bounds the wait for an earlier result, which is there only to save time.
const cacheTimeout = time.Minute

// Toolchain returns a digest of the image and the command that build the request. Only builds with the same one share
// dependencies. The image's ID tells when its tag has moved, or a pod spec has named another.
func (r Request) Toolchain() string {
	var imageID string
	for _, container := range r.Pod.Status.ContainerStatuses {
		if container.Name == fv1.BuilderContainerName {
			imageID = container.ImageID
		}
	}
	return digest.Short(r.Environment.Spec.Builder.Image, imageID, r.command())
}

func (r Request) command() string {
	return cmp.Or(r.Package.Spec.BuildCommand, r.Environment.Spec.Builder.Command)
}

// fetchCache has the agent unpack an earlier build's result under that name.
func (r *Runner) fetchCache(ctx context.Context, agent podclient.Agent, request Request, filename string) error {
	ctx, cancel := context.WithTimeout(ctx, cacheTimeout)
	defer cancel()
	archive := podclient.Archive(*request.Cache, r.settings.StorageHost)
	if image := archive.Image; image != nil && r.settings.Registry != nil {
		// A builder reads it back as it has pushed it. The published name and the pull secret are for other pods.
		secrets, err := r.pushSecrets(ctx, request.Package.Namespace)
		if err != nil {
			return err
		}
		image.Reference, image.PullSecrets = r.settings.Registry.pushedAs(image.Reference), secrets
	}
	return agent.Call(ctx, agentapi.FetchPath, agentapi.FetchRequest{Archive: archive, Filename: filename}, nil)
}
