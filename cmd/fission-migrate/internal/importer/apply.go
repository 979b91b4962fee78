package importer

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-mt/fission-mt/cmd/fission-migrate/internal/remote"
	"github.com/fission-mt/fission-mt/cmd/fission-migrate/internal/tenant"
	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

// consoleNote on a console tenant's lock says when the console's leader must visit the tenant. Without one it comes at once.
const consoleNote = "fission-console/note"

type fields = map[string]any

// application is one run of a plan.
type application struct {
	*Plan
	cluster *remote.Cluster
	storage *remote.Storage
	// stored has the URLs that archives have here, by those in the file.
	stored map[string]string
	// thisSecond are the HTTPTriggers that may get the same age as the next.
	thisSecond []tenant.Object
}

// Apply carries out a plan that has no refusals. It keeps what an earlier run has made.
func (p *Plan) Apply(ctx context.Context, c *remote.Cluster) error {
	a := &application{Plan: p, cluster: c, storage: c.Storage(p.Tenant.Name), stored: map[string]string{}}
	defer a.storage.Close()
	if len(p.file.Archives) > 0 {
		if err := a.storage.Connect(ctx); err != nil {
			return fmt.Errorf("%w; nothing was changed", err)
		}
	}
	if err := a.begin(ctx); err != nil {
		return fmt.Errorf("writing the namespace: %w", err)
	}
	err := a.createObjects(ctx)
	if err == nil {
		err = a.finish(ctx)
	}
	if err != nil {
		return fmt.Errorf("%w\nThe import is not complete. Run the same command again to go on with it", err)
	}
	return nil
}

// begin makes the namespace, or marks the one that exists.
func (a *application) begin(ctx context.Context) error {
	labels, annotations := map[string]string{}, maps.Clone(a.Tenant.Annotations)
	if a.Tenant.Console {
		labels[tenant.ConsoleLabel] = tenant.ConsoleValue
	}
	annotations[importingAnnotation] = a.file.ID
	if a.target.namespace != nil {
		return a.patchNamespace(ctx, labels, annotations)
	}
	maps.DeleteFunc(annotations, func(_, value string) bool { return value == "" })
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: a.Tenant.Name, Labels: labels, Annotations: annotations}}
	var err error
	a.target.namespace, err = a.cluster.Kube.CoreV1().Namespaces().Create(ctx, namespace, metav1.CreateOptions{})
	return err
}

// patchNamespace removes the annotations whose value is empty. It fails if the namespace has been made anew meanwhile.
func (a *application) patchNamespace(ctx context.Context, labels, annotations map[string]string) error {
	changes := fields{}
	for key, value := range annotations {
		changes[key] = value
		if value == "" {
			changes[key] = nil
		}
	}
	patch := encode(fields{"metadata": fields{"uid": a.target.namespace.UID, "labels": labels, "annotations": changes}})
	_, err := a.cluster.Kube.CoreV1().Namespaces().Patch(ctx, a.Tenant.Name, types.MergePatchType, patch, metav1.PatchOptions{})
	return err
}

// createObjects goes on past objects that the API server finds invalid, so that one run names them all.
func (a *application) createObjects(ctx context.Context) error {
	existing := map[tenant.ID]tenant.Object{}
	for _, object := range a.target.content {
		existing[tenant.IDOf(object)] = object
	}
	var invalid []error
	for _, object := range a.objects {
		var err error
		if made := existing[tenant.IDOf(object)]; made != nil {
			a.noteArchives(object, made)
		} else {
			err = a.create(ctx, object)
		}
		if err == nil {
			err = a.restoreBuildStatus(ctx, object)
		}
		if apierrors.IsInvalid(err) {
			invalid = append(invalid, err)
		} else if err != nil {
			return errors.Join(append(invalid, err)...)
		}
	}
	return errors.Join(invalid...)
}

