package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/pager"

	ownversion "github.com/fission-mt/fission-mt/internal/version"
	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

const (
	masterSecret = "fission-internal-auth"
	storageClaim = "fission-storage-pvc"
)

func core(resource string) schema.GroupVersionResource {
	return corev1.SchemeGroupVersion.WithResource(resource)
}

func fission(resource string) schema.GroupVersionResource {
	return fv1.SchemeGroupVersion.WithResource(resource)
}

// install is all that the migration reads, as it was when the command began.
type install struct {
	client     dynamic.Interface
	namespace  string
	kubernetes *version.Version
	hasNewCRDs bool
	// release is the version of this program, and so of the images that it goes with.
	release string

	deployments                           []appsv1.Deployment
	namespaces                            []corev1.Namespace
	bindings                              []rbacv1.RoleBinding
	clusterBindings                       []rbacv1.ClusterRoleBinding
	masterKeys, volumeClaims, podAccounts []metav1.PartialObjectMetadata
	probeTemplates                        []metav1.PartialObjectMetadata
	configMaps                            []corev1.ConfigMap

	tenants       []fv1.FissionTenant
	functions     []fv1.Function
	environments  []fv1.Environment
	packages      []fv1.Package
	routes        []fv1.HTTPTrigger
	queueTriggers []fv1.MessageQueueTrigger
	canaries      []fv1.CanaryConfig
}

// survey reads the install from the cluster.
func survey(ctx context.Context, config *rest.Config, namespace string) (*install, error) {
	config.QPS, config.Burst, config.WarningHandler = 100, 200, rest.NoWarnings{}
	client, err := dynamic.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	in := &install{client: client, namespace: namespace, release: ownversion.Release()}
	if err := in.discover(config); err != nil {
		return nil, err
	}
	named := func(name string) string { return "metadata.name=" + name }
	here := "metadata.namespace=" + namespace
	err = errors.Join(
		list(ctx, in, &in.deployments, appsv1.SchemeGroupVersion.WithResource("deployments"), here),
		list(ctx, in, &in.namespaces, core("namespaces"), ""),
		list(ctx, in, &in.bindings, rbacv1.SchemeGroupVersion.WithResource("rolebindings"), ""),
		list(ctx, in, &in.clusterBindings, rbacv1.SchemeGroupVersion.WithResource("clusterrolebindings"), ""),
		list(ctx, in, &in.masterKeys, core("secrets"), named(masterSecret)),
		list(ctx, in, &in.volumeClaims, core("persistentvolumeclaims"), here+","+named(storageClaim)),
		list(ctx, in, &in.podAccounts, core("serviceaccounts"), named(fv1.FissionFetcherSA)),
		list(ctx, in, &in.podAccounts, core("serviceaccounts"), named(fv1.FissionBuilderSA)),
		list(ctx, in, &in.probeTemplates, core("podtemplates"), here+","+named(probeName)),
		list(ctx, in, &in.configMaps, core("configmaps"), here+","+named(probeName)),
		list(ctx, in, &in.configMaps, core("configmaps"), here+","+named(profilesConfigMap)),
		list(ctx, in, &in.tenants, fission("fissiontenants"), ""),
		list(ctx, in, &in.functions, fission("functions"), ""),
		list(ctx, in, &in.environments, fission("environments"), ""),
		list(ctx, in, &in.packages, fission("packages"), ""),
		list(ctx, in, &in.routes, fission("httptriggers"), ""),
		list(ctx, in, &in.queueTriggers, fission("messagequeuetriggers"), ""),
		list(ctx, in, &in.canaries, fission("canaryconfigs"), ""),
	)
	if err == nil && in.deployment("executor") == nil {
		err = fmt.Errorf("the namespace %q has no Deployment executor: name Fission's with --namespace", namespace)
	}
	return in, err
}

