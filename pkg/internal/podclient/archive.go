package podclient

import (
	"net/url"
	"slices"
	"strings"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"

	"github.com/fission-mt/fission-mt/internal/agentapi"
)

// Archive tells an agent where a Package's archive is. storageHost is the storage service's, as in a URL. Pull secrets
// are named, and have no data.
func Archive(archive fv1.Archive, storageHost string) agentapi.Archive {
	switch {
	case archive.OCI != nil:
		image := &agentapi.Image{Reference: archive.OCI.Image, Digest: archive.OCI.Digest, SubPath: archive.OCI.SubPath}
		for _, secret := range archive.OCI.ImagePullSecrets {
			image.PullSecrets = append(image.PullSecrets, agentapi.Object{Kind: agentapi.Secret, Name: secret.Name})
		}
		return agentapi.Archive{Image: image}
	case len(archive.Literal) > 0:
		return agentapi.Archive{Literal: archive.Literal}
	default:
		return agentapi.Archive{URL: archive.URL, Stored: isStored(archive.URL, storageHost), SHA256: archive.Checksum.Sum}
	}
}

func isStored(address, storageHost string) bool {
	own := []string{storageHost, storageHost + ".svc", storageHost + ".svc.cluster.local", storageHost + ".svc.cluster.local."}
	parsed, err := url.Parse(address)
	return err == nil && slices.Contains(own, strings.TrimSuffix(strings.ToLower(parsed.Host), ":80"))
}
