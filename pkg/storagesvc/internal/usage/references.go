// Package usage knows which Packages refer to which archives, and prunes the archives that none refers to.
package usage

import (
	"context"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// pageSize is small because a Package may hold half a megabyte of literals.
const pageSize = 100

// Packages lists the Packages of all namespaces, tenants or not.
type Packages interface {
	List(context.Context, metav1.ListOptions) (*fv1.PackageList, error)
}

// eachReference visits the names of the archives that each Package may mean, in one consistent list.
func eachReference(ctx context.Context, packages Packages, visit func(pkg *fv1.Package, name string)) error {
	for options := (metav1.ListOptions{Limit: pageSize}); ; {
		page, err := packages.List(ctx, options)
		if err != nil {
			return fmt.Errorf("listing the packages of all namespaces: %w", err)
		}
		for i := range page.Items {
			pkg := &page.Items[i]
			for _, name := range slices.Concat(namesIn(pkg.Spec.Source.URL), namesIn(pkg.Spec.Deployment.URL)) {
				visit(pkg, name)
			}
		}
		if options.Continue = page.Continue; options.Continue == "" {
			return nil
		}
	}
}

// namesIn returns the last segment of the URL's path, as in S3, and of its id, as in our API. Names are random,
// so the host can be ignored, of which the service has many. What is malformed is read as far as it goes.
func namesIn(address string) (names []string) {
	const longestName = 255
	address, _, _ = strings.Cut(strings.TrimSpace(address), "#")
	location, query, _ := strings.Cut(address, "?")
	if unescaped, err := url.PathUnescape(location); err == nil {
		location = unescaped
	}
	values, _ := url.ParseQuery(query)
	for _, id := range []string{location, values.Get("id")} {
		if name := path.Base(id); id != "" && len(name) <= longestName {
			names = append(names, strings.Clone(name))
		}
	}
	return names
}
