package views

import (
	"context"
	"slices"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/pkg/console/internal/objects"
	"github.com/fission-mt/fission-mt/pkg/console/internal/tenants"
	"github.com/fission-mt/fission-mt/pkg/internal/reason"
)

// Summary is what a list shows of a function.
type Summary struct {
	Name        string     `json:"name"`
	Language    string     `json:"language" doc:"Empty for an environment of the operator's"`
	Environment string     `json:"environment"`
	Route       string     `json:"route"`
	Methods     []string   `json:"methods" nullable:"false"`
	State       string     `json:"state" enum:"ready,building,failed" doc:"Code is loaded by its first call, so a ready function may yet fail to load"`
	ExpiresAt   *time.Time `json:"expires_at" nullable:"true"`
}

// Summaries are in order of name.
func (r *Reader) Summaries(ctx context.Context, t tenants.Tenant) ([]Summary, error) {
	all, err := r.fission.Functions(t.Name).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	triggers, err := r.fission.HTTPTriggers(t.Name).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	summaries := []Summary{}
	for i := range all.Items {
		fn := &all.Items[i]
		pkg := &fv1.Package{}
		// A Package can be large, and says something here only if it is built.
		language := r.store.Languages.Of(fn.Spec.Environment.Name)
		if objects.PackageOf(fn) != "" && (language == "" || r.store.Languages[language].BuilderImage != "") {
			if built, err := r.fission.Packages(t.Name).Get(ctx, objects.PackageOf(fn), metav1.GetOptions{}); err == nil {
				pkg = built
			} else if !apierrors.IsNotFound(err) {
				return nil, err
			}
		}
		summary, _ := r.summarize(fn, pkg, triggers.Items)
		summaries = append(summaries, summary)
	}
	return summaries, nil
}

// summarize also returns the cause, if the function has failed.
func (r *Reader) summarize(fn *fv1.Function, pkg *fv1.Package, triggers []fv1.HTTPTrigger) (summary Summary, cause string) {
	summary = Summary{Name: fn.Name, Environment: fn.Spec.Environment.Name, Language: r.store.Languages.Of(fn.Spec.Environment.Name), Methods: []string{}}
	summary.State, cause = stateOf(fn, pkg)
	if at := objects.Expiry(fn); !at.IsZero() {
		summary.ExpiresAt = &at
	}
	if i := slices.IndexFunc(triggers, func(t fv1.HTTPTrigger) bool { return t.Spec.FunctionReference.Name == fn.Name }); i >= 0 {
		summary.Route = triggers[i].Spec.RelativeURL
		summary.Methods = objects.Methods(&triggers[i])
	}
	return summary, cause
}

func stateOf(fn *fv1.Function, pkg *fv1.Package) (state, cause string) {
	built := pkg.Spec.Source.IsEmpty() || pkg.Status.BuildStatus == fv1.BuildStatusSucceeded || pkg.Status.BuildStatus == fv1.BuildStatusNone
	ready := meta.FindStatusCondition(fn.Status.Conditions, fv1.FunctionConditionReady)
	// A suspended tenant gets no summary, so that reason is one which the executor has yet to take back.
	transient := []reason.Reason{reason.PackagePending, reason.PackageBuilding, reason.Provisioning, reason.Listing, reason.Starting, reason.Suspended}
	switch {
	case pkg.Status.BuildStatus == fv1.BuildStatusFailed:
		return "failed", pkg.Status.BuildLog
	case !built:
		return "building", ""
	case ready != nil && ready.ObservedGeneration == fn.Generation && ready.Status == metav1.ConditionFalse && !slices.Contains(transient, reason.Reason(ready.Reason)):
		return "failed", ready.Message
	default:
		return "ready", ""
	}
}
