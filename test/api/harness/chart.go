package harness

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"path/filepath"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/util/yaml"
)

const chartDir = "charts/fission-all"

// installCRDs leaves the parsing to the API server. envtest would parse the megabytes of YAML itself, which takes
// seconds under the race detector.
func (c *Cluster) installCRDs(ctx context.Context) error {
	files, err := filepath.Glob(filepath.Join(c.Root, chartDir, "crds", "*.yaml"))
	if err != nil || len(files) == 0 {
		return errors.Join(errors.New("the chart has no CRDs (make crds stages them)"), err)
	}
	for _, file := range files {
		manifest, err := os.ReadFile(file)
		if err != nil {
			return err
		}
		err = c.Kube.Discovery().RESTClient().Post().AbsPath("/apis/apiextensions.k8s.io/v1/customresourcedefinitions").
			SetHeader("Content-Type", "application/yaml").Body(withoutDescriptions(manifest)).Do(ctx).Error()
		if err != nil {
			return fmt.Errorf("creating the CRD in %s: %w", file, err)
		}
	}

	err = wait.PollUntilContextCancel(ctx, Tick, true, func(context.Context) (bool, error) {
		served, err := c.Kube.Discovery().ServerResourcesForGroupVersion(fv1.SchemeGroupVersion.String())
		if err != nil {
			return false, nil
		}
		kinds := sets.New[string]()
		for _, resource := range served.APIResources {
			kinds.Insert(resource.Kind)
		}
		return kinds.Len() == len(files), nil
	})
	if err != nil {
		return fmt.Errorf("waiting for the CRDs to be served: %w", err)
	}
	return nil
}

// withoutDescriptions drops the help texts from a CRD that controller-gen wrote. They decide nothing, but are most of
// its size, and cost every API server that the tests start two seconds. A field that is named "description" has no value
// on its own line, and stays.
func withoutDescriptions(manifest []byte) (kept []byte) {
	const outside = math.MaxInt
	descriptionIndent := outside
	for line := range bytes.Lines(manifest) {
		text := bytes.TrimLeft(line, " ")
		indent := len(line) - len(text)
		switch {
		case indent > descriptionIndent, string(text) == "\n":
		case bytes.HasPrefix(text, []byte("description: ")):
			descriptionIndent = indent
		default:
			descriptionIndent = outside
			kept = append(kept, line...)
		}
	}
	return kept
}

// installChart creates the chart's accounts, roles, admission policies and profiles, and none of its workloads.
func (c *Cluster) installChart(ctx context.Context) error {
	objects, err := c.render(ctx)
	if err != nil {
		return err
	}
	if err := c.ensureNamespace(ctx, InstallNamespace); err != nil {
		return err
	}
	for _, object := range objects {
		var namespace string
		switch object.GetKind() {
		case "ConfigMap":
			if object.GetName() != profilesName {
				continue
			}
			namespace = InstallNamespace
		case "ServiceAccount", "Role", "RoleBinding":
			namespace = cmp.Or(object.GetNamespace(), InstallNamespace)
			if err := c.ensureNamespace(ctx, namespace); err != nil {
				return err
			}
		case "ClusterRole", "ClusterRoleBinding", "ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding":
		default:
			continue
		}
		resource, _ := meta.UnsafeGuessKindToResource(object.GroupVersionKind())
		if _, err := c.Dynamic.Resource(resource).Namespace(namespace).Create(ctx, object, metav1.CreateOptions{}); err != nil {
			return fmt.Errorf("creating the chart's %s %s: %w", object.GetKind(), object.GetName(), err)
		}
	}
	return c.awaitPolicies(ctx)
}

func (c *Cluster) render(ctx context.Context) ([]*unstructured.Unstructured, error) {
	helm, err := c.tool("helm")
	if err != nil {
		return nil, err
	}
	args := append([]string{"template", "fission", filepath.Join(c.Root, chartDir), "-n", InstallNamespace, "--set=tenancy.watchScope=" + string(c.WatchScope)}, c.HelmArgs...)
	var stderr bytes.Buffer
	command := exec.CommandContext(ctx, helm, args...)
	command.Stderr = &stderr
	manifest, err := command.Output()
	if err != nil {
		return nil, fmt.Errorf("rendering the chart: %w: %s", err, &stderr)
	}

	var objects []*unstructured.Unstructured
	for documents := yaml.NewYAMLToJSONDecoder(bytes.NewReader(manifest)); ; {
		var content map[string]any
		switch err := documents.Decode(&content); {
		case errors.Is(err, io.EOF):
			return objects, nil
		case err != nil:
			return nil, fmt.Errorf("reading the rendered chart: %w", err)
		}
		objects = append(objects, &unstructured.Unstructured{Object: content})
	}
}

func (c *Cluster) ensureNamespace(ctx context.Context, name string) error {
	_, err := c.Kube.CoreV1().Namespaces().Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{})
	if apierrors.IsAlreadyExists(err) {
		return nil
	}
	return err
}

// awaitPolicies returns once a policy made after the chart's is enforced, and so the chart's are too.
func (c *Cluster) awaitPolicies(ctx context.Context) error {
	sentinel := metav1.ObjectMeta{Name: "harness-sentinel"}
	admission := c.Kube.AdmissionregistrationV1()
	_, policyErr := admission.ValidatingAdmissionPolicies().Create(ctx, &admissionv1.ValidatingAdmissionPolicy{
		ObjectMeta: sentinel,
		Spec: admissionv1.ValidatingAdmissionPolicySpec{
			MatchConstraints: &admissionv1.MatchResources{ResourceRules: []admissionv1.NamedRuleWithOperations{{
				ResourceNames: []string{sentinel.Name},
				RuleWithOperations: admissionv1.RuleWithOperations{
					Operations: []admissionv1.OperationType{admissionv1.Create},
					Rule:       admissionv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"configmaps"}},
				},
			}}},
			Validations: []admissionv1.Validation{{Expression: "false"}},
		},
	}, metav1.CreateOptions{})
	_, bindingErr := admission.ValidatingAdmissionPolicyBindings().Create(ctx, &admissionv1.ValidatingAdmissionPolicyBinding{
		ObjectMeta: sentinel,
		Spec: admissionv1.ValidatingAdmissionPolicyBindingSpec{
			PolicyName:        sentinel.Name,
			ValidationActions: []admissionv1.ValidationAction{admissionv1.Deny},
		},
	}, metav1.CreateOptions{})
	if err := errors.Join(policyErr, bindingErr); err != nil {
		return fmt.Errorf("creating the sentinel policy: %w", err)
	}

	err := wait.PollUntilContextCancel(ctx, Tick, true, func(ctx context.Context) (bool, error) {
		_, err := c.Kube.CoreV1().ConfigMaps(InstallNamespace).Create(ctx, &corev1.ConfigMap{ObjectMeta: sentinel},
			metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		return apierrors.IsInvalid(err), nil
	})
	if err != nil {
		return fmt.Errorf("waiting for the admission policies to take effect: %w", err)
	}
	return nil
}
