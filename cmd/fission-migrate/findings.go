package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/fission-mt/fission-mt/internal/annotation"
	"github.com/fission-mt/fission-mt/internal/subprocess"
	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

func nameOf(kind string, object metav1.ObjectMeta) string {
	return kind + " " + strings.TrimPrefix(object.Namespace+"/"+object.Name, "/")
}

func kubectl(args ...string) string { return "\nkubectl " + subprocess.Quote(args...) }

// refusals are what would break the upgrade, or lose data in it.
func (in *install) refusals() (found []string) {
	if !in.kubernetes.AtLeast(version.MajorMinor(1, 32)) {
		found = append(found, fmt.Sprintf("The cluster runs Kubernetes %s. Upgrade it to 1.32 or later.", in.kubernetes))
	}
	const relocated = "%s sends pods to the namespace %q, and Fission MT runs them beside their Function or Environment. " +
		"Copy the Secrets and ConfigMaps that the pods need, remove the setting from stock Fission, and check that your functions answer. " +
		"Helm deletes a namespace that the chart made, unless you keep it:%s"
	relocation := func(setting, namespace string) {
		if namespace != "" {
			found = append(found, fmt.Sprintf(relocated, setting, namespace, kubectl("annotate", "namespace", namespace, keepAnnotation+"=keep")))
		}
	}
	relocation("The value functionNamespace", in.setting("FISSION_FUNCTION_NAMESPACE"))
	relocation("The value builderNamespace", in.setting("FISSION_BUILDER_NAMESPACE"))
	for _, tenant := range in.tenants {
		for _, target := range []string{tenant.Spec.FunctionNamespace, tenant.Spec.BuilderNamespace} {
			if target != tenant.Spec.Namespace {
				relocation(nameOf("FissionTenant", tenant.ObjectMeta), target)
			}
		}
	}

	for _, trigger := range in.queueTriggers {
		if trigger.Spec.MqtKind == "keda" {
			found = append(found, nameOf(trigger.Kind, trigger.ObjectMeta)+" has a KEDA connector, which would go on taking messages while the router "+
				"refuses its unsigned calls; see doc/install.md. Save it, and delete it:"+
				kubectl("delete", "messagequeuetrigger", "--namespace", trigger.Namespace, trigger.Name))
		}
	}

	stored := func(pkg fv1.Package) bool {
		return strings.Contains(pkg.Spec.Source.URL+pkg.Spec.Deployment.URL, "/v1/archive?")
	}
	if i := slices.IndexFunc(in.packages, stored); i >= 0 && in.storageIsEphemeral() {
		found = append(found, "The storage service has no persistent volume, so its archives end with its pod, such as that of "+
			nameOf("Package", in.packages[i].ObjectMeta)+". Turn persistence on in stock Fission, and upload them again.")
	}
	return found
}

func (in *install) storageIsEphemeral() bool {
	storage := in.deployment("storagesvc")
	if storage == nil {
		return false
	}
	pod := storage.Spec.Template.Spec
	return !slices.Contains(pod.Containers[0].Args, "s3") &&
		!slices.ContainsFunc(pod.Volumes, func(v corev1.Volume) bool { return v.Name == "fission-storage" && v.EmptyDir == nil })
}

// isCustomized is false for the pod spec that the CLI gives every Environment, which only names a container.
func isCustomized(spec *corev1.PodSpec) bool {
	if spec == nil {
		return false
	}
	var onlyNames corev1.PodSpec
	for _, container := range spec.Containers {
		onlyNames.Containers = append(onlyNames.Containers, corev1.Container{Name: container.Name})
	}
	return !equality.Semantic.DeepEqual(*spec, onlyNames)
}

