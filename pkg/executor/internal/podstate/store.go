package podstate

import (
	"sync"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fission-mt/fission-mt/internal/annotation"
	"github.com/fission-mt/fission-mt/pkg/executor/internal/objects"
	"github.com/fission-mt/fission-mt/pkg/executor/internal/revision"
	"github.com/fission-mt/fission-mt/pkg/executor/internal/timing"
	"github.com/fission-mt/fission-mt/pkg/internal/podpolicy"
	"github.com/fission-mt/fission-mt/pkg/internal/podstatus"
	"github.com/fission-mt/fission-mt/pkg/internal/reason"
	"github.com/fission-mt/fission-mt/pkg/internal/sleep"
	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

// Listener hears what a change means for the rest of the executor. It is called with the store's lock held, so it must
// neither wait nor call the store.
type Listener interface {
	// QueueFunction and QueueEnvironment ask for a new plan for the owner, which may be gone.
	QueueFunction(types.UID)
	QueueEnvironment(types.UID)
	// Wake tells those who wait for the function's pods to look again.
	Wake(function types.UID)
	// NeedKeys says whether the tenant has pods, or is about to.
	NeedKeys(needed bool)
}

// Config is what a [Store] is made with.
type Config struct {
	Objects    *objects.Builder
	Timings    timing.Timings
	References revision.References
	// Credentials returns the fingerprint of the pods' account and keys. It is empty while the tenant may have no pod.
	Credentials func() string
	Routers     *RouterReports
	Listener    Listener
}

// Profile is the part of a tenant's profile that the planners follow.
type Profile struct {
	Policy   podpolicy.Policy
	PodLimit objects.PodLimit
	IdleTime time.Duration
}

// Store is the state of one tenant.
type Store struct {
	Pods         Pods
	Functions    Functions
	Environments Environments

	cfg   Config
	added time.Time

	// mu guards the fields below and the three parts above. It is never held across a request.
	mu          sync.Mutex
	deployments byOwner[*appsv1.Deployment]
	services    byOwner[*corev1.Service]
	autoscalers byOwner[*autoscalingv2.HorizontalPodAutoscaler]
	profile     Profile
	sleep       sleep.Timer
	// listed is set once the Functions and Environments that were there before this term have been seen.
	listed bool
}

// NewStore returns the state of a tenant that is added now.
func NewStore(cfg Config, now time.Time) *Store {
	s := &Store{
		cfg:         cfg,
		added:       now,
		deployments: byOwner[*appsv1.Deployment]{},
		services:    byOwner[*corev1.Service]{},
		autoscalers: byOwner[*autoscalingv2.HorizontalPodAutoscaler]{},
		sleep:       sleep.NewTimer(now),
	}
	s.Pods = Pods{store: s, byUID: map[types.UID]*Pod{}, owners: byOwner[*corev1.Pod]{}, creating: map[string]types.UID{}}
	s.Functions = Functions{store: s, byUID: map[types.UID]*Function{}, awaited: map[types.UID]*Function{}}
	s.Environments = Environments{store: s, byUID: map[types.UID]*Environment{}, byName: map[string]*Environment{}}
	return s
}

// MarkListed says that every Function and Environment from now on is a new one, which counts as use of the tenant.
func (s *Store) MarkListed() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.listed = true
}

// SetProfile puts the profile into effect. One that stands in for an unknown profile leaves the last PodLimit in place.
func (s *Store) SetProfile(profile Profile, standIn bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if standIn && s.profile.PodLimit != 0 {
		profile.PodLimit = s.profile.PodLimit
	}
	if profile == s.profile {
		return
	}
	if profile.Policy != s.profile.Policy {
		for _, env := range s.Environments.byUID {
			env.revalidate()
		}
		for _, f := range s.Functions.byUID {
			f.revalidate()
			if f.Failure != nil && f.Failure.Problem.Is(reason.NetworkNotIsolated) {
				f.Failure = nil
			}
		}
	}
	s.profile = profile
	s.sleep.IdleTime = profile.IdleTime
	s.queueAllLocked()
}

// Refresh has everything planned again, after a change of something that the store does not hold, such as the credentials.
func (s *Store) Refresh() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.noteKeyUseLocked()
	s.queueAllLocked()
}

// DeploymentChanged takes an event of the watch.
func (s *Store) DeploymentChanged(before, after *appsv1.Deployment) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.deployments.replace(before, after)
	s.noteKeyUseLocked()
	wakeOwnersLocked(s, before, after)
	queueOwnersLocked(s, before, after)
}

