package tenant

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"
)

// Portable returns a copy of the object without what holds only in its cluster: its UID, owners, finalizers and status.
// The console gives its objects their owners again. A Package keeps its [BuildStatus].
func Portable(object Object) Object {
	portable := object.DeepCopy()
	delete(portable.Object, "metadata")
	delete(portable.Object, "status")
	portable.SetNamespace(object.GetNamespace())
	portable.SetName(object.GetName())
	// Each of these two holds a UID.
	portable.SetLabels(without(object.GetLabels(), "fission.io/used"))
	portable.SetAnnotations(without(object.GetAnnotations(), "fission.io/take-pods-of"))
	if result := BuildStatus(object); result != nil {
		portable.Object["status"] = result
	}
	return portable
}

func without(values map[string]string, key string) map[string]string {
	delete(values, key)
	if len(values) == 0 {
		return nil
	}
	return values
}

// BuildStatus returns what moves of the status of a Package that has a build, and nil for any other object. A build that
// has not ended is asked for again, or the deployment of the one before would pass for its result.
//
// It leaves out the condition ContentObserved. That has digests of the archives' URLs, which an import changes, and
// buildermgr would take the change for new source. It takes a Package without the condition for what its status says.
func BuildStatus(object Object) map[string]any {
	status, _, _ := unstructured.NestedMap(object.Object, "status")
	switch state := status["buildstatus"]; {
	case KindOf(object) != Packages:
		return nil
	case state == fv1.BuildStatusPending, state == fv1.BuildStatusRunning:
		return map[string]any{"buildstatus": fv1.BuildStatusPending}
	case state != fv1.BuildStatusSucceeded && state != fv1.BuildStatusFailed:
		return nil
	}
	conditions := []any{}
	for _, condition := range items(status["conditions"]) {
		if condition["type"] != "ContentObserved" {
			delete(condition, "observedGeneration")
			conditions = append(conditions, condition)
		}
	}
	status["conditions"] = conditions
	return status
}

// IsPlatforms tells the Secrets and ConfigMaps that are Fission's or Kubernetes' own. Each install makes its own.
func IsPlatforms(object Object) bool {
	if object.GetLabels()["fission.io/provisioned"] != "" {
		return true
	}
	switch name := object.GetName(); KindOf(object) {
	case Secrets:
		return name == "fission-internal-auth" || name == "fission-internal-auth-keys" || object.Object["type"] == string(corev1.SecretTypeServiceAccountToken)
	case ConfigMaps:
		return name == "kube-root-ca.crt"
	}
	return false
}

// Validate refuses an object that is of another kind, is malformed, or reaches beyond the tenant's namespace.
func Validate(object Object, namespace string) error {
	kind := KindOf(object)
	if kind == nil {
		return fmt.Errorf("an export holds no object of the kind %.100q", object.GetAPIVersion()+" "+object.GetKind())
	}
	if problems := validation.IsDNS1123Subdomain(object.GetName()); len(problems) > 0 {
		return fmt.Errorf("%.100q is not a valid name for the kind %s", object.GetName(), kind.Name)
	}
	var err error
	switch others := otherNamespaces(object, namespace); {
	case object.GetNamespace() != namespace:
		err = fmt.Errorf("it is in the namespace %.100q, and the tenant is %s", object.GetNamespace(), namespace)
	case len(others) > 0:
		err = fmt.Errorf("it refers to the namespace %.100q, and the tenant is %s", others[0], namespace)
	case IsPlatforms(object):
		err = errors.New("it is Fission's or Kubernetes' own, and no tenant's")
	default:
		err = runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, kind.newTyped())
	}
	if err != nil {
		return fmt.Errorf("%s: %w", IDOf(object), err)
	}
	return nil
}

func otherNamespaces(object Object, namespace string) (others []string) {
	for _, reference := range namespaced(object) {
		if other := text(reference["namespace"]); other != "" && other != namespace {
			others = append(others, other)
		}
	}
	return others
}

