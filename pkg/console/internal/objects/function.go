// Package objects says how the console stores a function: which Kubernetes objects it consists of, and what they hold.
//
// A function is a Function, which runs its current release; a Package for each of its releases (release.go); and an
// HTTPTrigger (exposure.go). A release that runs beside the current one does so in a stand-in (standin.go).
package objects

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/pkg/internal/digest"
	"github.com/fission-mt/fission-mt/pkg/internal/fnspec"
	"github.com/fission-mt/fission-mt/pkg/internal/wellknown"
)

// The console's annotations of a Function.
const (
	ExpiresAnnotation = "fission-console/expires-at"
	UpdatedAnnotation = "fission-console/updated-at"
	// ArchiveAnnotation holds the name of the uploaded zip, if the code came as one.
	ArchiveAnnotation = "fission-console/archive"
	// SecretsAnnotation lists the names of its secrets, which the names of their objects do not tell.
	SecretsAnnotation = "fission-console/secrets"
	// LastReleaseAnnotation holds the number of the last release that was committed.
	LastReleaseAnnotation = "fission-console/last-release"
	// ProjectAnnotation names the project whose file describes the function. A TimeTrigger may have it too.
	ProjectAnnotation = "fission-console/project"
	// FormatAnnotation holds [CurrentFormat]. Functions of the first format lack it.
	FormatAnnotation = "fission-console/format"
	CurrentFormat    = "2"
)

func newMeta(namespace, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: wellknown.ConsoleLabels()}
}

// Reference is how a trigger names a function.
func Reference(function string) fv1.FunctionReference {
	return fv1.FunctionReference{Type: fv1.FunctionReferenceTypeFunctionName, Name: function}
}

// NewFunction builds one that runs nothing yet.
func NewFunction(namespace, name string) *fv1.Function {
	fn := &fv1.Function{ObjectMeta: newMeta(namespace, name)}
	fn.Annotations = map[string]string{FormatAnnotation: CurrentFormat}
	fn.Spec.InvokeStrategy = fv1.InvokeStrategy{
		StrategyType:      fv1.StrategyTypeExecution,
		ExecutionStrategy: fv1.ExecutionStrategy{ExecutorType: fv1.ExecutorTypePoolmgr, SpecializationTimeout: fv1.DefaultSpecializationTimeOut},
	}
	return fn
}

// Run makes the Function run the release. What an operator has added to it stays.
func Run(fn *fv1.Function, release Release, languages Languages) {
	if previous, _ := languages.Unsized(fn.Spec.Environment.Name); previous != release.Environment {
		fn.Spec.RequestsPerPod = languages[languages.Of(release.Environment)].RequestsPerPod
	}
	fn.Spec.Environment = fv1.EnvironmentReference{Namespace: fn.Namespace, Name: SizedEnvironment(release.Environment, release.Memory)}
	fn.Spec.Package = fv1.FunctionPackageRef{
		PackageRef:   fv1.PackageRef{Namespace: fn.Namespace, Name: release.Package.GetName()},
		FunctionName: release.Entrypoint,
	}
	fn.Spec.FunctionTimeout = release.Timeout

	sources := slices.DeleteFunc(strings.Fields(strings.ReplaceAll(fn.Annotations[fnspec.EnvFromAnnotation], ",", " ")), func(source string) bool {
		return strings.HasPrefix(source, "secret/"+secretPrefix)
	})
	for _, name := range release.Secrets {
		sources = append(sources, "secret/"+SecretObjectName(name))
	}
	var variables string
	if len(release.Env) > 0 {
		variables = encode(release.Env)
	}
	Annotate(fn, fnspec.EnvFromAnnotation, strings.Join(sources, " "))
	Annotate(fn, SecretsAnnotation, strings.Join(release.Secrets, " "))
	Annotate(fn, wellknown.EnvAnnotation, variables)
	Annotate(fn, ArchiveAnnotation, release.ArchiveName)
	Annotate(fn, wellknown.NewestOnlyAnnotation, "true")
	Annotate(fn, wellknown.ReleaseAnnotation, strconv.Itoa(release.Number))
}

// EnvSize is how many bytes variables take as they are stored. In JSON, a control character takes six.
func EnvSize(env map[string]string) int { return len(encode(env)) }

// specOf returns what the Function runs, but for the digest of its code.
func specOf(fn *fv1.Function, languages Languages) Spec {
	spec := Spec{
		Code:       Code{ArchiveName: fn.Annotations[ArchiveAnnotation]},
		Entrypoint: fn.Spec.Package.FunctionName,
		Timeout:    cmp.Or(fn.Spec.FunctionTimeout, fv1.DEFAULT_FUNCTION_TIMEOUT),
		Secrets:    SecretsOf(fn),
	}
	spec.Environment, spec.Memory = languages.Unsized(fn.Spec.Environment.Name)
	// The executor reports an annotation that an operator has spoilt.
	_ = json.Unmarshal([]byte(fn.Annotations[wellknown.EnvAnnotation]), &spec.Env)
	return spec
}

// Annotate sets an annotation, or removes it if the value is empty.
func Annotate(object metav1.Object, key, value string) {
	annotations := object.GetAnnotations()
	if annotations == nil {
		annotations = map[string]string{}
	}
	annotations[key] = value
	if value == "" {
		delete(annotations, key)
	}
	object.SetAnnotations(annotations)
}

func encode(value any) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	// Our own types always encode.
	_ = encoder.Encode(value)
	return strings.TrimSpace(text.String())
}

// PackageOf returns the name of the function's Package.
func PackageOf(fn *fv1.Function) string { return fn.Spec.Package.PackageRef.Name }

// ProjectOf is empty for an object that no project's file describes.
func ProjectOf(object metav1.Object) string { return object.GetAnnotations()[ProjectAnnotation] }

// SecretsOf returns the names of the function's secrets.
func SecretsOf(fn *fv1.Function) []string { return strings.Fields(fn.Annotations[SecretsAnnotation]) }

// LastRelease is 0 for a function that is nil, or that has had no deploy since releases were introduced.
func LastRelease(fn *fv1.Function) int {
	if fn == nil {
		return 0
	}
	number, _ := strconv.Atoi(fn.Annotations[LastReleaseAnnotation])
	return number
}

// FunctionETag changes with all that a user can change of the function. A resource version would also change with each
// write of its status.
func FunctionETag(fn *fv1.Function) string {
	return etag(fn, fn.Annotations[ExposureAnnotation], fn.Annotations[ExpiresAnnotation], fn.Annotations[wellknown.SplitAnnotation])
}

// ScheduleETag changes with the time trigger's spec.
func ScheduleETag(trigger *fv1.TimeTrigger) string { return etag(trigger) }

func etag(object metav1.Object, more ...string) string {
	return `"` + digest.Short(object.GetUID(), object.GetGeneration(), more) + `"`
}

// TimeTrigger builds a schedule.
func TimeTrigger(namespace, name string, spec fv1.TimeTriggerSpec) *fv1.TimeTrigger {
	return &fv1.TimeTrigger{ObjectMeta: newMeta(namespace, name), Spec: spec}
}

// Expiry returns the zero time for a function that does not expire.
func Expiry(fn *fv1.Function) time.Time {
	at, _ := time.Parse(time.RFC3339, fn.Annotations[ExpiresAnnotation])
	return at
}

// RoundUp gives a deadline the whole seconds in which it is stored, so that nothing ends early.
func RoundUp(deadline time.Time) time.Time {
	return deadline.Add(time.Second - 1).Truncate(time.Second).UTC()
}
