package recorder

import (
	"cmp"
	"context"
	"sync/atomic"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/fission-mt/fission-mt/internal/annotation"
	"github.com/fission-mt/fission-mt/pkg/internal/metering"
	"github.com/fission-mt/fission-mt/pkg/internal/podstatus"
	"github.com/fission-mt/fission-mt/pkg/internal/process"
	"github.com/fission-mt/fission-mt/pkg/internal/profile"
	"github.com/fission-mt/fission-mt/pkg/internal/records"
	"github.com/fission-mt/fission-mt/pkg/internal/wellknown"
	"github.com/fission-mt/fission-mt/pkg/recorder/internal/logs"
	"github.com/fission-mt/fission-mt/pkg/recorder/internal/memory"
	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

// meterInterval is how far the ledger's memory lags behind.
const meterInterval = 15 * time.Second

// podWatcher gives each tenant's pods to its log collector and its memory meter.
type podWatcher struct {
	process *process.Process
	logs    logs.Dependencies
	meters  tenancy.Registry[*memory.Meter]
	// manager is that of the present term.
	manager atomic.Pointer[tenancy.Manager]
}

func (w *podWatcher) add(ctx context.Context, handle *tenancy.Tenant) error {
	tenant := records.Tenant{UID: handle.UID(), Namespace: handle.Name()}
	meter := memory.NewMeter(func(span records.MemorySpan) { w.logs.Writer.Memory(tenant, span) })
	handle.Defer(func() { meter.Flush(time.Now()) })
	collector := logs.NewCollector(w.logs, logs.Tenant{
		Tenant: tenant, Go: handle.Go, Log: handle.Logger(),
		HasLeft: func() bool {
			manager := w.manager.Load()
			return manager != nil && manager.WantedNamespace(handle.Name()) == nil
		},
		Profile: func() *profile.Profile { return w.process.Profiles.Of(handle) },
	})

	for _, selector := range []string{wellknown.FunctionSelector, wellknown.BuilderSelector} {
		kind := tenancy.Kind[*corev1.Pod]{Resource: "pods", Client: tenancy.ClientFor(w.process.Kube.CoreV1().Pods), LabelSelector: selector, Trim: trimPod}
		_, err := tenancy.Watch(ctx, handle, kind, func(before, after *corev1.Pod) {
			if after == nil {
				meter.Remove(before.UID, time.Now())
				collector.Remove(before)
				return
			}
			function := functionOf(after)
			meter.Update(after, function, time.Now())
			if function != "" {
				collector.Update(after, function)
			}
		})
		if err != nil {
			return err
		}
	}
	w.meters.Put(handle, meter)
	return nil
}

// meter bills the running pods of all tenants until ctx ends.
func (w *podWatcher) meter(ctx context.Context) {
	wait.UntilWithContext(ctx, func(context.Context) {
		for meter := range w.meters.All {
			meter.Flush(time.Now())
		}
	}, meterInterval)
}

// functionOf returns the name under which a pod is recorded. It is empty for a builder, and for a pod that is still in its pool.
func functionOf(pod *corev1.Pod) string {
	labels := pod.Labels
	switch {
	case labels[fv1.FUNCTION_NAME] != "":
		return cmp.Or(labels[annotation.StandInLabel], labels[fv1.FUNCTION_NAME])
	case labels[fv1.SERVED_LABEL] != "":
		// The functions of an infinite Environment share one process, and so one log.
		return "environment." + labels[fv1.ENVIRONMENT_NAME]
	default:
		return ""
	}
}

func trimPod(pod *corev1.Pod) {
	podstatus.NoteMemoryLimit(pod)
	metering.TrimMeteredPod(pod)
}
