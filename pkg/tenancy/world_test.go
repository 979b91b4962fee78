package tenancy

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-logr/logr/funcr"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/fake"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// world is a manager over a fake API server, for use on the fake clock of a synctest bubble.
type world struct {
	*Manager
	t    testingT
	kube *fake.Clientset
	logs journal[string]
	stop func()
	uids int
	gate Gate
}

type testingT interface {
	require.TestingT
	Cleanup(func())
}

func newWorld(t testingT) *world { return &world{t: t, kube: fake.NewSimpleClientset()} }

func (w *world) run(cfg Config, subscribers ...NamespaceSubscriber) *world {
	var err error
	w.Manager, err = NewManager(cfg, w.kube, funcr.NewJSON(w.logs.add, funcr.Options{}), subscribers...)
	require.NoError(w.t, err)
	w.SetGate(w.gate)
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { w.Run(ctx) })
	w.stop = func() {
		cancel()
		running.Wait()
	}
	w.t.Cleanup(w.stop)
	synctest.Wait()
	return w
}

// create makes a labelled namespace, without waiting for the manager.
func (w *world) create(name string) types.UID {
	w.uids++
	uid := types.UID(fmt.Sprintf("%s-%d", name, w.uids))
	_, err := w.kube.CoreV1().Namespaces().Create(context.Background(), &corev1.Namespace{
		ObjectMeta: metav1.ObjectMeta{Name: name, UID: uid, Labels: map[string]string{ManagedLabel: "true"}},
	}, metav1.CreateOptions{})
	require.NoError(w.t, err)
	return uid
}

func (w *world) edit(name string, change func(*corev1.Namespace)) {
	namespace, err := w.kube.CoreV1().Namespaces().Get(context.Background(), name, metav1.GetOptions{})
	require.NoError(w.t, err)
	change(namespace)
	_, err = w.kube.CoreV1().Namespaces().Update(context.Background(), namespace, metav1.UpdateOptions{})
	require.NoError(w.t, err)
}

func (w *world) label(name string, managed bool) {
	w.edit(name, func(namespace *corev1.Namespace) { namespace.Labels[ManagedLabel] = fmt.Sprint(managed) })
}

func (w *world) destroy(name string) {
	require.NoError(w.t, w.kube.CoreV1().Namespaces().Delete(context.Background(), name, metav1.DeleteOptions{}))
}

// phase lets the manager do all that it can without the clock moving. No record counts as removed.
func (w *world) phase(name string) Phase {
	synctest.Wait()
	if record, ok := w.Get(name); ok {
		return record.Phase
	}
	return PhaseRemoved
}

func (w *world) ready() bool {
	synctest.Wait()
	select {
	case <-w.Ready():
		return true
	default:
		return false
	}
}

func (w *world) logged(fragment string) (lines []string) {
	for _, line := range w.logs.all() {
		if strings.Contains(line, fragment) {
			lines = append(lines, line)
		}
	}
	return lines
}

func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

type journal[T any] struct {
	mu      sync.Mutex
	entries []T
}

func (j *journal[T]) add(entry T) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.entries = append(j.entries, entry)
}

func (j *journal[T]) all() []T {
	j.mu.Lock()
	defer j.mu.Unlock()
	return append([]T(nil), j.entries...)
}

// noting returns a subscriber's function that succeeds, and notes the tenant's UID.
func noting(calls *journal[types.UID]) func(context.Context, *Tenant) error {
	return func(_ context.Context, t *Tenant) error {
		calls.add(t.UID())
		return nil
	}
}
