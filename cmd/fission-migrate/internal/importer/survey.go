package importer

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/cmd/fission-migrate/internal/exportfile"
	"github.com/fission-mt/fission-mt/cmd/fission-migrate/internal/remote"
	"github.com/fission-mt/fission-mt/cmd/fission-migrate/internal/tenant"
)

const routeLockLabel = "fission-console/route-of"

// target is the install as it was when the import began.
type target struct {
	remote.Settings
	// namespace is the tenant's, or nil, and content is what it holds of the kinds that move.
	namespace *corev1.Namespace
	content   []tenant.Object
	others    []corev1.Namespace
	// routeLocks has the console tenant that holds a chosen route, by the route's shape.
	routeLocks map[string]string
}

func (t target) annotation(key string) string {
	if t.namespace == nil {
		return ""
	}
	return t.namespace.Annotations[key]
}

// Prepare plans the import of the file, and changes nothing.
func Prepare(ctx context.Context, c *remote.Cluster, file *exportfile.File, options Options) (*Plan, error) {
	t, err := tenantOf(file, options)
	if err != nil {
		return nil, err
	}
	found, err := survey(ctx, c, t.Name)
	if err != nil {
		return nil, err
	}
	return newPlan(file, t, found, options, time.Now()), nil
}

func survey(ctx context.Context, c *remote.Cluster, name string) (target, error) {
	t := target{Settings: c.Settings, routeLocks: map[string]string{}}
	namespaces, err := c.Kube.CoreV1().Namespaces().List(ctx, metav1.ListOptions{})
	if err != nil {
		return t, fmt.Errorf("listing the namespaces: %w", err)
	}
	for _, namespace := range namespaces.Items {
		if namespace.Name == name {
			t.namespace = &namespace
		} else if namespace.DeletionTimestamp == nil {
			t.others = append(t.others, namespace)
		}
	}
	locks, err := c.Kube.CoordinationV1().Leases(c.Tenancy.InstallNamespace).List(ctx, metav1.ListOptions{LabelSelector: routeLockLabel})
	if err != nil {
		return t, fmt.Errorf("listing the console's route locks: %w", err)
	}
	for _, lock := range locks.Items {
		t.routeLocks[shape(lock.Annotations["fission-console/route"])] = lock.Labels[routeLockLabel]
	}
	t.content, err = c.List(ctx, name, tenant.Kinds...)
	return t, err
}
