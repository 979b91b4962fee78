package build

import (
	"path"
	"strings"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/fission-mt/fission-mt/internal/agentapi"
)

// DeliveryAnnotation on a Package, with the value "tarball", keeps its builds out of the registry.
const DeliveryAnnotation = "fission.io/package-delivery"

// Registry is where builds are published as images.
type Registry struct {
	Prefix, PublishedPrefix string
	PushSecret, PullSecret  string
	InsecureHosts           []string
	Fallback                bool
}

// push returns nil for a build that goes to the storage service. An image holds a tree, which is of no use to
// an environment that wants one file.
func (r *Registry) push(pkg *fv1.Package, env *fv1.Environment) *agentapi.Push {
	if r == nil || env.Spec.KeepArchive || pkg.Annotations[DeliveryAnnotation] == "tarball" {
		return nil
	}
	under := func(prefix string) string {
		if prefix == "" {
			return ""
		}
		return path.Join(prefix, pkg.Namespace, pkg.Name)
	}
	return &agentapi.Push{
		Repository:          under(r.Prefix),
		PublishedRepository: under(r.PublishedPrefix),
		InsecureHosts:       r.InsecureHosts,
		FallBack:            r.Fallback,
	}
}

// pushedAs returns the reference by which a published image was pushed.
func (r *Registry) pushedAs(published string) string {
	if rest, ours := strings.CutPrefix(published, r.PublishedPrefix+"/"); ours && r.PublishedPrefix != "" {
		return r.Prefix + "/" + rest
	}
	return published
}

func (r *Registry) archive(pushed *agentapi.Image) fv1.Archive {
	image := fv1.OCIArchive{Image: pushed.Reference, Digest: pushed.Digest}
	if r.PullSecret != "" {
		image.ImagePullSecrets = []corev1.LocalObjectReference{{Name: r.PullSecret}}
	}
	return fv1.Archive{Type: fv1.ArchiveTypeOCI, OCI: &image}
}
