package builders

import (
	"context"
	"errors"

	"github.com/fission-mt/fission-mt/pkg/internal/managed"
	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

// deleteOrphans removes the builders of Environments that are gone or want none, and those of stock Fission.
func (f *Fleet) deleteOrphans(ctx context.Context) error {
	if err := f.watchObjectsIfAnyExist(ctx); err != nil {
		return err
	}
	wanted := map[string]bool{}
	for _, env := range f.environments.List() {
		wanted[objectName(env)] = whyNoBuilder(env) == nil
	}
	kube, namespace := f.factory.proc.Kube, f.tenant.Name()
	return errors.Join(
		deleteOthers(ctx, kube.AppsV1().Deployments(namespace), f.deployments, wanted),
		deleteOthers(ctx, kube.CoreV1().Services(namespace), f.services, wanted),
	)
}

func deleteOthers[T tenancy.Object](ctx context.Context, client managed.Deleter, cache *tenancy.Cache[T], wanted map[string]bool) (err error) {
	for _, object := range cache.List() {
		if !wanted[object.GetName()] && object.GetDeletionTimestamp() == nil {
			err = errors.Join(err, managed.Delete(ctx, client, object))
		}
	}
	return err
}
