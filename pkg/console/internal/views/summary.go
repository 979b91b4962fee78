package views

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fission-mt/fission-mt/pkg/console/internal/objects"
	"github.com/fission-mt/fission-mt/pkg/console/internal/plan"
	"github.com/fission-mt/fission-mt/pkg/console/internal/route"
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
	Access      string     `json:"access" enum:"private,public"`
	URL         string     `json:"url" doc:"Where to call it"`
	Release     int        `json:"release" doc:"The number of the current one. It is 0 while the first is under way"`
	State       string     `json:"state" enum:"ready,building,failed" doc:"A later release that is under way does not change it"`
	Project     string     `json:"project" doc:"Empty unless a project's file has deployed it"`
	ExpiresAt   *time.Time `json:"expires_at" nullable:"true"`
}

// Summaries are in order of name. CallURL is the address of the console's calls, as the caller knows it.
func (r *Reader) Summaries(ctx context.Context, t tenants.Tenant, callURL string) ([]Summary, error) {
	s, err := r.store.ListSnapshot(ctx, t)
	if err != nil {
		return nil, err
	}
	names := sets.New[string]()
	for _, fn := range s.Functions() {
		names.Insert(fn.Name)
	}
	for _, release := range s.Pending() {
		names.Insert(release.Function)
	}
	summaries := []Summary{}
	for _, name := range sets.List(names) {
		view, _ := viewOf(s, name)
		summaries = append(summaries, r.summarize(view, callURL))
	}
	return summaries, nil
}

// functionView is a function as it is or, while its first release is under way, as it will be.
type functionView struct {
	*plan.Snapshot
	name string
	// fn is nil until the first release is committed.
	fn       *fv1.Function
	release  objects.Release
	exposure objects.Exposure
	// path is the route at which the router serves it, if it is public.
	path   route.Route
	expiry time.Time
}

func viewOf(s *plan.Snapshot, name string) (view functionView, exists bool) {
	view = functionView{Snapshot: s, name: name, fn: s.Function(name)}
	if view.fn != nil {
		view.release, view.expiry = s.History(name).Running(view.fn, s.Languages), objects.Expiry(view.fn)
		trigger := s.Trigger(name)
		if view.exposure = objects.ExposureOf(trigger); trigger != nil {
			view.path = objects.PathOf(trigger)
		}
		return view, true
	}
	if view.release, exists = plan.Next(s, name); exists {
		view.exposure = s.ExposureAfter(view.release)
		view.path = view.exposure.Route.Under(s.Tenant.RoutePrefix())
		view.expiry = view.release.Request.Expiry(time.Time{}, view.release.CreatedAt)
	}
	return view, exists
}

func (r *Reader) summarize(view functionView, callURL string) Summary {
	summary := Summary{
		Name: view.name, Environment: view.release.Environment, Language: view.Languages.Of(view.release.Environment),
		Route: string(view.exposure.Route), Methods: view.exposure.Methods, Access: accessOf(view.exposure), State: "building",
	}
	summary.URL = urlOf(view, r.publicURL, callURL)
	if plan.ForeignDoor(view.Snapshot, view.name) != nil {
		summary.Access = "public"
	}
	if view.fn != nil {
		pkg, _ := view.release.Package.(*fv1.Package)
		summary.Release = view.release.Number
		summary.Project = objects.ProjectOf(view.fn)
		summary.State, _ = stateOf(view.fn, cmp.Or(pkg, &fv1.Package{}))
	}
	if !view.expiry.IsZero() {
		summary.ExpiresAt = &view.expiry
	}
	return summary
}

func accessOf(exposure objects.Exposure) string {
	if exposure.Public {
		return "public"
	}
	return "private"
}

// urlOf keeps a route's {variables}, and leaves out its /*. It is empty for an operator's function without a trigger.
func urlOf(view functionView, publicURL, callURL string) string {
	prefix := view.Tenant.RoutePrefix()
	path := view.exposure.Route
	switch {
	case path == "":
		return ""
	case view.exposure.Public:
		base, _ := view.path.Base()
		before, domain, ownHosts := strings.Cut(publicURL, "*.")
		if ownHosts && view.path.Under(prefix) == view.path {
			return before + prefix[1:] + "." + domain + strings.TrimPrefix(base, prefix)
		}
		return before + domain + base
	case view.exposure.Prefixed():
		path = path.Under(prefix)
	}
	base, _ := path.Base()
	return callURL + cmp.Or(base, "/")
}

// stateOf goes by the Function alone if the Package is empty.
func stateOf(fn *fv1.Function, pkg *fv1.Package) (state, cause string) {
	built := pkg.Spec.Source.IsEmpty() || pkg.Status.BuildStatus == fv1.BuildStatusSucceeded || pkg.Status.BuildStatus == fv1.BuildStatusNone
	ready := meta.FindStatusCondition(fn.Status.Conditions, fv1.FunctionConditionReady)
	// A suspended tenant gets no summary, so that reason is one which the executor has yet to take back.
	transient := []reason.Reason{reason.PackagePending, reason.PackageBuilding, reason.Provisioning, reason.Listing, reason.Starting, reason.Suspended}
	switch {
	case pkg.Status.BuildStatus == fv1.BuildStatusFailed:
		return "failed", pkg.Status.BuildLog
	case !built, ready != nil && ready.Reason == string(reason.PackageBuilding) && pkg.Name == "":
		return "building", ""
	case ready != nil && ready.ObservedGeneration == fn.Generation && ready.Status == metav1.ConditionFalse && !slices.Contains(transient, reason.Reason(ready.Reason)):
		return "failed", ready.Message
	default:
		return "ready", ""
	}
}
