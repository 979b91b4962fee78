package tenants

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"

	"github.com/fission-mt/fission-mt/internal/annotation"
	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
	"github.com/fission-mt/fission-mt/pkg/internal/maputil"
	"github.com/fission-mt/fission-mt/pkg/internal/wellknown"
	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

const editTimeout = 15 * time.Second

var (
	editRetries = wait.Backoff{Steps: 10, Duration: 10 * time.Millisecond, Factor: 1.5, Jitter: 0.5}
	plainWord   = regexp.MustCompile(`^[-\w./=,]+$`)
)

// Edit is an operator's change of a tenant. What is empty or nil stays as it is.
type Edit struct {
	Profile string
	// Quota is the value of an [annotation.Quota]. An empty one brings back the console's default.
	Quota     *string
	Suspended *bool
}

// Edit changes one of the console's tenants in one write, and returns its namespace as that leaves it. The profile must
// be one of plans. It goes on if its caller leaves, so that the outcome is known.
func (d *Directory) Edit(ctx context.Context, t Tenant, edit Edit, plans []string) (edited *corev1.Namespace, _ error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), editTimeout)
	defer cancel()
	client := d.process.Kube.CoreV1().Namespaces()
	// The roles write their conditions into the namespace, most of all just after a change like this one.
	err := retry.RetryOnConflict(editRetries, func() error {
		namespace, err := client.Get(ctx, t.Name, metav1.GetOptions{})
		if err != nil {
			return err
		} else if namespace.UID != t.UID {
			return problem.New(http.StatusConflict, "the tenant %s has just been deleted and made again; look at it again", t.Name)
		}
		patch, err := d.patchFor(namespace, edit, plans)
		if err == nil {
			edited, err = client.Patch(ctx, t.Name, types.MergePatchType, patch, metav1.PatchOptions{})
		}
		return err
	})
	switch {
	case apierrors.IsNotFound(err):
		return nil, NoSuchTenant(t.Name)
	case apierrors.IsForbidden(err):
		return nil, problem.New(http.StatusForbidden, "%v", err)
	default:
		return edited, err
	}
}

// NoSuchTenant is an operator's 404.
func NoSuchTenant(name string) error {
	return problem.New(http.StatusNotFound, "there is no tenant %.80q", name)
}

func (d *Directory) patchFor(namespace *corev1.Namespace, edit Edit, plans []string) ([]byte, error) {
	if namespace.DeletionTimestamp != nil {
		return nil, problem.New(http.StatusConflict, "the tenant %s is being deleted", namespace.Name)
	}
	annotations := d.missingAnnotations(namespace)
	present := cmp.Or(annotations[annotation.Profile], namespace.Annotations[annotation.Profile])
	if edit.Profile != "" {
		annotations[annotation.Profile] = edit.Profile
	}
	if edit.Quota != nil {
		annotations[annotation.Quota], annotations[quotaAnnotation] = d.quotaAnnotations(*edit.Quota)
	}
	if err := d.checkEdit(edit, maputil.Merge(namespace.Annotations, annotations)); err != nil {
		return nil, err
	}
	switch moves := edit.Profile != "" && edit.Profile != present; {
	case !wellknown.MadeByConsole(namespace):
		return nil, problem.New(http.StatusConflict, "the console did not make the tenant %s, and may not change it; run: %s", namespace.Name, edit.command(namespace.Name))
	case moves && !slices.Contains(plans, edit.Profile):
		return nil, problem.Invalid("profile: the console may not choose %q; name one of %s, or add it to the chart's console.plans", edit.Profile, strings.Join(plans, ", "))
	case moves && !slices.Contains(plans, present):
		return nil, problem.New(http.StatusConflict, "the tenant's profile %q is none of console.plans, so the console may not change it; run: %s", present, edit.command(namespace.Name))
	}
	return json.Marshal(map[string]any{"metadata": map[string]any{
		"resourceVersion": namespace.ResourceVersion, "annotations": nullIfEmpty(annotations), "labels": edit.labels(),
	}})
}

// quotaAnnotations differ for an operator's quota, even if that equals the default, so that no later default replaces it.
func (d *Directory) quotaAnnotations(quota string) (inForce, written string) {
	if quota == "" {
		return d.settings.Quota, d.settings.Quota
	}
	return quota, ""
}

// checkEdit reads the annotations as the executor will. A tenant can be suspended whatever is wrong with them.
func (d *Directory) checkEdit(edit Edit, annotations map[string]string) error {
	if edit.Profile == "" && edit.Quota == nil {
		return nil
	}
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Annotations: annotations}}
	chosen, err := d.process.Profiles.FindByNamespace(namespace)
	if err != nil {
		return problem.Invalid("profile: there is none named %q in the chart's tenancy.profiles", annotations[annotation.Profile])
	}
	if _, err := chosen.QuotaOf(namespace); err != nil {
		return problem.Invalid("quota: %.500s", err)
	}
	return nil
}

func (e Edit) labels() map[string]string {
	if e.Suspended == nil {
		return map[string]string{}
	}
	return map[string]string{tenancy.ManagedLabel: strconv.FormatBool(!*e.Suspended)}
}

// command is the one kubectl command that makes the edit.
func (e Edit) command(namespace string) string {
	annotations := map[string]string{}
	if e.Profile != "" {
		annotations[annotation.Profile] = e.Profile
	}
	if e.Quota != nil {
		annotations[annotation.Quota] = *e.Quota
	}
	switch {
	case e.Suspended == nil:
		return "kubectl annotate --overwrite namespace " + namespace + arguments(annotations)
	case len(annotations) == 0:
		return "kubectl label --overwrite namespace " + namespace + arguments(e.labels())
	default:
		// Maps of strings always encode.
		patch, _ := json.Marshal(map[string]any{"metadata": map[string]any{"annotations": nullIfEmpty(annotations), "labels": e.labels()}})
		return fmt.Sprintf("kubectl patch namespace %s --patch %s", namespace, shellWord(string(patch)))
	}
}

// arguments are those of kubectl label and kubectl annotate, each after a space.
func arguments(entries map[string]string) (text string) {
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		if entries[key] == "" {
			text += " " + key + "-"
		} else {
			text += " " + shellWord(key+"="+entries[key])
		}
	}
	return text
}

func shellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

// nullIfEmpty makes a merge patch remove the entries that have no value.
func nullIfEmpty(entries map[string]string) map[string]any {
	patch := map[string]any{}
	for key, value := range entries {
		patch[key] = nil
		if value != "" {
			patch[key] = value
		}
	}
	return patch
}
