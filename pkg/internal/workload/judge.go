package workload

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	psa "k8s.io/pod-security-admission/api"
	"k8s.io/pod-security-admission/policy"
)

// mostFindings keeps a verdict within a condition's message.
const mostFindings = 10

// ErrRefused is in each verdict of [Composer.Judge].
var ErrRefused = errors.New("the pod is refused")

// Draft is a pod after all merging.
type Draft struct {
	Spec *corev1.PodSpec
	// Given is the same pod without the tenant's additions. What is in it is ours or the operator's.
	Given *corev1.PodSpec
}

// ErrUnknownProfile stops the making of pods. Unlike [ErrRefused] it says nothing against those that exist.
var ErrUnknownProfile = errors.New("the namespace's profile does not exist; its conditions name it")

// Judge completes the draft as the policy asks, and returns it as a template if it may run. Nothing may be added
// to the template's spec afterwards.
func (c *Composer) Judge(draft Draft, labels, annotations map[string]string, held Policy) (corev1.PodTemplateSpec, error) {
	if held.unknown {
		return corev1.PodTemplateSpec{}, ErrUnknownProfile
	}
	template := corev1.PodTemplateSpec{Spec: *draft.Spec.DeepCopy()}
	template.Labels, template.Annotations = labels, Overlay(annotations)
	held.complete(&template.Spec)

	excused := inspect(draft.Given, nil)
	var faults []string
	for _, found := range slices.Concat(changedSidecars(draft), inspect(&template.Spec, annotations)) {
		if !slices.Contains(excused, found) {
			faults = append(faults, found.field+" "+found.why)
		}
	}

	met := psa.LevelPrivileged
	for _, level := range []psa.Level{psa.LevelBaseline, psa.LevelRestricted} {
		results := c.podSecurity.EvaluatePod(psa.LevelVersion{Level: level, Version: psa.LatestVersion()}, &template.ObjectMeta, &template.Spec)
		if verdict := policy.AggregateCheckResults(results); verdict.Allowed {
			met = level
		} else if level == held.podSecurity() {
			faults = append(faults, fmt.Sprintf("Pod Security level %s forbids %s", level, verdict.ForbiddenDetail()))
		}
	}
	if len(faults) > 0 {
		return corev1.PodTemplateSpec{}, fmt.Errorf("%w: %s", ErrRefused, strings.Join(faults[:min(len(faults), mostFindings)], "; "))
	}

	template.Annotations[judgedAnnotation] = string(met) + "/"
	if class := template.Spec.RuntimeClassName; class != nil {
		template.Annotations[judgedAnnotation] += *class
	}
	return template, nil
}

// changedSidecars finds what the tenant did, resources aside, to the fetcher and to the operator's containers.
func changedSidecars(draft Draft) (found findings) {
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
