package enforcement

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/internal/netprobe"
	"github.com/fission-mt/fission-mt/pkg/internal/profile"
)

// finding is what came of one probe.
type finding struct {
	enforcement profile.Enforcement
	// inconclusive, if set, says why the probe found nothing.
	inconclusive error
	// template is nil if it could not be read.
	template *corev1.PodTemplate
}

// probe runs a fresh pair of pods, since a CNI that was installed a moment ago covers only new pods. If ctx ends, they
// are left for the next probe to delete.
func (p *prober) probe(ctx context.Context) finding {
	timed, cancel := context.WithTimeout(ctx, p.Timings.probeTimeout())
	defer cancel()
	template, err := p.Kube.CoreV1().PodTemplates(p.Namespace).Get(timed, name, metav1.GetOptions{})
	if err != nil {
		return finding{inconclusive: fmt.Errorf("reading the chart's PodTemplate: %w", err)}
	}
	pods := newPair(p.Config, template)
	enforcement, err := p.test(timed, pods)
	if err := pods.delete(ctx); err != nil && ctx.Err() == nil {
		p.Log.Error(err, "cannot delete the network probe's pods")
	}
	return finding{enforcement, err, template}
}

// test trusts the client only if the namespace's policies have forbidden its call all along.
func (p *prober) test(ctx context.Context, pods *pair) (profile.Enforcement, error) {
	before, err := p.policies(ctx)
	if err != nil {
		return "", err
	}
	if err := before.forbid(pods.client, pods.server); err != nil {
		return "", err
	}

	result, err := pods.run(ctx)
	if err != nil {
		return "", err
	}
	if result.Verdict == netprobe.Inconclusive {
		return "", errors.New(result.Cause)
	}

	after, err := p.policies(ctx)
	if err != nil {
		return "", err
	}
	if !after.sameAs(before) {
		return "", errors.New("the NetworkPolicies of the install namespace changed meanwhile")
	}
	// The pods now have their addresses, and any labels that a webhook has added.
	if err := after.forbid(pods.client, pods.server); err != nil {
		return "", err
	}
	if result.Verdict == netprobe.Enforced {
		return profile.Enforced, nil
	}
	return profile.NotEnforced, nil
}

func (p *prober) policies(ctx context.Context) (policySet, error) {
	namespace, err := p.Kube.CoreV1().Namespaces().Get(ctx, p.Namespace, metav1.GetOptions{})
	if err != nil {
		return policySet{}, fmt.Errorf("reading the install namespace: %w", err)
	}
	list, err := p.Kube.NetworkingV1().NetworkPolicies(p.Namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return policySet{}, fmt.Errorf("listing the NetworkPolicies of the install namespace: %w", err)
	}
	return policySet{namespaceLabels: namespace.Labels, policies: list.Items}, nil
}
