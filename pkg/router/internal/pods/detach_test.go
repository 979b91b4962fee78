package pods

import (
	"testing"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/go-logr/logr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"
)

func TestADetachedRequestHoldsNoSlotButKeepsItsPodActive(t *testing.T) {
	for _, spec := range []fv1.FunctionSpec{{Concurrency: 1}, {OnceOnly: true}} {
		inWorld(t, spec, func(w *world) {
			go w.fleet.ReportActivity(w.ctx, logr.Discard())
			first := w.request()
			w.latest().answer(servedPod("a", 1))
			socket := first.slot.Detach()
			assert.Zero(w, w.reservations)

			w.pass(reportInterval / 2)
			w.locked(func() { w.reports = nil })
			w.pass(30 * time.Second)
			w.locked(func() {
				assert.Len(w, w.reports, 30)
				for _, report := range w.reports {
					assert.Equal(w, []types.UID{"a"}, report.Functions[0].Pods)
				}
			})
			if !spec.OnceOnly {
				next := w.request()
				require.Equal(w, "a", next.state())
				next.slot.Release()
			}

			socket.Release()
			w.pass(2 * reportInterval)
			w.locked(func() { w.reports = nil })
			w.pass(time.Minute)
			w.locked(func() {
				for _, report := range w.reports {
					assert.Empty(w, report.Functions)
				}
			})
		})
	}
}
