package functions

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-mt/fission-mt/pkg/executor/internal/objects"
	"github.com/fission-mt/fission-mt/pkg/internal/fnspec"
	"github.com/fission-mt/fission-mt/pkg/internal/podstatus"
	"github.com/fission-mt/fission-mt/pkg/internal/wellknown"
)

// The pod of an infinite environment stays in its pool, and has an annotation for each function loaded into it.

func loadedKey(function types.UID) string { return wellknown.LoadedAnnotationPrefix + string(function) }

func (p *pod) loadedRevision(function types.UID) string {
	_, revision, _ := strings.Cut(p.Annotations[loadedKey(function)], "/")
	return revision
}

// sharedPodsWith needs the lock.
func (t *tenant) sharedPodsWith(function types.UID) (pods []*pod) {
	for uid, env := range t.environments {
		if objects.Infinite(env.Environment) {
			pods = append(pods, t.pods.of(uid)...)
		}
	}
	return slices.DeleteFunc(pods, func(p *pod) bool { return p.leaving() || p.loadedRevision(function) == "" })
}

func (t *tenant) planSharedPods(todo *plan, f *function, v version) {
	for _, p := range t.sharedPodsWith(f.UID) {
		p.callLimit = max(p.callLimit, fnspec.CallLimit(v.fn))
		if t.outdated(p, p.loadedRevision(f.UID), v) {
			t.unload(todo, p, f.UID)
		}
	}
}

// unload stops the routers from sending the function's requests to the pod. Runtimes cannot forget its code.
func (t *tenant) unload(todo *plan, p *pod, function types.UID) {
	name, uid := p.Name, p.UID
	todo.do(func(ctx context.Context) error {
		return t.patchPod(ctx, name, uid, nil, map[string]any{loadedKey(function): nil})
	})
}

// startShared loads the version into the environment's pod, unless that is under way. It needs the lock.
func (t *tenant) startShared(f *function, v version) {
	pods := t.available(v.env, v.credentials)
	pods = slices.DeleteFunc(pods, func(p *pod) bool { return p.labelledServed() && podstatus.RuntimeRestarted(p.Pod) })
	if len(pods) == 0 || len(f.starts) > 0 {
		return
	}
	p, object := pods[0], pods[0].Pod
	request := t.Objects.SpecializeRequest(v.fn, v.env.Environment)
	// The fetcher skips a name that it has downloaded before, whatever is in it.
	request.FetchReq.Filename = string(f.UID) + "-" + v.revision
	request.LoadReq.FilePath = path.Join(path.Dir(request.LoadReq.FilePath), request.FetchReq.Filename)

	t.start(f, v, func(ctx context.Context) *problem {
		if err := t.specialize(ctx, object, request); err != nil {
			var replaced bool
			t.locked(func() { replaced = p.leaving() })
			if replaced {
				// Another function may have hung it. The demand goes on to its successor.
				return nil
			}
			return startFailed(err)
		}
		if err := insist(ctx, func(ctx context.Context) error {
			return t.patchPod(ctx, object.Name, object.UID, map[string]any{fv1.SERVED_LABEL: fv1.SERVED_VALUE}, map[string]any{
				loadedKey(v.fn.UID):          fmt.Sprintf("%d/%s", v.fn.Generation, v.revision),
				wellknown.RestartsAnnotation: strconv.Itoa(podstatus.Restarts(object)),
			})
		}); err != nil {
			return startFailed(err)
		}
		return nil
	})
}
