package coldstart

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-mt/fission-mt/internal/agentapi"
	"github.com/fission-mt/fission-mt/pkg/executor/internal/objects"
	"github.com/fission-mt/fission-mt/pkg/executor/internal/problem"
	"github.com/fission-mt/fission-mt/pkg/executor/internal/revision"
	"github.com/fission-mt/fission-mt/pkg/internal/fairshare"
	"github.com/fission-mt/fission-mt/pkg/internal/reason"
	"github.com/fission-mt/fission-mt/pkg/internal/reconcile"
)

const (
	// maxInputBytes bounds the literal, the Secrets and the ConfigMaps of one function. Each is at most about 1 MiB.
	maxInputBytes = 32 << 20
	// inputCost is the memory that a byte of them takes until the agent has answered: it is held as it is, in JSON, and sealed.
	inputCost = 4
	// maxReadsAtOnce bounds what one start has been sent by the API server and has not counted yet.
	maxReadsAtOnce = 4
)

var (
	errPackageChanged = errors.New("the Package has just been changed")
	errOverShare      = errors.New("the literals, Secrets and ConfigMaps of the namespace's cold starts are past its share of the executor's memory")
)

// inputs reads, for one start, what the pod cannot get by itself, since it has no token: a Package's literal, and the
// Secrets and ConfigMaps. The caches hold none of that, so that it is in the executor's memory only during a start.
type inputs struct {
	starter *Starter
	memory  *fairshare.Reservation[types.UID]
	bytes   atomic.Int64
	cancel  context.CancelFunc

	// done is closed once request has its data, or err is set.
	done    chan struct{}
	request *agentapi.SpecializeRequest
	err     error
}

// readInputs begins to read in the background, so that the caller can claim a pod meanwhile. It must call release.
func (s *Starter) readInputs(ctx context.Context, r revision.Revision) *inputs {
	ctx, cancel := context.WithCancel(ctx)
	in := &inputs{starter: s, memory: s.Memory.Reserve(s.Tenant.UID()), cancel: cancel, done: make(chan struct{})}
	in.request = objects.SpecializeRequest(r.Function, r.Environment, r.Inputs)
	go func() {
		defer close(in.done)
		in.err = reconcile.Recovering(func() error { return in.read(ctx, r) })()
	}()
	return in
}

// wait returns the request for the agent.
func (in *inputs) wait() (*agentapi.SpecializeRequest, *problem.Problem) {
	<-in.done
	switch {
	case in.err == nil:
		return in.request, nil
	case apierrors.IsNotFound(in.err), errors.Is(in.err, errPackageChanged):
		// Our watch is about to show that, and with it another revision.
		return nil, problem.StartFailed(in.err).WithWait(problem.WaitForWatch)
	case errors.Is(in.err, errOverShare):
		// That is no fault of the function's, and passes as other starts end.
		return nil, &problem.Problem{
			Reason: reason.AtCapacity, Message: in.err.Error(), Hint: "the namespace has too many cold starts under way",
			Wait: problem.WaitForCapacity, Transient: true,
		}
	default:
		return nil, problem.StartFailed(in.err)
	}
}

func (in *inputs) release() {
	in.cancel()
	<-in.done
	in.memory.Release()
}

func (in *inputs) read(ctx context.Context, r revision.Revision) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(maxReadsAtOnce)
	readAll := func(list []agentapi.Object, optional bool) []agentapi.Object {
		// The revision's own list is shared with other starts.
		list = slices.Clone(list)
		for i := range list {
			if !list[i].Inline() {
				group.Go(reconcile.Recovering(func() error { return in.readObject(ctx, &list[i], optional) }))
			}
		}
		return list
	}
	request := in.request
	if image := request.Archive.Image; image != nil {
		request.Archive.Image = new(*image)
		request.Archive.Image.PullSecrets = readAll(image.PullSecrets, true)
	}
	if r.Literal {
		group.Go(reconcile.Recovering(func() error { return in.readLiteral(ctx, r.Function.Spec.Package.PackageRef.Name) }))
	}
	request.Files = readAll(request.Files, false)
	request.Variables = readAll(request.Variables, false)
	return group.Wait()
}

// readLiteral saves the pod the way through the storage service, which a Deployment's pod takes.
func (in *inputs) readLiteral(ctx context.Context, name string) error {
	var pkg *fv1.Package
	err := in.starter.retryTransient(ctx, func(ctx context.Context) (err error) {
		pkg, err = in.starter.Packages.Get(ctx, name, metav1.GetOptions{})
		return err
	})
	switch {
	case err != nil:
		return fmt.Errorf("reading Package %q: %w", name, err)
	case len(pkg.Spec.Deployment.Literal) == 0:
		return errPackageChanged
	}
	in.request.Archive = agentapi.Archive{Literal: pkg.Spec.Deployment.Literal}
	return in.hold(len(pkg.Spec.Deployment.Literal))
}

func (in *inputs) readObject(ctx context.Context, object *agentapi.Object, optional bool) error {
	err := in.starter.retryTransient(ctx, func(ctx context.Context) error {
		if object.Kind == agentapi.Secret {
			secret, err := in.starter.Secrets.Get(ctx, object.Name, metav1.GetOptions{})
			if err == nil {
				object.Data = secret.Data
			}
			return err
		}
		configMap, err := in.starter.ConfigMaps.Get(ctx, object.Name, metav1.GetOptions{})
		if err == nil {
			object.Data = dataOf(configMap)
		}
		return err
	})
	if err != nil && (!optional || !apierrors.IsNotFound(err)) {
		return fmt.Errorf("reading %s %q: %w", object.Kind, object.Name, err)
	}
	size := 0
	for key, value := range object.Data {
		size += len(key) + len(value)
	}
	return in.hold(size)
}

func dataOf(configMap *corev1.ConfigMap) map[string][]byte {
	data := map[string][]byte{}
	for key, value := range configMap.Data {
		data[key] = []byte(value)
	}
	maps.Copy(data, configMap.BinaryData)
	return data
}

func (in *inputs) hold(bytes int) error {
	switch {
	case in.bytes.Add(int64(bytes)) > maxInputBytes:
		return fmt.Errorf("a function's literal, Secrets and ConfigMaps are limited to %d MiB in all", maxInputBytes>>20)
	case !in.memory.Hold(inputCost * int64(bytes)):
		return errOverShare
	default:
		return nil
	}
}
