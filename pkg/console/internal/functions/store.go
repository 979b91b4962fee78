// Package functions keeps a tenant's functions, routes and schedules in the cluster's objects, and nowhere else.
//
// Each change holds the tenant's lock, and writes the Function at the one point where it takes effect. Before its
// first write it notes on the lock which objects it will touch. If it fails, or its replica dies, those of them that
// no Function needs are deleted.
package functions

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	fissionv1 "github.com/fission/fission/pkg/generated/clientset/versioned/typed/core/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/internal/kubeerr"
	"github.com/fission-mt/fission-mt/pkg/console/internal/apiclient"
	"github.com/fission-mt/fission-mt/pkg/console/internal/lock"
	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
	"github.com/fission-mt/fission-mt/pkg/console/internal/tenants"
	"github.com/fission-mt/fission-mt/pkg/internal/digest"
	"github.com/fission-mt/fission-mt/pkg/internal/process"
	"github.com/fission-mt/fission-mt/pkg/internal/profile"
	"github.com/fission-mt/fission-mt/pkg/internal/wellknown"
)

const (
	// lockLabel on a Lease names the namespace that it locks.
	lockLabel = "fission-console/lock"

	lockPatience = 45 * time.Second
	// tidyTime is the end of a lock's term, which is kept for undoing a change that has used up the rest.
	tidyTime = 5 * time.Second
)

// Language is how the functions of one language run.
type Language struct {
	Image string `json:"image"`
	// BuilderImage, if set, builds the source.
	BuilderImage     string                      `json:"builderImage"`
	PoolSize         int                         `json:"poolSize"`
	RequestsPerPod   int                         `json:"requestsPerPod"`
	Resources        corev1.ResourceRequirements `json:"resources"`
	BuilderResources corev1.ResourceRequirements `json:"builderResources"`
}

// Settings are the operator's.
type Settings struct {
	Languages  map[string]Language
	StorageURL string
	// Limits are those of a namespace's profile.
	Limits func(namespace string) profile.Limits
	// Announce returns once no call, at any replica, can miss the change.
	Announce func(context.Context, Change)
}

// Store is the same on every replica.
type Store struct {
	process  *process.Process
	fission  fissionv1.CoreV1Interface
	locker   lock.Locker
	settings Settings
	// digest changes with the settings that the Environments follow, and with the format of Functions.
	digest string
}

// NewStore makes no request.
func NewStore(p *process.Process, locker lock.Locker, settings Settings) *Store {
	sum := digest.Short([]any{settings.Languages, currentFormat})
	return &Store{process: p, fission: p.Fission.CoreV1(), locker: locker, settings: settings, digest: sum}
}

// change is one turn with a tenant's lock.
type change struct {
	*Store
	*inventory
	tenant *tenants.Tenant
	held   *lock.Held
	note   note
	// unfinished names the Function that is to go if the change fails, in case it was written after all.
	unfinished string
	// wrote is set before the first write, after which a failure leaves the inventory in doubt.
	wrote bool
	// inDoubt says that the write of a Function got no answer.
	inDoubt bool
	// written is the Function that the work has written, if it has.
	written *Change
	// unadjusted is the leader's failure, which is retried like one of tidying.
	unadjusted error
}

func lockName(namespace string) string {
	return "fission-console-tenant-" + strings.TrimPrefix(namespace, "fission-")
}

// change runs work under the tenant's lock, and then tells all replicas of the Function that it wrote.
func (s *Store) change(ctx context.Context, t *tenants.Tenant, work func(context.Context, *change) error) error {
	// An account of its own, so that the tenant's reads cannot starve a change that holds its lock.
	ctx = apiclient.Charge(ctx, t.Name+"/changes")
	c := &change{Store: s, tenant: t}
	err := c.run(ctx, work)
	if err == nil && c.written != nil {
		s.settings.Announce(ctx, *c.written)
	}
	return err
}

// run does the work between two rounds of tidying. Once it has the lock it goes on, even if the caller leaves.
func (c *change) run(ctx context.Context, work func(context.Context, *change) error) error {
	s, t := c.Store, c.tenant
	held, err := s.lock(ctx, t)
	if err != nil {
		return err
	}
	defer func() { <-t.Turn }()
	whole, cancel := context.WithDeadline(context.WithoutCancel(ctx), held.Until)
	defer cancel()
	working, cancel := context.WithDeadline(whole, held.Until.Add(-tidyTime))
	defer cancel()

	c.held, c.note = held, readNote(held.Note)
	if c.note.Settings != s.digest {
		// During an upgrade, what this replica makes may be out of date for the leader.
		c.note.Settings = ""
	}
	if err = c.load(working); err == nil {
		// A leftover that cannot be deleted need not stop the change. The second round reports it.
		_ = c.tidy(working)
		err = work(working, c)
	}
	tidied := time.Now()
	untidy := errors.Join(c.unadjusted, c.finish(whole, err))
	if untidy != nil {
		s.process.Log.Error(untidy, "cannot tidy the tenant; will try again", "namespace", t.Name)
	}
	c.note.plan(c.nextExpiry(tidied), untidy != nil, held.Note == "")
	if err := held.Release(ctx, c.note.String()); err != nil && !apierrors.IsNotFound(err) {
		s.process.Log.Error(err, "cannot release the tenant's lock; it will run out", "namespace", t.Name)
	}
	return err
}

func (c *change) finish(ctx context.Context, failure error) error {
	if c.inventory == nil {
		return failure
	}
	if failure == nil || !c.wrote {
		return c.tidy(ctx)
	}
	// Once more later, since a write that timed out may yet arrive.
	defer c.note.addLeftovers(slices.Clone(c.note.Leftovers)...)
	err := c.load(ctx)
	fn := c.functions[c.unfinished]
	if c.inDoubt && fn == nil {
		c.note.SpareUntil = time.Now().Add(lateWrite)
	}
	if err != nil {
		return err
	}
	// Someone with kubectl, who takes no lock, may have been quicker with that name.
	if fn != nil && wellknown.MadeByConsole(fn) {
		if err := c.remove(ctx, fn); err != nil {
			return err
		}
	}
	return c.tidy(ctx)
}

// intend notes on the lock what the change is about to touch, so that tidying knows it whatever becomes of this replica.
func (c *change) intend(ctx context.Context, touched ...parts) error {
	c.note.addLeftovers(touched...)
	return c.held.WriteNote(ctx, c.note.String())
}

// committed takes the outcome of a Function's write. One without an answer may yet arrive, and need its Package.
func (c *change) committed(err error) error {
	c.inDoubt = kubeerr.IsTransient(err) || errors.Is(err, io.EOF)
	return err
}

// lock takes the tenant's turn on this replica, and then its lock.
func (s *Store) lock(ctx context.Context, t *tenants.Tenant) (*lock.Held, error) {
	busy := problem.New(http.StatusTooManyRequests, "your other changes have kept this one waiting for %s; try again", lockPatience)
	ctx, cancel := context.WithTimeoutCause(ctx, lockPatience, busy)
	defer cancel()
	select {
	case t.Turn <- struct{}{}:
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	held, err := s.locker.Acquire(ctx, metav1.ObjectMeta{
		Name: lockName(t.Name), Labels: map[string]string{lockLabel: t.Name}, OwnerReferences: t.AsOwner(),
	})
	if err != nil {
		<-t.Turn
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	return held, nil
}

// orMissing names what the caller asked for in place of the API server's 404.
func orMissing(err error, kind, name string) error {
	if status, ok := errors.AsType[*apierrors.StatusError](err); ok && apierrors.IsNotFound(status) {
		return problem.Missing(kind, name)
	}
	return err
}
