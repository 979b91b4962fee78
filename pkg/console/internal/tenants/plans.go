package tenants

import (
	"context"
	"encoding/json"
	"slices"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/internal/annotation"
	"github.com/fission-mt/fission-mt/internal/informer"
	"github.com/fission-mt/fission-mt/pkg/internal/process"
)

// The chart writes the plans into this ConfigMap of the install namespace, and into the admission policy that enforces them.
const (
	plansConfigMap = "fission-console-plans"
	plansKey       = "plans"
)

// Plans are the profiles between which an operator may move the console's tenants. There are none before [Plans.Follow].
type Plans struct {
	Process *process.Process
	listed  atomic.Pointer[[]string]
}

// Follow watches the ConfigMap until ctx ends.
func (p *Plans) Follow(ctx context.Context, installNamespace string) {
	kind := informer.Kind[*corev1.ConfigMap]{
		Resource: "configmaps", Client: informer.ClientFor(p.Process.Kube.CoreV1().ConfigMaps), FieldSelector: "metadata.name=" + plansConfigMap,
	}
	informer.Follow(ctx, kind, installNamespace, p.Process.Log, func(_, after *corev1.ConfigMap) {
		var names []string
		if after != nil {
			if err := json.Unmarshal([]byte(after.Data[plansKey]), &names); err != nil {
				p.Process.Log.Error(err, "cannot read the plans", "configMap", plansConfigMap)
			}
		}
		p.listed.Store(&names)
	}, func() {})
}

// Names leaves out those whose profile does not exist.
func (p *Plans) Names() []string {
	names := []string{}
	if listed := p.listed.Load(); listed != nil {
		names = append(names, *listed...)
	}
	return slices.DeleteFunc(names, func(name string) bool {
		_, err := p.Process.Profiles.FindByNamespace(&corev1.Namespace{
			ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{annotation.Profile: name}},
		})
		return err != nil
	})
}
