package functions

import (
	"context"
	"encoding/json"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/rand"

	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
	"github.com/fission-mt/fission-mt/pkg/console/internal/tenants"
	"github.com/fission-mt/fission-mt/pkg/internal/naming"
	"github.com/fission-mt/fission-mt/pkg/internal/wellknown"
)

// Edit is a change of a function. What it leaves empty stays.
type Edit struct {
	Source     *Source
	Timeout    int
	Entrypoint string
}

type fields = map[string]any

// Update applies all of the edit, or nothing, and returns the name of the function's package.
func (s *Store) Update(ctx context.Context, t *tenants.Tenant, name string, edit Edit) (pkg string, err error) {
	err = s.change(ctx, t, func(ctx context.Context, c *change) error {
		fn := c.functions[name]
		if fn == nil {
			return problem.Missing("function", name)
		}
		annotations := fields{updatedAnnotation: time.Now().UTC().Format(time.RFC3339), wellknown.NewestOnlyAnnotation: "true"}
		reference := fields{}
		spec := fields{"package": reference}
		if edit.Timeout > 0 {
			spec["functionTimeout"] = edit.Timeout
		}
		if edit.Entrypoint != "" {
			reference["functionName"] = edit.Entrypoint
		}
		if pkg = packageOf(fn); edit.Source != nil {
			// A new Package, so that the Function changes its code and its generation in one write.
			pkg = naming.DNSLabel(name, "pkg-"+rand.String(6))
			if err := c.replacePackage(ctx, fn, pkg, *edit.Source); err != nil {
				return err
			}
			reference["packageref"] = fields{"name": pkg, "resourceversion": nil}
			if annotations[archiveAnnotation] = nil; edit.Source.ArchiveName != "" {
				annotations[archiveAnnotation] = edit.Source.ArchiveName
			}
		}

		// A patch, since the executor may write the status meanwhile.
		patch, err := json.Marshal(fields{"metadata": fields{"annotations": annotations}, "spec": spec})
		if err != nil {
			return err
		}
		c.wrote = true
		updated, err := c.fission.Functions(t.Name).Patch(ctx, name, types.MergePatchType, patch, metav1.PatchOptions{})
		if err != nil {
			return orMissing(c.committed(err), "function", name)
		}
		c.functions[name] = updated
		c.written = new(changeOf(t, updated))
		// The update holds even if the old Package cannot be deleted. Tidying then tries again.
		_ = c.discardPackages(ctx, called(packageOf(fn)))
		return nil
	})
	return pkg, err
}

func (c *change) replacePackage(ctx context.Context, fn *fv1.Function, name string, source Source) error {
	env, err := c.chooseEnvironment(Draft{Environment: fn.Spec.Environment.Name})
	if err != nil {
		return err
	}
	if err := c.checkRoom(ctx, packageCount); err != nil {
		return err
	}
	// One of the two Packages will be left over, whether the change succeeds or not.
	if err := c.intend(ctx, newParts(fn.Name, name, env), parts{Function: fn.Name, Package: packageOf(fn)}); err != nil {
		return err
	}
	return c.createPackage(ctx, name, env, source)
}