func (in *install) discover(config *rest.Config) error {
	client, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return err
	}
	server, err := client.ServerVersion()
	if err != nil {
		return fmt.Errorf("reaching the cluster: %w", err)
	}
	in.kubernetes, err = version.ParseGeneric(server.GitVersion)
	if err != nil {
		return err
	}
	served, err := client.ServerResourcesForGroupVersion(fv1.SchemeGroupVersion.String())
	if err != nil {
		return fmt.Errorf("looking for Fission's CRDs: %w", err)
	}
	// FissionTenant is the newest kind, so a cluster that has it has all the CRDs.
	in.hasNewCRDs = slices.ContainsFunc(served.APIResources, func(r metav1.APIResource) bool { return r.Name == "fissiontenants" })
	return nil
}

// list adds the objects of all namespaces. A kind that the cluster lacks has none.
func list[T any](ctx context.Context, in *install, into *[]T, resource schema.GroupVersionResource, fields string) error {
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return in.client.Resource(resource).List(ctx, options)
	})
	err := pages.EachListItem(ctx, metav1.ListOptions{FieldSelector: fields}, func(item runtime.Object) error {
		var typed T
		content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(item)
		if err == nil {
			err = runtime.DefaultUnstructuredConverter.FromUnstructured(content, &typed)
		}
		*into = append(*into, typed)
		return err
	})
	if err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("listing %s: %w", resource.Resource, err)
	}
	return nil
}

func (in *install) deployment(name string) *appsv1.Deployment {
	if i := slices.IndexFunc(in.deployments, func(d appsv1.Deployment) bool { return d.Name == name }); i >= 0 {
		return &in.deployments[i]
	}
	return nil
}

// setting returns a variable of the executor's Deployment. Unlike Helm's values, that is there however Fission was
// installed.
func (in *install) setting(name string) string { return in.settingOf("executor", name) }

func (in *install) settingOf(role, name string) string {
	deployment := in.deployment(role)
	if deployment == nil {
		return ""
	}
	for _, container := range deployment.Spec.Template.Spec.Containers {
		for _, variable := range container.Env {
			if variable.Name == name {
				return variable.Value
			}
		}
	}
	return ""
}

func (in *install) migrated() bool { return in.setting("FISSION_COMPONENTS") != "" }

func (in *install) isStatic(namespace string) bool {
	listed := in.setting("FISSION_DEFAULT_NAMESPACE") + "," + in.setting("FISSION_RESOURCE_NAMESPACES")
	return slices.Contains(strings.Split(listed, ","), namespace)
}

// needsLabel reports whether the namespace has a FissionTenant, and the label would make it a tenant.
func (in *install) needsLabel(namespace corev1.Namespace) bool {
	cfg := tenancy.Config{InstallNamespace: in.namespace}
	// In upstream's cluster mode every namespace has one, and a tenant's pods cannot call those of another.
	if cfg.Wants(&namespace) || in.setting("FISSION_TENANCY_MODE") == "cluster" && !in.usesFission(namespace.Name) {
		return false
	}
	namespace.Labels = map[string]string{tenancy.ManagedLabel: "true"}
	return cfg.Wants(&namespace) && slices.ContainsFunc(in.tenants, func(t fv1.FissionTenant) bool { return t.Spec.Namespace == namespace.Name })
}

func (in *install) usesFission(namespace string) bool {
	return slices.ContainsFunc(in.environments, func(env fv1.Environment) bool { return env.Namespace == namespace }) ||
		slices.ContainsFunc(in.functions, func(fn fv1.Function) bool { return fn.Namespace == namespace })
}

// labelled returns the namespaces that will be tenants by their label alone.
func (in *install) labelled() map[string]*corev1.Namespace {
	found := map[string]*corev1.Namespace{}
	for _, namespace := range in.namespaces {
		if !in.isStatic(namespace.Name) && (in.needsLabel(namespace) || tenancy.Config{InstallNamespace: in.namespace}.Wants(&namespace)) {
			found[namespace.Name] = &namespace
		}
	}
	return found
}
