package enforcement

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	applycorev1 "k8s.io/client-go/applyconfigurations/core/v1"
	applymetav1 "k8s.io/client-go/applyconfigurations/meta/v1"

	"github.com/fission-mt/fission-mt/internal/backoff"
	"github.com/fission-mt/fission-mt/pkg/internal/profile"
)

// The ConfigMap's keys, besides [profile.EnforcementKey].
const (
	probedKey       = "lastProbe"
	inconclusiveKey = "inconclusive"
)

// report is the content of the ConfigMap.
type report struct {
	// enforcement is what the last conclusive probe found.
	enforcement profile.Enforcement
	// probed is when the last probe ended, and inconclusive, if set, why it found nothing.
	probed       time.Time
	inconclusive string
}

func readReport(configMap *corev1.ConfigMap) report {
	// A time that cannot be read is long ago, and so a probe is due.
	probed, _ := time.Parse(time.RFC3339, configMap.Data[probedKey])
	return report{profile.EnforcementIn(configMap), probed, configMap.Data[inconclusiveKey]}
}

func (r report) data() map[string]string {
	data := map[string]string{profile.EnforcementKey: string(r.enforcement), probedKey: r.probed.UTC().Format(time.RFC3339)}
	if r.inconclusive != "" {
		data[inconclusiveKey] = r.inconclusive
	}
	return data
}

// store logs the finding, and tries to write it until that succeeds or ctx ends.
func (p *prober) store(ctx context.Context, found finding) (made report) {
	switch {
	case found.inconclusive != nil:
		p.Log.Error(found.inconclusive, "the network probe was inconclusive")
	case found.enforcement != p.Profiles.Enforcement():
		p.Log.Info("the network probe has a new result", profile.EnforcementKey, found.enforcement)
	}
	for range (backoff.Exponential{Initial: p.Timings.Poll, Max: p.Timings.Otherwise}).Attempts(ctx) {
		var err error
		made, err = p.write(ctx, found)
		if err == nil || ctx.Err() != nil {
			break
		}
		p.Log.Error(err, "cannot store the network probe's result; retrying")
	}
	return made
}

func (p *prober) write(ctx context.Context, found finding) (report, error) {
	ctx, cancel := context.WithTimeout(ctx, p.Timings.Request)
	defer cancel()
	configMaps := p.Kube.CoreV1().ConfigMaps(p.Namespace)
	made := report{enforcement: found.enforcement, probed: time.Now()}
	if found.inconclusive != nil {
		made.inconclusive = found.inconclusive.Error()
		// The last result stands. A watch might not show it yet.
		switch current, err := configMaps.Get(ctx, profile.ProbeConfigMap, metav1.GetOptions{}); {
		case apierrors.IsNotFound(err):
			made.enforcement = p.Profiles.Enforcement()
		case err != nil:
			return made, err
		default:
			made.enforcement = profile.EnforcementIn(current)
		}
	}

	configMap := applycorev1.ConfigMap(profile.ProbeConfigMap, p.Namespace).WithData(made.data())
	if owner := found.template; owner != nil {
		// An uninstall then removes the result, and a restore to another cluster does not bring it along.
		configMap.WithOwnerReferences(applymetav1.OwnerReference().WithAPIVersion("v1").WithKind("PodTemplate").WithName(owner.Name).WithUID(owner.UID))
	}
	_, err := configMaps.Apply(ctx, configMap, metav1.ApplyOptions{FieldManager: "fission-executor", Force: true})
	return made, err
}
