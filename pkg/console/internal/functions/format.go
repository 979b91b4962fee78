package functions

import (
	"context"
	"encoding/json"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-mt/fission-mt/pkg/internal/wellknown"
)

const (
	// formatAnnotation on a Function says how the console wrote it.
	formatAnnotation = "fission-console/format"
	currentFormat    = "2"
	// firstFormatConcurrency is in every Function that the console stored without that annotation.
	firstFormatConcurrency = 10
)

// upgrade takes the console's own bound on pods out of a Function of the first format, where it would outrank a higher
// functionPods of the profile. A bound that an operator sets afterwards stays, since the Function is then marked.
func (c *change) upgrade(ctx context.Context, fn *fv1.Function) error {
	if !wellknown.MadeByConsole(fn) || fn.Annotations[formatAnnotation] != "" {
		return nil
	}
	changes := fields{"metadata": fields{"annotations": fields{formatAnnotation: currentFormat}}}
	if fn.Spec.Concurrency == firstFormatConcurrency {
		changes["spec"] = fields{"concurrency": nil}
	}
	patch, err := json.Marshal(changes)
	if err != nil {
		return err
	}
	updated, err := c.fission.Functions(fn.Namespace).Patch(ctx, fn.Name, types.MergePatchType, patch, metav1.PatchOptions{})
	if err == nil {
		c.functions[fn.Name] = updated
	}
	return err
}
