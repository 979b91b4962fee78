// Package usage knows which Packages refer to which archives. From that it decides whose an archive is, and
// prunes those that none refers to.
//
// Its two locks, Owners.assigning and pacedLister.busy, are never held together.
package usage

import (
	"context"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/pkg/storagesvc/internal/store"
)

// pageSize is small because a Package may hold half a megabyte of literals.
const pageSize = 100

// Packages lists the Packages of a namespace, tenant or not, or of all with [metav1.NamespaceAll].
type Packages func(ctx context.Context, namespace string, options metav1.ListOptions) (*fv1.PackageList, error)

// reference is a Package's mention of an archive.
type reference struct {
	namespace string
	// id is the archive's whole id, if the URL has one.
	id string
	// created is when the Package was made. Unless its spec was edited, it has referred to the archive ever since.
	created time.Time
	edited  bool
}

// references are those of one consistent list of Packages, by the name of the archive.
type references map[string][]reference

func listReferences(ctx context.Context, packages Packages, namespace string) (references, error) {
	found := references{}
	options := metav1.ListOptions{Limit: pageSize}
	for {
		page, err := packages(ctx, namespace, options)
		if err != nil {
			return nil, fmt.Errorf("listing the packages: %w", err)
		}
		for i := range page.Items {
			found.add(&page.Items[i])
		}
		options.Continue = page.Continue
		if options.Continue == "" {
			return found, nil
		}
	}
}

func (r references) add(pkg *fv1.Package) {
	for _, address := range []string{pkg.Spec.Source.URL, pkg.Spec.Deployment.URL} {
		names, id := namesIn(address)
		for _, name := range names {
			r[name] = append(r[name], reference{namespace: pkg.Namespace, id: id, created: pkg.CreationTimestamp.Time, edited: pkg.Generation > 1})
		}
	}
}

// usersOf returns the references to the archive. For a scoped one it leaves out those from other namespaces, which
// cannot open it, and must not keep it in its owner's quota.
func (r references) usersOf(archive store.Archive) []reference {
	scope := archive.Namespace()
	return slices.DeleteFunc(slices.Clone(r[archive.Name()]), func(ref reference) bool { return scope != "" && ref.namespace != scope })
}

// namesIn returns the archive names that a URL may hold: the last segment of its path, as in a URL of S3, and that of
// its id, as in our API. The host is ignored, since names are random and the service can be reached under many. A
// malformed URL is read as far as it goes.
func namesIn(address string) (names []string, id string) {
	const maxNameLength, maxIDLength = 255, 1024
	address, _, _ = strings.Cut(strings.TrimSpace(address), "#")
	location, query, _ := strings.Cut(address, "?")
	if unescaped, err := url.PathUnescape(location); err == nil {
		location = unescaped
	}
	values, _ := url.ParseQuery(query)
	for _, candidate := range []string{location, values.Get("id")} {
		// Every URL of our API has the path /v1/archive, which names none.
		if name := path.Base(candidate); candidate != "" && name != "archive" && len(name) <= maxNameLength {
			names = append(names, strings.Clone(name))
		}
	}
	if len(values.Get("id")) <= maxIDLength {
		id = strings.Clone(values.Get("id"))
	}
	return names, id
}