// ServiceChanged takes an event of the watch.
func (s *Store) ServiceChanged(before, after *corev1.Service) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.services.replace(before, after)
	queueOwnersLocked(s, before, after)
}

// AutoscalerChanged takes an event of the watch.
func (s *Store) AutoscalerChanged(before, after *autoscalingv2.HorizontalPodAutoscaler) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.autoscalers.replace(before, after)
	queueOwnersLocked(s, before, after)
}

// ConfirmAsleep repeats [Tenant.Asleep] for a plan that is about to take pods away. If it holds, the tenant's next use
// has everything planned again.
func (s *Store) ConfirmAsleep(current *appsv1.Deployment, now time.Time) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.Functions.awaited) > 0 {
		return false
	}
	due, _ := s.sleep.Due(current, now)
	return due
}

// Counts is how much a tenant has.
type Counts struct {
	Functions, Environments int
	// StandIns is how many of the Functions are such, and Packages how many the others refer to.
	StandIns, Packages int
	// Pods includes those of pools, and leaves out those that have ended.
	Pods int
}

// Counts counts the tenant's objects.
func (s *Store) Counts() Counts {
	s.mu.Lock()
	defer s.mu.Unlock()
	counts := Counts{Functions: len(s.Functions.byUID), Environments: len(s.Environments.byUID)}
	for _, p := range s.Pods.byUID {
		if !podstatus.Ended(p.Pod) {
			counts.Pods++
		}
	}
	packages := sets.New[string]()
	for _, f := range s.Functions.byUID {
		if f.Labels[annotation.StandInLabel] != "" {
			counts.StandIns++
		} else if name := f.Spec.Package.PackageRef.Name; name != "" {
			packages.Insert(name)
		}
	}
	counts.Packages = packages.Len()
	return counts
}

// HasOwner reports whether a Function or an Environment has that UID.
func (s *Store) HasOwner(uid types.UID) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.Functions.byUID[uid] != nil || s.Environments.byUID[uid] != nil
}

// HasDeployment reports whether a Deployment belongs to the owner with that UID, which may be gone.
func (s *Store) HasDeployment(owner types.UID) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.deployments[owner]) > 0
}

// useLocked wakes the whole tenant, since one call is seldom the last.
func (s *Store) useLocked(now time.Time) {
	if s.sleep.Use(now) {
		s.queueAllLocked()
	}
}

// noteDeployLocked takes a new object or spec for use, so that its first call finds a pod.
func (s *Store) noteDeployLocked(now time.Time) {
	if s.listed {
		s.useLocked(now)
	}
}

func (s *Store) queueAllLocked() {
	for uid := range s.Environments.byUID {
		s.cfg.Listener.QueueEnvironment(uid)
	}
	s.Functions.queueLocked(func(*fv1.Function) bool { return true })
}

func (s *Store) noteKeyUseLocked() { s.cfg.Listener.NeedKeys(s.needsKeysLocked()) }

func (s *Store) needsKeysLocked() bool {
	if len(s.Pods.byUID) > 0 {
		return true
	}
	for _, owned := range s.deployments {
		for _, deployment := range owned {
			if *deployment.Spec.Replicas > 0 {
				return true
			}
		}
	}
	for _, env := range s.Environments.byUID {
		// Its builder's pods are not the executor's to see.
		if env.Spec.Builder.Image != "" {
			return true
		}
	}
	return false
}

// queueOwnersLocked asks for a new plan for the owner of each version of an object. A version may be nil.
func queueOwnersLocked[T tenancy.Object](s *Store, versions ...T) {
	var none T
	for _, object := range versions {
		switch {
		case object == none, OwnerOf(object) == "":
		case object.GetLabels()[fv1.FUNCTION_UID] != "":
			s.cfg.Listener.QueueFunction(OwnerOf(object))
		default:
			s.cfg.Listener.QueueEnvironment(OwnerOf(object))
		}
	}
}

// wakeOwnersLocked wakes those who may be waiting for the object: its function's requests, or all that draw on its pool.
func wakeOwnersLocked[T tenancy.Object](s *Store, versions ...T) {
	var none T
	for _, object := range versions {
		if object == none {
			continue
		}
		if object.GetLabels()[fv1.FUNCTION_UID] != "" {
			s.cfg.Listener.Wake(OwnerOf(object))
		} else if env := s.Environments.byUID[OwnerOf(object)]; env != nil {
			s.Environments.wakeLocked(env)
		}
	}
}
