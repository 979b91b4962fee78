package podpolicy

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	psa "k8s.io/pod-security-admission/api"
	"k8s.io/pod-security-admission/policy"

	"github.com/fission-mt/fission-mt/pkg/internal/maputil"
	"github.com/fission-mt/fission-mt/pkg/internal/podspec"
)

// maxFindings keeps a refusal within a condition's message.
const maxFindings = 10

// evaluator applies the Pod Security Standards. Only a malformed check is an error, and these are built in.
var evaluator, _ = policy.NewEvaluator(policy.DefaultChecks(), nil)

// ErrRefused is in each refusal by [Policy.Validate].
var ErrRefused = errors.New("the pod is refused")

// ErrUnknownProfile stops the making of pods. Unlike [ErrRefused] it says nothing against those that exist.
var ErrUnknownProfile = errors.New("the namespace's profile does not exist; its conditions name it")

// Validate completes the draft as the policy asks, and returns it as a template if it may run. Nothing may be added
// to the template's spec afterwards. For an exposed tenant, the draft's agent must require authentication.
func (p Policy) Validate(draft podspec.Draft, labels, annotations map[string]string) (corev1.PodTemplateSpec, error) {
	if p.unknown {
		return corev1.PodTemplateSpec{}, ErrUnknownProfile
	}
	template := corev1.PodTemplateSpec{Spec: *draft.Spec.DeepCopy()}
	template.Labels = labels
	template.Annotations = maputil.Merge(annotations)
	p.complete(&template.Spec)

	exempt := inspect(draft.Given, nil)
	var violations []string
	for _, found := range slices.Concat(changedSidecars(draft), inspect(&template.Spec, annotations)) {
		if !slices.Contains(exempt, found) {
			violations = append(violations, found.field+" "+found.why)
		}
	}

	met := psa.LevelPrivileged
	for _, level := range []psa.Level{psa.LevelBaseline, psa.LevelRestricted} {
		results := evaluator.EvaluatePod(psa.LevelVersion{Level: level, Version: psa.LatestVersion()}, &template.ObjectMeta, &template.Spec)
		if result := policy.AggregateCheckResults(results); result.Allowed {
			met = level
		} else if level == p.podSecurity() {
			violations = append(violations, fmt.Sprintf("Pod Security level %s forbids %s", level, result.ForbiddenDetail()))
		}
	}
	if len(violations) > 0 {
		return corev1.PodTemplateSpec{}, fmt.Errorf("%w: %s", ErrRefused, strings.Join(violations[:min(len(violations), maxFindings)], "; "))
	}

	if p.Exposed {
		template.Annotations[checkedAnnotation] = "true"
	}
	template.Annotations[validatedAnnotation] = string(met) + "/"
	if class := template.Spec.RuntimeClassName; class != nil {
		template.Annotations[validatedAnnotation] += *class
	}
	return template, nil
}

// changedSidecars finds what the tenant did, resources aside, to the agent and to the operator's containers.
func changedSidecars(draft podspec.Draft) (found findings) {
	compare := func(list string, given, final []corev1.Container) {
		for _, before := range given {
			for _, after := range final {
				if after.Name != before.Name {
					continue
				}
				was := fieldsOf(before)
				for _, is := range fieldsOf(after) {
					same := func(other field) bool {
						return other.name == is.name && equality.Semantic.DeepEqual(other.value, is.value)
					}
					if is.name != "resources" && !slices.ContainsFunc(was, same) {
						found.add(fmt.Sprintf("%s[%s].%s", list, after.Name, is.name), nil, "cannot be changed: only this container's resources can")
					}
				}
			}
		}
	}
	compare("initContainers", draft.Given.InitContainers, draft.Spec.InitContainers)
	compare("containers", draft.Given.Containers[1:], draft.Spec.Containers)
	return found
}
