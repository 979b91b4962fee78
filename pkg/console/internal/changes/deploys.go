package changes

import (
	"context"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-mt/fission-mt/internal/backoff"
	"github.com/fission-mt/fission-mt/pkg/console/internal/tenants"
	"github.com/fission-mt/fission-mt/pkg/internal/reconcile"
)

// maxStepFailures in a row end a driver. The leader starts another while the release is pending.
const maxStepFailures = 5

var stepRetries = backoff.Exponential{Initial: 100 * time.Millisecond, Max: 2 * time.Second}

// Deploys takes pending releases to their end, whether or not a request waits for that. Each function with such
// releases has a goroutine, its driver. Several replicas may drive one function at once, since each step is decided
// anew under the tenant's lock.
type Deploys struct {
	sessions *Sessions
	executor Executor
	life     context.Context
	end      context.CancelFunc
	running  sync.WaitGroup

	mu      sync.Mutex
	drivers map[driverKey]*driver
}

type driverKey struct {
	tenant   types.UID
	function string
}

type driver struct {
	// again says that a release may have come since the driver last looked.
	again bool
	// stepped is closed and replaced after each step.
	stepped chan struct{}
}

// NewDeploys returns ones that must be run.
func NewDeploys(sessions *Sessions, executor Executor) *Deploys {
	life, end := context.WithCancel(context.Background())
	return &Deploys{sessions: sessions, executor: executor, life: life, end: end, drivers: map[driverKey]*driver{}}
}

// Run stops the drivers once ctx ends. The leader resumes what they leave.
func (d *Deploys) Run(ctx context.Context) error {
	<-ctx.Done()
	d.mu.Lock()
	d.end()
	d.mu.Unlock()
	d.running.Wait()
	return nil
}

// drive makes sure that the function has a driver. A new one begins by proving first, unless that is nil.
func (d *Deploys) drive(t tenants.Tenant, function string, first *candidate) {
	key := driverKey{t.UID, function}
	d.mu.Lock()
	defer d.mu.Unlock()
	if running := d.drivers[key]; running != nil {
		running.again = true
		return
	}
	if d.life.Err() != nil {
		return
	}
	d.drivers[key] = &driver{stepped: make(chan struct{})}
	d.running.Go(func() {
		for again := true; again; again = d.endUnlessAgain(key) {
			err := reconcile.Recovering(func() error { return d.runDriver(t, key, first) })()
			if err != nil && d.life.Err() == nil {
				d.sessions.Log.Error(err, "cannot go on with a deploy; the leader will", "namespace", t.Name, "function", function)
			}
			first = nil
		}
	})
}

// runDriver returns once the function has no pending release.
func (d *Deploys) runDriver(t tenants.Tenant, key driverKey, next *candidate) error {
	for d.life.Err() == nil {
		var ended *verdict
		tried := next
		if tried != nil {
			ended = d.prove(d.life, t, *tried)
		}
		var err error
		if next, err = d.step(t, key, ended); err != nil || next == nil {
			return err
		}
		if tried != nil && next.standIn.UID == tried.standIn.UID {
			// The proof told nothing, and may again at once. Each round costs the tenant's lock and a snapshot.
			select {
			case <-time.After(stepRetries.Max):
			case <-d.life.Done():
			}
		}
	}
	return nil
}

// step is [session.advance], which it tries several times.
func (d *Deploys) step(t tenants.Tenant, key driverKey, ended *verdict) (next *candidate, err error) {
	for attempt := range stepRetries.Attempts(d.life) {
		err = d.sessions.withLock(d.life, t, func(ctx context.Context, s *session) (err error) {
			next, err = s.advance(ctx, key.function, ended)
			return err
		})
		d.notify(key)
		if err == nil || attempt == maxStepFailures {
			break
		}
	}
	return next, err
}

func (d *Deploys) notify(key driverKey) {
	d.mu.Lock()
	defer d.mu.Unlock()
	close(d.drivers[key].stepped)
	d.drivers[key].stepped = make(chan struct{})
}

func (d *Deploys) endUnlessAgain(key driverKey) (again bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	running := d.drivers[key]
	if running.again && d.life.Err() == nil {
		running.again = false
		return true
	}
	delete(d.drivers, key)
	return false
}

// nextStep returns a channel that is closed when this replica has taken the function's next step. Another replica may
// take it instead, so whoever waits must also poll.
func (d *Deploys) nextStep(t tenants.Tenant, function string) <-chan struct{} {
	d.mu.Lock()
	defer d.mu.Unlock()
	if running := d.drivers[driverKey{t.UID, function}]; running != nil {
		return running.stepped
	}
	return nil
}
