package subscription

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"

	"github.com/fission-mt/fission-mt/pkg/internal/invoke"
)

// parsedSpec is a trigger's valid spec.
type parsedSpec struct {
	kind     kind
	labels   labels.Set
	selector labels.Selector
	route    invoke.Route
}

// parseSpec validates the spec. An error is for the tenant to read, and names the field.
func (w *watcher) parseSpec(spec fv1.KubernetesWatchTriggerSpec) (wanted parsedSpec, err error) {
	if spec.Namespace != "" && spec.Namespace != w.tenant.Name() {
		return wanted, fmt.Errorf("namespace: a trigger can watch only its own namespace, %s, and not %q", w.tenant.Name(), spec.Namespace)
	}
	index := slices.IndexFunc(w.kinds, func(k kind) bool { return strings.EqualFold(k.name, spec.Type) })
	if index < 0 {
		return wanted, fmt.Errorf("type must be pod, service, replicationcontroller or job, not %q", spec.Type)
	}
	wanted.kind = w.kinds[index]

	// In order, so that the same error comes first each time and the condition is written once.
	var requirements []labels.Requirement
	for _, key := range slices.Sorted(maps.Keys(spec.LabelSelector)) {
		requirement, err := labels.NewRequirement(key, selection.Equals, []string{spec.LabelSelector[key]})
		if err != nil {
			return wanted, fmt.Errorf("labelselector: %w", err)
		}
		requirements = append(requirements, *requirement)
	}
	wanted.labels = spec.LabelSelector
	wanted.selector = labels.NewSelector().Add(requirements...)

	wanted.route, err = invoke.NewRoute(spec.FunctionReference, http.MethodPost, "")
	return wanted, err
}
