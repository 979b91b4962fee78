package unused

import (
	"regexp"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"

	"github.com/fission-mt/fission-mt/pkg/buildermgr/internal/build"
)

// `fission fn create` names a Package after the start of its function's name and a random UUID.
const maxStemLength = 26

var generatedName = regexp.MustCompile(`^(.+)-[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}$`)

// looksGenerated reports whether the Package is as `fission fn create` leaves one. `fn create --spec` gives the
// same names, but spec apply, kubectl apply, Helm and their like each add a label, an annotation or an owner.
func looksGenerated(pkg *fv1.Package) bool {
	for key := range pkg.Annotations {
		if key != build.DeliveryAnnotation {
			return false
		}
	}
	return len(pkg.Labels) == 0 && len(pkg.OwnerReferences) == 0 && generatedName.MatchString(pkg.Name)
}

func namedAfter(pkg, function string) bool {
	match := generatedName.FindStringSubmatch(pkg)
	return match != nil && match[1] == function[:min(len(function), maxStemLength)]
}
