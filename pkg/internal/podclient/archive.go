package podclient

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
)

// signedPath begins the URLs that a fetcher signs with the tenant's key, whatever their host.
const signedPath = "/v1/archive"

// CheckArchiveURLs refuses a Package that would make a fetcher send a signature to another host than the storage
// service, which is given as in a URL.
func CheckArchiveURLs(pkg *fv1.Package, storageHost string) error {
	own := []string{storageHost, storageHost + ".svc", storageHost + ".svc.cluster.local", storageHost + ".svc.cluster.local."}
	for _, archive := range [][2]string{{"spec.source.url", pkg.Spec.Source.URL}, {"spec.deployment.url", pkg.Spec.Deployment.URL}} {
		parsed, err := url.Parse(archive[1])
		if err == nil && strings.HasPrefix(parsed.Path, signedPath) && !slices.Contains(own, strings.TrimSuffix(strings.ToLower(parsed.Host), ":80")) {
			return fmt.Errorf("%s: a path that begins with %s is signed with the tenant's key, so its host must be %s", archive[0], signedPath, storageHost)
		}
	}
	return nil
}
