package registry

import (
	"context"
	"fmt"
	"runtime"
	"slices"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"github.com/fission-mt/fission-mt/internal/agent/failure"
	"github.com/fission-mt/fission-mt/internal/agent/tree"
	"github.com/fission-mt/fission-mt/internal/agentapi"
)

func invalid(format string, values ...any) error {
	return failure.New(agentapi.InvalidArchive, format, values...)
}

// Pull writes the code in an image, and finishes the writer.
func (c Client) Pull(ctx context.Context, wanted agentapi.Image, to *tree.Writer) error {
	reference, err := c.parse(wanted.Reference)
	if err != nil {
		return invalid("%q is not a valid reference to an image", wanted.Reference)
	}
	err = c.retry(ctx, reference.Context(), func(options []remote.Option) error {
		found, err := remote.Get(reference, options...)
		if err != nil {
			return err
		}
		image, err := choose(found, wanted.Digest)
		if err != nil {
			return err
		}
		if err := to.Reset(); err != nil {
			return err
		}
		return flatten(ctx, image, wanted.SubPath, to)
	})
	if err != nil {
		return fmt.Errorf("cannot pull the image %s: %w", wanted.Reference, err)
	}
	return nil
}

// choose returns the image that was found, or one of an index. The digest, if set, may be the index's or the image's.
func choose(found *remote.Descriptor, digest string) (v1.Image, error) {
	mismatch := invalid("its digest is %s, and the Package says %s", found.Digest, digest)
	anyImage := digest == "" || digest == found.Digest.String()
	if !found.MediaType.IsIndex() {
		if !anyImage {
			return nil, mismatch
		}
		return found.Image()
	}

	index, err := found.ImageIndex()
	if err != nil {
		return nil, err
	}
	manifest, err := index.IndexManifest()
	if err != nil {
		return nil, err
	}
	first := func(matches func(v1.Descriptor) bool) int { return slices.IndexFunc(manifest.Manifests, matches) }
	if !anyImage {
		pinned := first(func(image v1.Descriptor) bool { return image.Digest.String() == digest })
		if pinned < 0 {
			return nil, mismatch
		}
		return index.Image(manifest.Manifests[pinned].Digest)
	}
	// Most code runs anywhere, so an image for another processor is better than none.
	for _, architecture := range []string{runtime.GOARCH, ""} {
		platform := v1.Platform{OS: "linux", Architecture: architecture}
		if i := first(func(image v1.Descriptor) bool { return image.Platform == nil || image.Platform.Satisfies(platform) }); i >= 0 {
			return index.Image(manifest.Manifests[i].Digest)
		}
	}
	return nil, invalid("it has no variant for Linux")
}
