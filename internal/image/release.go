package image

import (
	"context"
	"fmt"
	"io"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// nameAnnotation is where an OCI layout keeps the name of an entry, here without a registry.
const nameAnnotation = "org.opencontainers.image.ref.name"

// Pack writes an OCI layout with the entry <project>/<name>:<tag> for each name. Images of one name differ in architecture.
func Pack(dir, project, tag string, images ...Image) error {
	path, err := layout.Write(dir, empty.Index)
	if err != nil {
		return err
	}
	var names []string
	platforms, layers := map[string][]mutate.IndexAddendum{}, compressedLayers{}
	for _, image := range images {
		addendum, err := layers.forRegistries(image)
		if err != nil {
			return fmt.Errorf("compressing %s: %w", image.Name, err)
		}
		if platforms[image.Name] == nil {
			names = append(names, image.Name)
		}
		platforms[image.Name] = append(platforms[image.Name], addendum)
	}
	for _, name := range names {
		index := mutate.AppendManifests(mutate.IndexMediaType(empty.Index, types.DockerManifestList), platforms[name]...)
		if err := path.AppendIndex(index, layout.WithAnnotations(map[string]string{nameAnnotation: project + "/" + name + ":" + tag})); err != nil {
			return fmt.Errorf("writing %s: %w", name, err)
		}
	}
	return nil
}

// compressedLayers holds those that images share, by the digest of their content.
type compressedLayers map[v1.Hash]v1.Layer

func (done compressedLayers) forRegistries(image Image) (addendum mutate.IndexAddendum, err error) {
	config, err := image.content.ConfigFile()
	if err != nil {
		return addendum, err
	}
	var layers []v1.Layer
	for _, id := range config.RootFS.DiffIDs {
		if done[id] == nil {
			plain, err := image.content.LayerByDiffID(id)
			if err == nil {
				done[id], err = tarball.LayerFromOpener(plain.Uncompressed, tarball.WithCompressedCaching)
			}
			if err != nil {
				return addendum, err
			}
		}
		layers = append(layers, done[id])
	}
	compressed, err := assemble(image.Name, config.Architecture, config.Config, layers...)
	return mutate.IndexAddendum{Add: compressed.content, Descriptor: v1.Descriptor{Platform: config.Platform()}}, err
}

// Push copies what [Pack] wrote to a registry, which may have a path, with Docker's credentials. It names each image on out.
func Push(ctx context.Context, dir, registry string, out io.Writer) error {
	packed, err := layout.ImageIndexFromPath(dir)
	if err != nil {
		return fmt.Errorf("%s is no folder of images: %w", dir, err)
	}
	manifest, err := packed.IndexManifest()
	if err != nil {
		return err
	}
	for _, entry := range manifest.Manifests {
		// Without strict validation, a name without a dot would be taken for an account at a public registry.
		tag, err := name.NewTag(registry+"/"+entry.Annotations[nameAnnotation], name.StrictValidation)
		if err != nil {
			return fmt.Errorf("%q must be a registry's host, with a path or without, and no scheme: %w", registry, err)
		}
		index, err := packed.ImageIndex(entry.Digest)
		if err == nil {
			err = remote.WriteIndex(tag, index, remote.WithContext(ctx), remote.WithAuthFromKeychain(authn.DefaultKeychain))
		}
		if err != nil {
			return fmt.Errorf("pushing %s: %w", tag, err)
		}
		_, _ = fmt.Fprintf(out, "%s@%s\n", tag, entry.Digest)
	}
	return nil
}
