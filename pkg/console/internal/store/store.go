// Package store is the console's access to a tenant's objects in the API server. It reads what a plan needs, and
// carries out one action at a time.
package store

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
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
	"github.com/fission-mt/fission-mt/pkg/internal/profile"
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
	// Profile returns a namespace's.
	Profile func(namespace string) *profile.Profile
}

func (s *Store) request(method, namespace string, resource plan.Resource) *rest.Request {
	client := s.Clients.Fission.CoreV1().RESTClient()
	switch resource {
	case plan.RouteLocks:
		client, namespace = s.Clients.Leases.RESTClient(), s.InstallNamespace
	case plan.Secrets:
		client = s.Clients.Kube.CoreV1().RESTClient()
	}
	return client.Verb(method).Namespace(namespace).Resource(string(resource))
}

func (s *Store) listRequest(namespace string, resource plan.Resource, selector string) *rest.Request {
	request := s.request(http.MethodGet, namespace, resource)
	if selector != "" {
		request.Param("labelSelector", selector)
	}
	return request
}

// List returns the tenant's objects of a resource that match the label selector, each with its own Go type.
func (s *Store) List(ctx context.Context, namespace string, resource plan.Resource, selector string) ([]metav1.Object, error) {
	list, err := s.listRequest(namespace, resource, selector).Do(bounded(ctx, namespace, resource)).Get()
	if err != nil {
		return nil, err
	}
	return items(list)
}

// ListMetadata leaves out the specs, which for Packages hold the code, and a Secret's value.
func (s *Store) ListMetadata(ctx context.Context, namespace string, resource plan.Resource, selector string) ([]metav1.Object, error) {
	content, err := s.listRequest(namespace, resource, selector).SetHeader("Accept", metadataOnly).DoRaw(bounded(ctx, namespace, resource))
	if err != nil {
		return nil, err
	}
	var list metav1.PartialObjectMetadataList
	if err := json.Unmarshal(content, &list); err != nil {
		return nil, err
	}
	return items(&list)
}

// Package reads a whole one.
func (s *Store) Package(ctx context.Context, namespace, name string) (*fv1.Package, error) {
	return s.Clients.Fission.CoreV1().Packages(namespace).Get(ctx, name, metav1.GetOptions{})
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

// Apply makes one write, and returns the object as it is stored then. After a Delete that is nil.
func (s *Store) Apply(ctx context.Context, action plan.Action) (metav1.Object, error) {
	namespace, name := action.Object.GetNamespace(), action.Object.GetName()
	switch action.Verb {
	case plan.Create:
		if err := s.copyCode(ctx, action); err != nil {
			return nil, err
		}
		return s.create(ctx, action)
	case plan.Update:
		return send(ctx, s.request(http.MethodPut, namespace, action.Resource).Name(name).Body(action.Object))
	case plan.Patch:
		patch, err := json.Marshal(action.Patch)
		if err != nil {
			return nil, err
		}
		request := s.request(http.MethodPatch, namespace, action.Resource).SetHeader("Content-Type", string(types.MergePatchType))
		if action.DryRun {
			request.Param("dryRun", metav1.DryRunAll)
		}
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

// copyCode gives a new Package the source and the build of another, if the action names one.
func (s *Store) copyCode(ctx context.Context, action plan.Action) error {
	pkg, isPackage := action.Object.(*fv1.Package)
	if !isPackage || action.CodeFrom == "" {
		return nil
	}
	original, err := s.Package(ctx, pkg.Namespace, action.CodeFrom)
	if err == nil {
		pkg.Spec = original.Spec
	}
	return err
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
