package main

import (
	"maps"
	"net/url"
	"path"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fission-mt/fission-mt/internal/annotation"
)

var archiveName = regexp.MustCompile(`^[0-9a-f-]{36}$`)

// sharingSteps keep open the unscoped archives that the Packages of several namespaces refer to. Stock Fission opens
// those for everyone, and our storage service only for the first, unless a Namespace lists them.
func (in *install) sharingSteps() (steps []step) {
	users := map[string]sets.Set[string]{}
	for _, pkg := range in.packages {
		for _, name := range []string{unscopedArchive(pkg.Spec.Source.URL), unscopedArchive(pkg.Spec.Deployment.URL)} {
			if users[name] == nil {
				users[name] = sets.New[string]()
			}
			users[name].Insert(pkg.Namespace)
		}
	}
	maps.DeleteFunc(users, func(name string, namespaces sets.Set[string]) bool { return name == "" || namespaces.Len() < 2 })

	for _, namespace := range in.namespaces {
		listed := sets.New(strings.Fields(strings.ReplaceAll(namespace.Annotations[annotation.SharedArchives], ",", " "))...)
		before := listed.Len()
		for name, namespaces := range users {
			if namespaces.Has(namespace.Name) {
				listed.Insert(name)
			}
		}
		if listed.Len() > before && !in.isStatic(namespace.Name) {
			steps = append(steps, in.patch("Let "+nameOf("Namespace", namespace.ObjectMeta)+" go on opening the archives that it shares with others",
				core("namespaces"), namespace.ObjectMeta,
				fields{"metadata": fields{"annotations": fields{annotation.SharedArchives: strings.Join(sets.List(listed), ",")}}}))
		}
	}
	return steps
}

// unscopedArchive returns the UUID in a URL of the storage service, or nothing if the archive is a namespace's own.
func unscopedArchive(address string) string {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Path != "/v1/archive" {
		return ""
	}
	id := parsed.Query().Get("id")
	if strings.Contains(id, "_tenant_/") || !archiveName.MatchString(path.Base(id)) {
		return ""
	}
	return path.Base(id)
}

// meansPlainHTTP reports whether stock Fission reaches this S3 endpoint without TLS, and Fission MT with it. Amazon's
// are left out, since they all take TLS.
func meansPlainHTTP(endpoint string) bool {
	amazon := strings.HasSuffix(endpoint, ".amazonaws.com") || strings.HasSuffix(endpoint, ".amazonaws.com.cn")
	return endpoint != "" && !strings.Contains(endpoint, "://") && !amazon
}

// storageWarnings are the ways in which the storage service will work differently.
func (in *install) storageWarnings() (found []string) {
	if meansPlainHTTP(in.settingOf("storagesvc", "STORAGE_S3_ENDPOINT")) {
		found = append(found, "The value persistence.s3.endPoint is a bare host, which will mean TLS and no longer plain HTTP. "+
			"`fission-migrate values` puts http:// before it; make that https:// if the server has TLS there.")
	}
	if len(in.labelled()) > 0 {
		found = append(found, "A labelled tenant may store a quarter of the volume, or 100Gi in S3. Beyond that its archives open, but its uploads "+
			"and builds are refused. Set tenancy.profiles.default.storage to give more.")
	}
	return found
}
