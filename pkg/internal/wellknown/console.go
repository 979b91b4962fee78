package wellknown

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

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