// warnings are the objects that will not be served as they are now.
func (in *install) warnings() (found []string) {
	found = append(found, "If your CNI enforces NetworkPolicies, all tenants' pods, also those of static namespaces, lose link-local addresses, "+
		"such as a node-local DNS cache, and calls to and from other tenants. Set networkPolicy.dnsRanges, or tenancy.profiles.default.network=open.")
	found = append(found, in.storageWarnings()...)
	const hasPodSpec = " has a pod spec, and will get no pods unless that keeps to doc/pods.md."
	for _, env := range in.environments {
		if isCustomized(env.Spec.Runtime.PodSpec) || isCustomized(env.Spec.Builder.PodSpec) {
			found = append(found, nameOf("Environment", env.ObjectMeta)+hasPodSpec)
		}
	}
	labelled := in.labelled()
	unserved := map[string]bool{}
	for _, fn := range in.functions {
		if isCustomized(fn.Spec.PodSpec) {
			found = append(found, nameOf("Function", fn.ObjectMeta)+hasPodSpec)
		}
		if labelled[fn.Namespace] == nil && !in.isStatic(fn.Namespace) {
			unserved[fn.Namespace] = true
		}
		foreign := func(namespace string) bool { return namespace != "" && namespace != fn.Namespace }
		if foreign(fn.Spec.Environment.Namespace) || foreign(fn.Spec.Package.PackageRef.Namespace) {
			found = append(found, nameOf("Function", fn.ObjectMeta)+" names an Environment or a Package of another namespace, and will not start. Copy that to its own.")
		}
	}
	for _, namespace := range slices.Sorted(maps.Keys(unserved)) {
		found = append(found, "The namespace "+namespace+" has Functions, but will be no tenant unless you label it:"+
			kubectl("label", "namespace", namespace, tenancy.ManagedLabel+"=true"))
	}
	for _, route := range in.routes {
		spec := route.Spec
		if namespace := labelled[route.Namespace]; namespace != nil && namespace.Annotations[annotation.Hosts] == "" &&
			(spec.Host != "" || spec.CreateIngress || spec.RouteConfig != nil) {
			found = append(found, nameOf("HTTPTrigger", route.ObjectMeta)+" names a host or asks for an Ingress, which needs a grant; see doc/routing.md:"+
				kubectl("annotate", "namespace", route.Namespace, annotation.Hosts+"=THE.HOST"))
		}
	}
	staticOnly := func(kind string, object metav1.ObjectMeta) {
		if labelled[object.Namespace] != nil {
			found = append(found, nameOf(kind, object)+" will have no effect, unless you list its namespace in additionalFissionNamespaces.")
		}
	}
	for _, trigger := range in.queueTriggers {
		staticOnly(trigger.Kind, trigger.ObjectMeta)
	}
	for _, canary := range in.canaries {
		staticOnly(canary.Kind, canary.ObjectMeta)
	}
	return found
}

// leftovers are what breaks the isolation of tenants, and that others may rely on, so that only the operator can remove it.
func (in *install) leftovers() (found []string) {
	for _, secret := range in.masterKeys {
		// The upgrade deletes those that the chart made.
		if secret.Namespace != in.namespace && (in.migrated() || !in.ownedByRelease(secret.ObjectMeta)) {
			found = append(found, nameOf("Secret", secret.ObjectMeta)+" is a copy of the master key, with which a function there can act in every tenant:"+
				kubectl("delete", "secret", "--namespace", secret.Namespace, secret.Name))
		}
	}
	admin := func(kind string, object metav1.ObjectMeta, role rbacv1.RoleRef, subjects []rbacv1.Subject) {
		ours := slices.IndexFunc(subjects, func(s rbacv1.Subject) bool {
			return s.Kind == rbacv1.ServiceAccountKind && strings.HasPrefix(s.Name, "fission-")
		})
		if ours < 0 || role.Kind != "ClusterRole" || role.Name != "cluster-admin" {
			return
		}
		command := []string{"delete", strings.ToLower(kind), object.Name}
		if len(subjects) > 1 {
			// Others may need it.
			command[0] = "edit"
		}
		if object.Namespace != "" {
			command = append(command, "--namespace", object.Namespace)
		}
		found = append(found, nameOf(kind, object)+" gives cluster-admin to the account "+subjects[ours].Name+":"+kubectl(command...))
	}
	for _, binding := range in.bindings {
		admin("RoleBinding", binding.ObjectMeta, binding.RoleRef, binding.Subjects)
	}
	for _, binding := range in.clusterBindings {
		admin("ClusterRoleBinding", binding.ObjectMeta, binding.RoleRef, binding.Subjects)
	}
	return found
}

// unready are the objects that Fission MT has refused, or cannot serve yet.
func (in *install) unready() (found []string) {
	add := func(kind string, object metav1.ObjectMeta, conditions []metav1.Condition) {
		if ready := meta.FindStatusCondition(conditions, "Ready"); ready != nil && ready.Status == metav1.ConditionFalse {
			// The message may hold a tenant's text, so it is quoted to keep escape sequences from the terminal.
			found = append(found, fmt.Sprintf("%s: %s: %q", nameOf(kind, object), ready.Reason, ready.Message))
		}
	}
	for _, env := range in.environments {
		add("Environment", env.ObjectMeta, env.Status.Conditions)
	}
	for _, fn := range in.functions {
		add("Function", fn.ObjectMeta, fn.Status.Conditions)
	}
	for _, route := range in.routes {
		add("HTTPTrigger", route.ObjectMeta, route.Status.Conditions)
	}
	return found
}
