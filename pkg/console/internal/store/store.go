// Package store is the console's access to a tenant's objects in the API server. It reads what a plan needs, and
// carries out one action at a time.
package store

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"

	"github.com/fission-mt/fission-mt/pkg/console/internal/apiclient"
	"github.com/fission-mt/fission-mt/pkg/console/internal/objects"
	"github.com/fission-mt/fission-mt/pkg/console/internal/plan"
	"github.com/fission-mt/fission-mt/pkg/console/internal/tenants"
	"github.com/fission-mt/fission-mt/pkg/internal/profile"
	"github.com/fission-mt/fission-mt/pkg/internal/reconcile"
)

const (
	// quotaTimeout is how long the quota controller gets to notice a deletion.
	quotaTimeout      = 8 * time.Second
	quotaPollInterval = 100 * time.Millisecond

	metadataOnly = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"
)

// Store caches nothing: each method asks the API server.
type Store struct {
	Clients          apiclient.Clients
	InstallNamespace string
	Languages        objects.Languages
	// ProfileLimits returns those of a namespace's profile.
	ProfileLimits func(namespace string) profile.Limits
}

func (s *Store) request(method, namespace string, resource plan.Resource) *rest.Request {
	if resource == plan.RouteLocks {
		return s.Clients.Leases.RESTClient().Verb(method).Namespace(s.InstallNamespace).Resource(string(resource))
	}
	return s.Clients.Fission.CoreV1().RESTClient().Verb(method).Namespace(namespace).Resource(string(resource))
}

// List returns the tenant's objects of a resource, each with its own Go type.
func (s *Store) List(ctx context.Context, namespace string, resource plan.Resource) ([]metav1.Object, error) {
	request := s.request(http.MethodGet, namespace, resource)
	if resource == plan.RouteLocks {
		request.Param("labelSelector", objects.RouteLockLabel+"="+namespace)
	}
	list, err := request.Do(ctx).Get()
	if err != nil {
		return nil, err
	}
	return items(list)
}

// ListMetadata leaves out the specs, which for Packages hold the code.
func (s *Store) ListMetadata(ctx context.Context, namespace string, resource plan.Resource) ([]metav1.Object, error) {
	content, err := s.request(http.MethodGet, namespace, resource).SetHeader("Accept", metadataOnly).DoRaw(ctx)
	if err != nil {
		return nil, err
	}
	var list metav1.PartialObjectMetadataList
	if err := json.Unmarshal(content, &list); err != nil {
		return nil, err
	}
	return items(&list)
}

func items(list runtime.Object) (found []metav1.Object, err error) {
	err = meta.EachListItem(list, func(item runtime.Object) error {
		object, err := meta.Accessor(item)
		found = append(found, object)
		return err
	})
	return found, err
}

// Quota returns the tenant's ResourceQuota, which is empty if it has none.
func (s *Store) Quota(ctx context.Context, namespace string) (*corev1.ResourceQuota, error) {
	quota, err := s.Clients.Kube.CoreV1().ResourceQuotas(namespace).Get(ctx, profile.QuotaName, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return &corev1.ResourceQuota{}, nil
	}
	return quota, err
}

// Snapshot reads all that a plan needs. It reads no cache, since a quota is exact only if the count is current.
func (s *Store) Snapshot(ctx context.Context, t tenants.Tenant) (*plan.Snapshot, error) {
	snapshot := &plan.Snapshot{Tenant: t, Languages: s.Languages, Limits: plan.Limits{Profile: s.ProfileLimits(t.Name)}}
	var mu sync.Mutex
	load := func(resource plan.Resource, list func(context.Context, string, plan.Resource) ([]metav1.Object, error)) func() error {
		return func() error {
			found, err := list(ctx, t.Name, resource)
			mu.Lock()
			defer mu.Unlock()
			for _, object := range found {
				snapshot.Put(resource, object)
			}
			return err
		}
	}
	err := reconcile.Parallel(
		load(plan.Functions, s.List),
		load(plan.Environments, s.List),
		load(plan.Packages, s.ListMetadata),
		load(plan.HTTPTriggers, s.List),
		load(plan.TimeTriggers, s.List),
		load(plan.RouteLocks, s.List),
		func() error {
			quota, err := s.Quota(ctx, t.Name)
			if err == nil {
				snapshot.Limits.Quota = quota.Spec.Hard
			}
			return err
		},
	)
	if err != nil {
		return nil, err
	}
	return snapshot, nil
}

// Apply makes one write, and returns the object as it is stored then. After a Delete that is nil.
func (s *Store) Apply(ctx context.Context, action plan.Action) (metav1.Object, error) {
	namespace, name := action.Object.GetNamespace(), action.Object.GetName()
	switch action.Verb {
	case plan.Create:
		return s.create(ctx, action)
	case plan.Update:
		return send(ctx, s.request(http.MethodPut, namespace, action.Resource).Name(name).Body(action.Object))
	case plan.Patch:
		patch, err := json.Marshal(action.Patch)
		if err != nil {
			return nil, err
		}
		request := s.request(http.MethodPatch, namespace, action.Resource).SetHeader("Content-Type", string(types.MergePatchType))
		return send(ctx, request.Name(name).Body(patch))
	case plan.Delete:
		options := metav1.NewPreconditionDeleteOptions(string(action.Object.GetUID()))
		options.PropagationPolicy = new(metav1.DeletePropagationBackground)
		err := s.request(http.MethodDelete, namespace, action.Resource).Name(name).Body(options).Do(ctx).Error()
		if apierrors.IsNotFound(err) || apierrors.IsConflict(err) {
			// It is gone already, and a later object may have its name.
			return nil, nil
		}
		return nil, err
	default:
		return nil, fmt.Errorf("there is no verb %q", action.Verb)
	}
}

// create retries while Kubernetes' own count for the quota disagrees with the plan, which has found room. A tenant at
// its limit may delete a function and create another at once, before the quota controller has noticed the deletion.
func (s *Store) create(ctx context.Context, action plan.Action) (created metav1.Object, err error) {
	// The poll's own error says only that time ran out. The API server's last answer says why.
	_ = wait.PollUntilContextTimeout(ctx, quotaPollInterval, quotaTimeout, true, func(context.Context) (bool, error) {
		created, err = send(ctx, s.request(http.MethodPost, action.Object.GetNamespace(), action.Resource).Body(action.Object))
		overQuota := apierrors.IsForbidden(err) && strings.Contains(err.Error(), "quota: "+profile.QuotaName+",")
		return !overQuota && !apierrors.IsConflict(err), nil
	})
	return created, err
}

func send(ctx context.Context, request *rest.Request) (metav1.Object, error) {
	stored, err := request.Do(ctx).Get()
	if err != nil {
		return nil, err
	}
	return meta.Accessor(stored)
}
