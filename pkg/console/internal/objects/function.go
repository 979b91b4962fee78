// Package objects says how the console stores a function: which Kubernetes objects it consists of, and what they hold.
package objects

import (
	"cmp"
	"net/http"
	"slices"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/internal/annotation"
	"github.com/fission-mt/fission-mt/pkg/internal/wellknown"
)

// The console's annotations of a Function.
const (
	ExpiresAnnotation = "fission-console/expires-at"
	UpdatedAnnotation = "fission-console/updated-at"
	// ArchiveAnnotation holds the name of the uploaded zip, if the code came as one.
	ArchiveAnnotation = "fission-console/archive"
	// FormatAnnotation holds [CurrentFormat]. Functions of the first format lack it.
	FormatAnnotation = "fission-console/format"
	CurrentFormat    = "2"
)

// Source is one file of code, or a zip.
type Source struct {
	Content []byte
	// ArchiveName is set for a zip.
	ArchiveName string
}

// Draft is a function that is to be created. Its fields have been validated.
type Draft struct {
	Name string
	// Environment, if set, takes the place of Language.
	Language, Environment string
	Source                Source
	Entrypoint, Route     string
	Methods               []string
	Timeout               int
	// TTL outranks Expires. Both are zero for a function that does not expire.
	TTL     time.Duration
	Expires time.Time
}

// PackageName is the name of the function's first Package.
func (d Draft) PackageName() string { return d.Name + "-pkg" }

// TriggerName is the name of the function's HTTPTrigger.
func (d Draft) TriggerName() string { return d.Name + "-route" }

func newMeta(namespace, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: wellknown.ConsoleLabels()}
}

// Reference is how a trigger names a function.
func Reference(function string) fv1.FunctionReference {
	return fv1.FunctionReference{Type: fv1.FunctionReferenceTypeFunctionName, Name: function}
}

// Function builds the Function of a draft whose Environment is set.
func Function(namespace string, d Draft, languages Languages) *fv1.Function {
	language := languages.Of(d.Environment)
	entrypoint := d.Entrypoint
	if entrypoint == "" && language == "python" {
		// Other languages leave the default to their runtime, but clients expect to read Python's back.
		entrypoint = "main.main"
	}
	fn := &fv1.Function{ObjectMeta: newMeta(namespace, d.Name), Spec: fv1.FunctionSpec{
		Environment: fv1.EnvironmentReference{Namespace: namespace, Name: d.Environment},
		Package: fv1.FunctionPackageRef{
			PackageRef:   fv1.PackageRef{Namespace: namespace, Name: d.PackageName()},
			FunctionName: entrypoint,
		},
		InvokeStrategy: fv1.InvokeStrategy{
			StrategyType:      fv1.StrategyTypeExecution,
			ExecutionStrategy: fv1.ExecutionStrategy{ExecutorType: fv1.ExecutorTypePoolmgr, SpecializationTimeout: fv1.DefaultSpecializationTimeOut},
		},
		FunctionTimeout: cmp.Or(d.Timeout, fv1.DEFAULT_FUNCTION_TIMEOUT),
		RequestsPerPod:  languages[language].RequestsPerPod,
	}}
	fn.Annotations = map[string]string{wellknown.NewestOnlyAnnotation: "true", FormatAnnotation: CurrentFormat}
	if d.Source.ArchiveName != "" {
		fn.Annotations[ArchiveAnnotation] = d.Source.ArchiveName
	}
	if !d.Expires.IsZero() {
		fn.Annotations[ExpiresAnnotation] = RoundUp(d.Expires).Format(time.RFC3339)
	}
	return fn
}

// Package builds one that holds the code itself, however large. Code that is over the limit of a literal must be
// moved to the storage service before the Package is written.
func Package(name string, env *fv1.Environment, code []byte) *fv1.Package {
	pkg := &fv1.Package{ObjectMeta: newMeta(env.Namespace, name)}
	pkg.Spec.Environment = fv1.EnvironmentReference{Namespace: env.Namespace, Name: env.Name}
	archive := fv1.Archive{Type: fv1.ArchiveTypeLiteral, Literal: code}
	if env.Spec.Builder.Image != "" {
		pkg.Spec.Source = archive
	} else {
		pkg.Spec.Deployment = archive
	}
	return pkg
}

// HTTPTrigger builds the private trigger of a draft whose Route is set.
func HTTPTrigger(namespace string, d Draft) *fv1.HTTPTrigger {
	trigger := &fv1.HTTPTrigger{
		ObjectMeta: newMeta(namespace, d.TriggerName()),
		Spec:       fv1.HTTPTriggerSpec{RelativeURL: d.Route, Methods: d.Methods, FunctionReference: Reference(d.Name)},
	}
	if len(d.Methods) == 0 {
		trigger.Spec.Methods = []string{http.MethodGet}
	}
	trigger.Annotations = map[string]string{annotation.Visibility: "private"}
	return trigger
}

// TimeTrigger builds a schedule.
func TimeTrigger(namespace, name string, spec fv1.TimeTriggerSpec) *fv1.TimeTrigger {
	return &fv1.TimeTrigger{ObjectMeta: newMeta(namespace, name), Spec: spec}
}

// PackageOf returns the name of the function's Package.
func PackageOf(fn *fv1.Function) string { return fn.Spec.Package.PackageRef.Name }

// Expiry returns the zero time for a function that does not expire.
func Expiry(fn *fv1.Function) time.Time {
	at, _ := time.Parse(time.RFC3339, fn.Annotations[ExpiresAnnotation])
	return at
}

// RoundUp gives a deadline the whole seconds in which it is stored, so that nothing ends early.
func RoundUp(deadline time.Time) time.Time {
	return deadline.Add(time.Second - 1).Truncate(time.Second).UTC()
}

// Methods returns the HTTP methods that the trigger accepts.
func Methods(trigger *fv1.HTTPTrigger) []string {
	methods := append([]string{}, trigger.Spec.Methods...)
	if single := trigger.Spec.Method; single != "" && !slices.Contains(methods, single) {
		methods = append(methods, single)
	}
	return methods
}
