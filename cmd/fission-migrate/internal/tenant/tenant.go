// Package tenant says what of a tenant can move between installs, and how it is rewritten on the way. It makes no request.
package tenant

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/fission-mt/fission-mt/internal/annotation"
)

// Labels and annotations of a Namespace.
const (
	// ConsoleLabel has [ConsoleValue] on the namespaces and the objects that the console made.
	ConsoleLabel = "managed-by"
	ConsoleValue = "fission-console"

	StandAnnotation = "fission-console/stand"
	// consoleQuotaAnnotation repeats what the console wrote to [annotation.Quota].
	consoleQuotaAnnotation = "fission-console/quota"
)

// Annotations are those of a Namespace that move. The two that open other namespaces' archives are not among them.
var Annotations = []string{
	annotation.Owner, StandAnnotation, annotation.Profile, annotation.Quota, annotation.RoutePrefixes, annotation.Hosts,
	"fission.io/ingress-annotations", "fission.io/tls-secrets", "fission.io/gateways",
}

var consoleName = regexp.MustCompile(`^fission-[0-9a-f]{16}$`)

// Tenant is what moves of a Namespace.
type Tenant struct {
	Name        string            `json:"name"`
	Console     bool              `json:"console,omitempty"`
	Suspended   bool              `json:"suspended,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
}

// Of reads a Namespace.
func Of(namespace *corev1.Namespace, suspended bool) Tenant {
	kept := maps.Clone(namespace.Annotations)
	maps.DeleteFunc(kept, func(key, _ string) bool { return !slices.Contains(Annotations, key) })
	// A quota that the console wrote is the install's setting, and the next install has its own.
	if kept[annotation.Quota] == namespace.Annotations[consoleQuotaAnnotation] {
		delete(kept, annotation.Quota)
	}
	return Tenant{Name: namespace.Name, Console: MadeByConsole(namespace), Suspended: suspended, Annotations: kept}
}

// MadeByConsole reports whether the object has the console's label.
func MadeByConsole(object metav1.Object) bool {
	return object.GetLabels()[ConsoleLabel] == ConsoleValue
}

// HasConsoleName reports whether a namespace's name has the form of those that the console derives from a subject.
func HasConsoleName(name string) bool { return consoleName.MatchString(name) }

// ConsolePrefix is the route prefix that the console reserves for a valid tenant of its own.
func (t Tenant) ConsolePrefix() string { return "/" + strings.TrimPrefix(t.Name, "fission-")[:12] }

// Validate refuses what no export holds.
func (t Tenant) Validate() error {
	if problems := validation.IsDNS1123Label(t.Name); len(problems) > 0 {
		return fmt.Errorf("%.100q is not the name of a namespace: %s", t.Name, problems[0])
	}
	if t.Console && !HasConsoleName(t.Name) {
		return fmt.Errorf("%s is marked as a console tenant, but the console gives none such a name", t.Name)
	}
	for _, key := range slices.Sorted(maps.Keys(t.Annotations)) {
		if !slices.Contains(Annotations, key) {
			return fmt.Errorf("an import does not set the annotation %.100q on a namespace, only %s", key, strings.Join(Annotations, ", "))
		}
	}
	return nil
}
