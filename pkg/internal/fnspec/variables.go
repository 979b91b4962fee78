package fnspec

import (
	"fmt"
	"strings"
	"unicode"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/fission-mt/fission-mt/internal/agentapi"
)

// EnvFromAnnotation on a Function lists the Secrets and ConfigMaps whose keys become its environment variables, as in
// "configmap/settings secret/database". Upstream's CRD has no field for them.
const EnvFromAnnotation = "fission.io/env-from"

// maxVariableSources bounds the annotation's entries, each of which costs a request at every cold start.
const maxVariableSources = 64

// kinds has the spellings that kubectl takes.
var kinds = map[string]agentapi.Kind{
	"secret": agentapi.Secret, "secrets": agentapi.Secret,
	"configmap": agentapi.ConfigMap, "configmaps": agentapi.ConfigMap, "cm": agentapi.ConfigMap,
}

// Files returns the objects that the function reads as files.
func Files(fn *fv1.Function) (objects []agentapi.Object) {
	for _, ref := range fn.Spec.Secrets {
		objects = append(objects, agentapi.Object{Kind: agentapi.Secret, Name: ref.Name})
	}
	for _, ref := range fn.Spec.ConfigMaps {
		objects = append(objects, agentapi.Object{Kind: agentapi.ConfigMap, Name: ref.Name})
	}
	return objects
}

// Variables returns the objects in the function's [EnvFromAnnotation], in its order.
func Variables(fn *fv1.Function) (objects []agentapi.Object, _ error) {
	separates := func(r rune) bool { return r == ',' || unicode.IsSpace(r) }
	for entry := range strings.FieldsFuncSeq(fn.Annotations[EnvFromAnnotation], separates) {
		if len(objects) == maxVariableSources {
			return nil, fmt.Errorf("the annotation %s may name at most %d Secrets and ConfigMaps", EnvFromAnnotation, maxVariableSources)
		}
		word, name, _ := strings.Cut(entry, "/")
		kind, known := kinds[strings.ToLower(word)]
		if !known || len(validation.IsDNS1123Subdomain(name)) > 0 {
			return nil, fmt.Errorf("the annotation %s holds %.100q, which is neither secret/<name> nor configmap/<name>", EnvFromAnnotation, entry)
		}
		objects = append(objects, agentapi.Object{Kind: kind, Name: name})
	}
	return objects, nil
}
