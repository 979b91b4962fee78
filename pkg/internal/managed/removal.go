package managed

import (
	"context"
	"errors"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/pkg/internal/wellknown"
)

// removalGraceSeconds replaces the pods' own grace period: a former tenant's pods have no traffic to drain.
const removalGraceSeconds = 2

// Collection is a client for one kind of object in one namespace.
type Collection interface {
	DeleteCollection(context.Context, metav1.DeleteOptions, metav1.ListOptions) error
}

// DeleteAllNow deletes the functions' and the builders' objects of a former tenant, with a grace period of two seconds.
func DeleteAllNow(ctx context.Context, kind Collection) error {
	var errs []error
	for _, selector := range []string{wellknown.FunctionSelector, wellknown.BuilderSelector} {
		options := metav1.DeleteOptions{GracePeriodSeconds: new(int64(removalGraceSeconds))}
		errs = append(errs, kind.DeleteCollection(ctx, options, metav1.ListOptions{LabelSelector: selector}))
	}
	return errors.Join(errs...)
}
