package fnspec

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/fission-mt/fission-mt/internal/agentapi"
	"github.com/fission-mt/fission-mt/pkg/internal/wellknown"
)

// EnvFromAnnotation on a Function lists the Secrets and ConfigMaps whose keys become its environment variables, as in
// "configmap/settings secret/database". Upstream's CRD has no field for them.
const EnvFromAnnotation = "fission.io/env-from"

// maxVariableSources bounds the annotation's entries, each of which costs a request at every cold start.
const maxVariableSources = 64

// MaxEnvBytes bounds the text of [wellknown.EnvAnnotation]. A Deployment's agent gets the variables in base64 and in one
// argument, which Linux limits to 128 KiB.
const MaxEnvBytes = 64 << 10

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

// Env returns the variables in the function's [wellknown.EnvAnnotation] as one object with its data, or none if there
// are none. Its error has the code [agentapi.InvalidVariable].
func Env(fn *fv1.Function) ([]agentapi.Object, error) {
	invalid := func(format string, args ...any) error {
		return &agentapi.Error{Code: agentapi.InvalidVariable, Message: "the annotation " + wellknown.EnvAnnotation + " " + fmt.Sprintf(format, args...)}
	}
	text := fn.Annotations[wellknown.EnvAnnotation]
	if len(text) > MaxEnvBytes {
		return nil, invalid("may hold at most %d KiB; put large values in a ConfigMap", MaxEnvBytes>>10)
	}
	if strings.TrimSpace(text) == "" {
		return nil, nil
	}
	var parsed any
	if err := json.Unmarshal([]byte(text), &parsed); err != nil {
		return nil, invalid("is not JSON: %v", err)
	}
	values, isObject := parsed.(map[string]any)
	switch {
	case !isObject:
		return nil, invalid(`must be a JSON object, such as {"NAME": "value"}`)
	case len(values) == 0:
		return nil, nil
	}

	data := map[string][]byte{}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		value, isString := values[name].(string)
		if !isString {
			return nil, invalid("gives %.100q a value that is not a string; put it in quotes", name)
		}
		data[name] = []byte(value)
	}
	objects := []agentapi.Object{{Kind: agentapi.Annotation, Name: wellknown.EnvAnnotation, Data: data}}
	if _, err := agentapi.Variables(objects); err != nil {
		return nil, err
	}
	return objects, nil
}
