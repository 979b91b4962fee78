// Package podspec composes the specs of function and builder pods from our containers, the operator's patch and
// the tenant's additions.
package podspec

import (
	"cmp"
	"fmt"
	"slices"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/fission/fission/pkg/executor/util"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/fission-mt/fission-mt/internal/agentapi"
	"github.com/fission-mt/fission-mt/pkg/role"
)

// Composer builds the specs of pods that have an agent.
type Composer struct {
	settings role.Pods
	codeDir  string
}

// NewComposer returns a composer of pods whose containers share their code in that folder.
func NewComposer(settings role.Pods, codeDir string) *Composer {
	return &Composer{settings: settings, codeDir: codeDir}
}

// Owner returns the references that make Kubernetes delete an object with its Environment or Function, unless the
// operator wants none. They do not block the owner's deletion, which would take rights to the owner's finalizers.
func (c *Composer) Owner(kind string, owner metav1.Object) []metav1.OwnerReference {
	if c.settings.DisableOwnerReferences {
		return nil
	}
	return []metav1.OwnerReference{{
		APIVersion: fv1.SchemeGroupVersion.String(),
		Kind:       kind,
		Name:       owner.GetName(),
		UID:        owner.GetUID(),
		Controller: new(true),
	}}
}

// Recipe says what goes into one pod. Nothing that it points to is changed.
type Recipe struct {
	// Main is the runtime or the builder.
	Main corev1.Container
	// Container and PodSpec are the tenant's additions.
	Container *corev1.Container
	PodSpec   *corev1.PodSpec

	Account    string
	PullSecret string
	// GraceSeconds is the termination grace period, of which the main container goes on serving for DrainSeconds.
	GraceSeconds, DrainSeconds int64
	// These are as in [agentapi.Config].
	Builder, RequireAuthentication bool
	Specialize                     *agentapi.SpecializeRequest
}

// Draft is a pod after all merging.
type Draft struct {
	Spec *corev1.PodSpec
	// Given is the same pod without the tenant's additions. What is in it is ours or the operator's.
	Given *corev1.PodSpec
}

// Compose merges the main container, the tenant's container, the operator's patch, the agent and the
// tenant's pod spec, in that order. The main container comes first in the result. An error is in what the tenant asked for.
func (c *Composer) Compose(recipe Recipe) (draft Draft, err error) {
	draft.Spec, err = c.merge(recipe)
	if err != nil {
		return draft, err
	}
	recipe.Container, recipe.PodSpec, recipe.PullSecret = nil, nil, ""
	draft.Given, err = c.merge(recipe)
	return draft, err
}

func (c *Composer) merge(recipe Recipe) (*corev1.PodSpec, error) {
	recipe.Main.ImagePullPolicy = c.settings.PullPolicy
	main, err := util.MergeContainer(recipe.Main.DeepCopy(), recipe.Container.DeepCopy())
	if err != nil {
		return nil, fmt.Errorf("merging the container: %w", err)
	}
	main.Name = recipe.Main.Name
	spec := &corev1.PodSpec{Containers: []corev1.Container{*main}, TerminationGracePeriodSeconds: &recipe.GraceSeconds}
	if recipe.PullSecret != "" {
		spec.ImagePullSecrets = []corev1.LocalObjectReference{{Name: recipe.PullSecret}}
	}
	spec, err = MergePodSpec(spec, c.settings.Patch)
	if err != nil {
		return nil, fmt.Errorf("merging the operator's pod spec: %w", err)
	}
	if err := c.addAgent(spec, recipe); err != nil {
		return nil, err
	}
	spec, err = MergePodSpec(spec, recipe.PodSpec)
	if err != nil {
		return nil, fmt.Errorf("merging the pod spec: %w", err)
	}
	spec.ServiceAccountName = recipe.Account
	spec.AutomountServiceAccountToken = new(false)
	Drain(spec, recipe.DrainSeconds)
	return spec, nil
}

// StartupProbe checks each second, for up to ten minutes, until the container has started.
func StartupProbe(check corev1.ProbeHandler) *corev1.Probe {
	return &corev1.Probe{ProbeHandler: check, PeriodSeconds: 1, TimeoutSeconds: 1, SuccessThreshold: 1, FailureThreshold: 600}
}

// Listening is the check that a port takes connections.
func Listening(port int32) corev1.ProbeHandler {
	return corev1.ProbeHandler{TCPSocket: &corev1.TCPSocketAction{Port: intstr.FromInt32(port)}}
}

// MergePodSpec is upstream's, which drops what would reach the host, with the containers kept in their order.
// Upstream shuffles them, which would roll a Deployment at every reconcile and reorder init containers.
func MergePodSpec(base, addition *corev1.PodSpec) (*corev1.PodSpec, error) {
	if addition == nil {
		return base, nil
	}
	order := slices.Concat(base.InitContainers, addition.InitContainers, base.Containers, addition.Containers)
	position := func(c corev1.Container) int {
		return slices.IndexFunc(order, func(other corev1.Container) bool { return other.Name == c.Name })
	}
	merged, err := util.MergePodSpec(base, addition.DeepCopy())
	if err != nil {
		return nil, err
	}
	for _, containers := range [][]corev1.Container{merged.InitContainers, merged.Containers} {
		slices.SortFunc(containers, func(a, b corev1.Container) int { return position(a) - position(b) })
	}

	// The stock CLI writes a nameless one, on which kubectl's patches of the Deployment fail.
	merged.ImagePullSecrets = slices.DeleteFunc(merged.ImagePullSecrets, func(s corev1.LocalObjectReference) bool { return s.Name == "" })
	// Upstream drops these without a word.
	merged.DNSConfig = cmp.Or(addition.DNSConfig.DeepCopy(), merged.DNSConfig)
	merged.TopologySpreadConstraints = slices.Concat(merged.TopologySpreadConstraints, addition.TopologySpreadConstraints)
	return merged, nil
}
