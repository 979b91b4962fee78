// Package action is the language between the planners and package apply. A planner returns actions, which are plain
// values that a test can compare, and apply carries them out.
package action

import (
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-mt/fission-mt/pkg/executor/internal/podstate"
	"github.com/fission-mt/fission-mt/pkg/executor/internal/problem"
)

// Action is one of the types in this file.
type Action interface{ isAction() }

// Requeue asks for another plan after the delay at the latest.
type Requeue struct{ After time.Duration }

// These actions change only the store. Those that name what the planner saw can be refused, which voids the rest of the plan.
type (
	// DrainPod stops handing the pod out. From and UnusedSince are as in [podstate.Transition].
	DrainPod struct {
		Pod         podstate.Ref
		From        podstate.Phase
		UnusedSince time.Time
	}
	// Sleep says that the plan takes pods away because the tenant is idle. It is refused if the tenant no longer is.
	Sleep struct{ Deployment *appsv1.Deployment }
	// MarkRested notes that the function's idle Deployment is at its minimum. It is refused if the function has been used.
	MarkRested struct {
		Function   types.UID
		LastActive time.Time
	}
	// ResetIdleTime counts the function's idle time from now.
	ResetIdleTime struct{ Function types.UID }
	// SetTemplate notes which revision annotation the pods of the function's Deployment should have.
	SetTemplate struct {
		Function types.UID
		Template string
	}
	// RecordFailure notes that a pod of the function's Deployment did not start.
	RecordFailure struct {
		Function types.UID
		Revision string
		Problem  *problem.Problem
	}
	// ClearFailure notes that one did.
	ClearFailure struct{ Function types.UID }
	// ObserveRunTime adds a pod's time of service to the function's metrics.
	ObserveRunTime struct {
		Function types.UID
		Duration time.Duration
	}
	// SetFunctionValidation records whether the function's Deployment can be written.
	SetFunctionValidation struct {
		Function types.UID
		Result   podstate.Validation
	}
	// SetPoolValidation records whether the environment's pool can be written.
	SetPoolValidation struct {
		Environment types.UID
		Result      podstate.Validation
	}
	// SetPoolHealth has the environment's functions planned again.
	SetPoolHealth struct {
		Environment types.UID
		Health      podstate.PoolHealth
	}
)

// These actions write pods.
type (
	// DeletePod first moves the pod to [podstate.Deleting], which can be refused as for [DrainPod].
	DeletePod struct {
		Pod         podstate.Ref
		From        podstate.Phase
		UnusedSince time.Time
	}
	// PublishPod adds the label that routers look for, and tells them the port unless that is zero.
	PublishPod struct {
		Pod  podstate.Ref
		Port int32
	}
	// UnpublishPod removes that label.
	UnpublishPod struct{ Pod podstate.Ref }
	// AnnotatePod gives a pod of stock Fission's the annotations that say what it is taken to run.
	AnnotatePod struct {
		Pod                                    podstate.Ref
		Revision, EnvironmentHash, Credentials string
	}
	// UnloadFunction stops routers from sending the function's requests to a shared pod. Runtimes cannot forget its code.
	UnloadFunction struct {
		Pod      podstate.Ref
		Function types.UID
	}
	// HandOverPod takes a claimed pod out of its pool, by giving it the labels of its claim.
	HandOverPod struct {
		Pod    podstate.Ref
		Labels map[string]string
		Owners []metav1.OwnerReference
	}
	// DetachPod hides a pod and takes it from its ReplicaSet, which makes another at once.
	DetachPod struct {
		Pod    podstate.Ref
		Owners []metav1.OwnerReference
	}
	// RescuePod takes a pod out of a rollout, and lets it serve on. The ReplicaSet with these labels is deleted first,
	// but not its pods: it would otherwise make another pod with the same short grace period.
	RescuePod struct {
		Pod        podstate.Ref
		ReplicaSet map[string]string
		Owners     []metav1.OwnerReference
	}
)

// Change is an object as the cache has it, which is nil if it does not exist, and as it should be.
type Change[T any] struct{ Current, Wanted T }

// These actions write other objects. Those with an Epoch record the API server's answer as a [podstate.Validation].
type (
	// EnsurePool creates or updates the Deployment of an environment's pool.
	EnsurePool struct {
		Environment types.UID
		Epoch       int
		Deployment  Change[*appsv1.Deployment]
	}
	// DryRunPool has the API server check a pool of no pods without storing it.
	DryRunPool struct {
		Environment types.UID
		Epoch       int
		Generation  int64
		Deployment  *appsv1.Deployment
	}
	// EnsureDeployment creates or updates a function's Deployment, and then its Service and autoscaler. A wanted
	// Deployment without a replica count leaves that to the autoscaler.
	EnsureDeployment struct {
		Function   types.UID
		Epoch      int
		Deployment Change[*appsv1.Deployment]
		Service    Change[*corev1.Service]
		Autoscaler Change[*autoscalingv2.HorizontalPodAutoscaler]
		// ColdStart is set if this scales the Deployment up from zero for a request.
		ColdStart bool
	}
	// DeleteObject deletes a Deployment, a Service or an autoscaler.
	DeleteObject struct{ Object metav1.Object }
	// SetFinalizers replaces the finalizers of that version of the Function.
	SetFinalizers struct {
		Function   *fv1.Function
		Finalizers []string
	}
)

func (Requeue) isAction()               {}
func (DrainPod) isAction()              {}
func (Sleep) isAction()                 {}
func (MarkRested) isAction()            {}
func (ResetIdleTime) isAction()         {}
func (SetTemplate) isAction()           {}
func (RecordFailure) isAction()         {}
func (ClearFailure) isAction()          {}
func (ObserveRunTime) isAction()        {}
func (SetFunctionValidation) isAction() {}
func (SetPoolValidation) isAction()     {}
func (SetPoolHealth) isAction()         {}
func (DeletePod) isAction()             {}
func (PublishPod) isAction()            {}
func (UnpublishPod) isAction()          {}
func (AnnotatePod) isAction()           {}
func (UnloadFunction) isAction()        {}
func (HandOverPod) isAction()           {}
func (DetachPod) isAction()             {}
func (RescuePod) isAction()             {}
func (EnsurePool) isAction()            {}
func (DryRunPool) isAction()            {}
func (EnsureDeployment) isAction()      {}
func (DeleteObject) isAction()          {}
func (SetFinalizers) isAction()         {}
