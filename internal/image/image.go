// Package image builds the images of the local cluster and of a release, without a container engine.
// On the local cluster an image's tag is a hash of its content, so unchanged code is neither imported nor rolled out again.
package image

import (
	"io"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

const (
	// Registry is the host in every image's name. Nothing answers there.
	Registry = "fission.local"
	// User is the user and group that every image runs as.
	User = 10001
)

// Image is a built image.
type Image struct {
	Name string
	Tag  string

	content v1.Image
}

// Reference is the name that a pod uses.
func (i Image) Reference() string { return Registry + "/" + i.Name + ":" + i.Tag }

// Archive streams the images in the format of `docker save`. A layer that several of them share is in it once.
func Archive(images ...Image) io.ReadCloser {
	return pipe(func(w io.Writer) error {
		byTag := map[name.Tag]v1.Image{}
		for _, image := range images {
			tag, err := name.NewTag(image.Reference())
			if err != nil {
				return err
			}
			byTag[tag] = image.content
		}
		return tarball.MultiWrite(byTag, w)
	})
}

func assemble(name, architecture string, config v1.Config, layers ...v1.Layer) (Image, error) {
	content, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS: "linux", Architecture: architecture, Config: config, RootFS: v1.RootFS{Type: "layers"},
	})
	if err != nil {
		return Image{}, err
	}
	content, err = mutate.AppendLayers(content, layers...)
	if err != nil {
		return Image{}, err
	}
	// The configuration names every layer's digest.
	id, err := content.ConfigName()
	if err != nil {
		return Image{}, err
	}
	return Image{Name: name, Tag: id.Hex[:12], content: content}, nil
}