// Relocate moves a valid object, with its references, to another namespace.
func Relocate(object Object, namespace string) {
	object.SetNamespace(namespace)
	for _, reference := range namespaced(object) {
		if text(reference["namespace"]) != "" {
			reference["namespace"] = namespace
		}
	}
}

// namespaced returns the parts of the object whose field "namespace" must be its own. A Gateway's is not: it needs a grant.
func namespaced(object Object) []map[string]any {
	spec := field(object.Object, "spec")
	switch KindOf(object) {
	case Functions:
		return slices.Concat(items(spec["secrets"]), items(spec["configmaps"]), items(spec["environment"]), items(field(spec, "package")["packageref"]))
	case Packages:
		return items(spec["environment"])
	case WatchTriggers:
		return items(spec)
	}
	return nil
}

// EditURLs replaces the URL of each of a Package's archives that has one, until edit fails.
func EditURLs(object Object, edit func(url string) (string, error)) error {
	if KindOf(object) != Packages {
		return nil
	}
	for _, name := range []string{"source", "deployment"} {
		archive := field(field(object.Object, "spec"), name)
		if url := text(archive["url"]); url != "" {
			edited, err := edit(url)
			if err != nil {
				return fmt.Errorf("the %s archive of %s: %w", name, IDOf(object), err)
			}
			archive["url"] = edited
		}
	}
	return nil
}

// URL returns that of a Package's "source" or "deployment".
func URL(object Object, archive string) string {
	return text(field(field(object.Object, "spec"), archive)["url"])
}

// EditImages replaces each image that the object's spec names: of runtimes, builders, containers and OCI archives.
func EditImages(object Object, edit func(image string) string) {
	walk("spec", object.Object["spec"], func(key string, fields map[string]any) {
		if image := text(fields["image"]); image != "" && !slices.Contains(freeForm, key) {
			fields["image"] = edit(image)
		}
	})
}

// freeForm are the fields of specs whose keys are the user's own.
var freeForm = []string{"labelselector", "matchLabels", "nodeSelector", "annotations", "labels", "metadata", "volumeAttributes", "options"}

// Uses returns the Secrets and ConfigMaps that one of Fission's objects names.
func Uses(object Object) (used []ID) {
	add := func(kind *Kind, name any) {
		if text(name) != "" {
			used = append(used, ID{kind, text(name)})
		}
	}
	spec := field(object.Object, "spec")
	add(Secrets, spec["imagepullsecret"])
	add(Secrets, spec["secret"])
	walk("spec", spec, func(key string, fields map[string]any) {
		switch key {
		case "secrets", "secret", "secretRef", "secretKeyRef", "imagePullSecrets", "nodePublishSecretRef":
			add(Secrets, fields["name"])
			add(Secrets, fields["secretName"])
		case "configmaps", "configMap", "configMapRef", "configMapKeyRef":
			add(ConfigMaps, fields["name"])
		}
	})
	for _, source := range List(object.GetAnnotations()["fission.io/env-from"]) {
		switch word, name, _ := strings.Cut(source, "/"); strings.ToLower(word) {
		case "secret", "secrets":
			add(Secrets, name)
		case "configmap", "configmaps", "cm":
			add(ConfigMaps, name)
		}
	}
	return used
}

// List splits the value of an annotation at commas and spaces.
func List(value string) []string { return strings.Fields(strings.ReplaceAll(value, ",", " ")) }

// walk visits each JSON object in the value, with the key that it or its array has.
func walk(key string, value any, visit func(key string, fields map[string]any)) {
	for _, fields := range items(value) {
		visit(key, fields)
		for _, inner := range slices.Sorted(maps.Keys(fields)) {
			walk(inner, fields[inner], visit)
		}
	}
}

// items returns the value if it is a JSON object, and the objects in it if it is an array.
func items(value any) (found []map[string]any) {
	switch value := value.(type) {
	case map[string]any:
		return append(found, value)
	case []any:
		for _, item := range value {
			found = append(found, items(item)...)
		}
	}
	return found
}

func field(fields map[string]any, name string) map[string]any {
	inner, _ := fields[name].(map[string]any)
	return inner
}

func text(value any) string {
	s, _ := value.(string)
	return s
}
