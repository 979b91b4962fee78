package functions

import (
	"context"
	"encoding/json"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/pkg/internal/reconcile"
)

// inventory is what a tenant has, by name. A change keeps it in step with its own writes.
type inventory struct {
	functions    map[string]*fv1.Function
	environments map[string]*fv1.Environment
	routes       map[string]*fv1.HTTPTrigger
	schedules    map[string]*fv1.TimeTrigger
	// packages come without their code.
	packages map[string]*metav1.PartialObjectMetadata
	claims   map[string]*coordinationv1.Lease
}

func (c *change) load(ctx context.Context) error {
	var found inventory
	namespace, all := c.tenant.Name, metav1.ListOptions{}
	err := reconcile.Parallel(
		func() error {
			list, err := c.fission.Functions(namespace).List(ctx, all)
			found.functions = byName(list.Items)
			return err
		},
		func() error {
			list, err := c.fission.Environments(namespace).List(ctx, all)
			found.environments = byName(list.Items)
			return err
		},
		func() error {
			list, err := c.fission.HTTPTriggers(namespace).List(ctx, all)
			found.routes = byName(list.Items)
			return err
		},
		func() error {
			list, err := c.fission.TimeTriggers(namespace).List(ctx, all)
			found.schedules = byName(list.Items)
			return err
		},
		func() error {
			list, err := c.locker.Leases.List(ctx, metav1.ListOptions{LabelSelector: claimLabel + "=" + namespace})
			found.claims = byName(list.Items)
			return err
		},
		func() error {
			packages, err := c.listMetadata(ctx, namespace, "packages")
			found.packages = byName(packages)
			return err
		},
	)
	if err == nil {
		c.inventory = &found
	}
	return err
}

// listMetadata lists the objects of one of Fission's resources without their specs.
func (s *Store) listMetadata(ctx context.Context, namespace, resource string) ([]metav1.PartialObjectMetadata, error) {
	content, err := s.fission.RESTClient().Get().Namespace(namespace).Resource(resource).
		SetHeader("Accept", "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1").DoRaw(ctx)
	if err != nil {
		return nil, err
	}
	var list metav1.PartialObjectMetadataList
	err = json.Unmarshal(content, &list)
	return list.Items, err
}

func byName[T any, P interface {
	*T
	metav1.Object
}](items []T) map[string]P {
	named := make(map[string]P, len(items))
	for i := range items {
		named[P(&items[i]).GetName()] = &items[i]
	}
	return named
}

// some reports whether any of the objects passes the test.
func some[T any](objects map[string]T, test func(T) bool) bool {
	for _, object := range objects {
		if test(object) {
			return true
		}
	}
	return false
}
