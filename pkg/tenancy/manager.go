package tenancy

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/util/workqueue"

	"github.com/fission-mt/fission-mt/internal/watchdog"
)

// Manager is a process's NamespaceManager: it reconciles the namespaces that should be tenants with those
// that its subscribers serve.
type Manager struct {
	cfg         Config
	kube        kubernetes.Interface
	log         logr.Logger
	subscribers []NamespaceSubscriber
	source      *source
	queue       workqueue.TypedInterface[string]
	scheduler   *scheduler
	readiness   *readiness
	shared      sharedInformers
	metrics     *metrics
	publisher   atomic.Pointer[publisher]
	watchdog    watchdog.Watchdog
	// heartbeat ends the watchdog's operation for the heartbeat that is in the queue, if any.
	heartbeat atomic.Pointer[func()]

	mu      sync.RWMutex
	records map[string]*record
	// leftovers holds namespaces to clean if they prove to be no tenants, with their failed look-ups.
	leftovers map[string]int
}

// NewManager returns a manager that does nothing until [Manager.Run].
func NewManager(cfg Config, kube kubernetes.Interface, log logr.Logger, subscribers ...NamespaceSubscriber) (*Manager, error) {
	if err := cfg.Validate(); err != nil {
		return nil, err
	}
	names := map[string]bool{}
	for _, subscriber := range subscribers {
		if names[subscriber.Name()] {
			return nil, fmt.Errorf("two subscribers are named %q", subscriber.Name())
		}
		names[subscriber.Name()] = true
	}
	m := &Manager{
		cfg:         cfg,
		kube:        kube,
		log:         log,
		subscribers: subscribers,
		queue:       workqueue.NewTyped[string](),
		readiness:   newReadiness(),
		records:     map[string]*record{},
		leftovers:   map[string]int{},
	}
	m.source = newSource(cfg, kube.CoreV1().Namespaces(), log, m.namespaceChanged)
	m.scheduler = newScheduler(m.source, log)
	m.metrics = newMetrics(m.Summary)
	return m, nil
}

// Run serves tenants until ctx ends, then stops their handles and waits for them. That removes no tenant:
// OnNamespaceRemove is not called. A manager runs once.
func (m *Manager) Run(ctx context.Context) {
	var goroutines sync.WaitGroup
	m.shared.ctx = ctx
	m.shared.byKind = map[sharedKey]any{}
	defer m.shared.wait()
	defer m.stopAll(ctx)
	defer goroutines.Wait()
	context.AfterFunc(ctx, m.queue.ShutDown)

	if m.source.start(ctx, &goroutines) != nil {
		return
	}
	m.readiness.expect(m.source.allWanted())

	for {
		name, shutDown := m.queue.Get()
		if shutDown {
			return
		}
		// A goroutine for each step rather than a pool of workers, which slow tenants could fill.
		// The queue hands out a name only once at a time.
		goroutines.Go(func() {
			defer m.queue.Done(name)
			if name == heartbeatName {
				m.answerHeartbeat()
			} else if ctx.Err() == nil {
				m.step(ctx, name)
			}
		})
	}
}

// Wanted returns the UID of the namespace if it should be a tenant, which it may not be yet. The answer
// means nothing before [Manager.Ready].
func (m *Manager) Wanted(namespace string) (types.UID, bool) {
	if wanted := m.source.wanted(namespace); wanted != nil {
		return wanted.UID, true
	}
	return "", false
}

// WantedNamespace is [Manager.Wanted] for the whole object, which must not be changed. It is nil for no tenant.
func (m *Manager) WantedNamespace(name string) *corev1.Namespace { return m.source.wanted(name) }

// ResyncAll asks for a call of OnNamespaceResync for every part of every tenant, and retries those that failed.
// The calls are paced, two tenants at a time.
func (m *Manager) ResyncAll() {
	m.mu.RLock()
	defer m.mu.RUnlock()
	for name, r := range m.records {
		r.reconfigured.Store(true)
		m.queue.Add(name)
		m.noteChanged(name)
	}
}

// namespaceChanged ends a tenant that is no longer wanted without waiting for its running step.
func (m *Manager) namespaceChanged(name string) {
	uid, _ := m.Wanted(name)
	m.mu.RLock()
	if r := m.records[name]; r != nil {
		if r.UID != uid {
			r.cancel()
		}
		r.noteChange()
	}
	m.mu.RUnlock()
	m.queue.Add(name)
	m.statusChanged(name)
}

func (m *Manager) stopAll(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), callTimeout)
	defer cancel()
	m.mu.RLock()
	records := slices.Collect(maps.Values(m.records))
	m.mu.RUnlock()
	for _, r := range records {
		r.stopTimer()
		if err := r.stopParts(ctx); err != nil {
			m.log.Error(err, "tenant did not stop", "namespace", r.Namespace)
		}
	}
}
