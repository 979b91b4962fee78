package workload

import (
	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	consoleLabel, consoleValue = "managed-by", "fission-console"
	// ConsoleSelector selects the namespaces and objects that the console made.
	ConsoleSelector = consoleLabel + "=" + consoleValue

	// NewestOnlyAnnotation on a poolmgr Function, set to "true", keeps the pods of an older generation from
	// serving while the newest cannot start.
	NewestOnlyAnnotation = "fission.io/newest-only"
)

// ConsoleLabels match [ConsoleSelector].
func ConsoleLabels() map[string]string { return map[string]string{consoleLabel: consoleValue} }

// MadeByConsole reports whether the object matches [ConsoleSelector].
func MadeByConsole(object metav1.Object) bool {
	return object.GetLabels()[consoleLabel] == consoleValue
}

// NewestOnly reports whether [NewestOnlyAnnotation] applies.
func NewestOnly(fn *fv1.Function) bool {
	return fn.Annotations[NewestOnlyAnnotation] == "true" && ExecutorType(fn) == fv1.ExecutorTypePoolmgr
}
