package directory

import (
	"fmt"
	"math"
	"testing"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/internal/annotation"
	"github.com/fission-mt/fission-mt/pkg/internal/objectlimit"
)

func TestOnlyALabelledTenantsTriggersAreLimited(t *testing.T) {
	for static, beyond := range map[bool]map[string]string{false: {"t1000": "LimitExceeded"}, true: {}} {
		d := New(Options{})
		n := &tenant{
			Directory: d, owner: d.ledger.Join("a", "a", static), inForce: objectlimit.New(0, 0),
			functions: map[string]*function{"f": {}}, triggers: map[string]*trigger{},
		}
		n.setLimitLocked(limitFor(1000, static))
		refused := func() map[string]string {
			reasons := map[string]string{}
			for name, tr := range n.triggers {
				if tr.refusal != nil {
					reasons[name] = tr.refusal.reason
				}
			}
			return reasons
		}
		// The youngest arrives first. Private triggers count too, and need no running tenant.
		for i := int64(1000); i >= 0; i-- {
			object := &fv1.HTTPTrigger{ObjectMeta: metav1.ObjectMeta{
				Name: fmt.Sprint("t", i), CreationTimestamp: metav1.Unix(i, 0), Annotations: map[string]string{annotation.Visibility: "private"},
			}}
			object.Spec.FunctionReference.Name = "f"
			n.triggerChanged(nil, object)
		}
		assert.Equal(t, beyond, refused())
		n.triggerChanged(n.triggers["t0"].object, nil)
		assert.Empty(t, refused())
	}
}

func TestTheBudgetForTemplatesGrowsWithTheRoutes(t *testing.T) {
	for routes, instructions := range map[int]int{5: 20_000, 1000: 20_000, 5000: 100_000, math.MaxInt: math.MaxInt} {
		assert.Equal(t, routeLimit{routes: routes, instructions: instructions}, limitFor(routes, false))
	}
}