// noteArchives learns where an earlier run has stored a Package's archives, which later Packages may share.
func (a *application) noteArchives(object, made tenant.Object) {
	for _, archive := range []string{"source", "deployment"} {
		if url := tenant.URL(object, archive); a.file.Archives[url] != nil {
			a.stored[url] = tenant.URL(made, archive)
		}
	}
}

// create stores a Package's archives just before the Package, so that the pruner has no time to take them for unused.
func (a *application) create(ctx context.Context, object tenant.Object) error {
	object = object.DeepCopy()
	delete(object.Object, "status")
	err := tenant.EditURLs(object, func(url string) (_ string, err error) {
		content := a.file.Archives[url]
		if content == nil {
			return url, nil
		}
		if a.stored[url] == "" {
			a.stored[url], err = a.storage.Upload(ctx, content)
		}
		return a.stored[url], err
	})
	if err != nil {
		return err
	}
	id := tenant.IDOf(object)
	if id.Kind == tenant.HTTPTriggers {
		a.keepPrecedence(object)
	}
	if _, err := a.cluster.Dynamic.Resource(id.Kind.Resource).Namespace(a.Tenant.Name).Create(ctx, object, metav1.CreateOptions{}); err != nil {
		return fmt.Errorf("creating %s: %w", id, err)
	}
	return nil
}

// keepPrecedence waits for the next second if the trigger must be seen as younger than one just made. Kubernetes records
// an object's age in whole seconds.
func (a *application) keepPrecedence(trigger tenant.Object) {
	if slices.ContainsFunc(a.thisSecond, func(older tenant.Object) bool { return wouldOutrank(trigger, older) }) {
		time.Sleep(time.Second)
		a.thisSecond = nil
	}
	a.thisSecond = append(a.thisSecond, trigger)
}

func (a *application) restoreBuildStatus(ctx context.Context, object tenant.Object) error {
	result := tenant.BuildStatus(object)
	if result == nil {
		return nil
	}
	packages := a.cluster.Dynamic.Resource(tenant.Packages.Resource).Namespace(a.Tenant.Name)
	if _, err := packages.Patch(ctx, object.GetName(), types.MergePatchType, encode(fields{"status": result}), metav1.PatchOptions{}, "status"); err != nil {
		return fmt.Errorf("writing the status of %s: %w", tenant.IDOf(object), err)
	}
	return nil
}

// finish makes the namespace a tenant, unless it was exported as a suspended one.
func (a *application) finish(ctx context.Context) error {
	if a.Tenant.Console {
		// The owner may have signed in here before. The leader must come again, to give the objects their owners, lock
		// the routes, set this install's images and find the TTLs.
		patch := encode(fields{"metadata": fields{"annotations": fields{consoleNote: nil}}})
		leases := a.cluster.Kube.CoordinationV1().Leases(a.target.Tenancy.InstallNamespace)
		if _, err := leases.Patch(ctx, a.consoleLock(), types.MergePatchType, patch, metav1.PatchOptions{}); err != nil && !apierrors.IsNotFound(err) {
			return fmt.Errorf("telling the console of the tenant: %w", err)
		}
	}
	labels := map[string]string{}
	// With the label false, a suspended tenant is in the operator's list. One that is served here already stays so.
	if !a.target.IsStatic(a.Tenant.Name) && a.target.namespace.Labels[tenancy.ManagedLabel] != "true" {
		labels[tenancy.ManagedLabel] = strconv.FormatBool(!a.Tenant.Suspended)
	}
	if err := a.patchNamespace(ctx, labels, map[string]string{importingAnnotation: "", importedAnnotation: a.file.ID}); err != nil {
		return fmt.Errorf("labelling the namespace: %w", err)
	}
	return nil
}

func (p *Plan) consoleLock() string {
	return "fission-console-tenant-" + strings.TrimPrefix(p.Tenant.Name, "fission-")
}

func encode(value fields) []byte {
	// What was decoded from JSON always encodes.
	text, _ := json.Marshal(value)
	return text
}
