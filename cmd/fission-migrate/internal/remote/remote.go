// Package remote reaches an install of Fission MT with an operator's kubeconfig: its settings, its tenants' objects and
// its storage service.
package remote

import (
	"context"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"github.com/fission-mt/fission-mt/cmd/fission-migrate/internal/tenant"
	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

// pageSize is small because a Package may hold half a megabyte of literals.
const pageSize = 100

// Settings are those of an install that bear on a tenant's move.
type Settings struct {
	Tenancy  tenancy.Config
	Profiles []string
	Console  bool
}

// Cluster is one install.
type Cluster struct {
	Settings
	Kube    kubernetes.Interface
	Dynamic dynamic.Interface
	config  *rest.Config
}

// Connect reads the settings of the install in that namespace.
func Connect(ctx context.Context, config *rest.Config, namespace string) (c *Cluster, err error) {
	config = rest.CopyConfig(config)
	config.QPS, config.Burst, config.WarningHandler = 100, 200, rest.NoWarnings{}
	c = &Cluster{config: config}
	c.Tenancy.InstallNamespace = namespace
	if c.Kube, err = kubernetes.NewForConfig(config); err != nil {
		return nil, err
	}
	if c.Dynamic, err = dynamic.NewForConfig(config); err != nil {
		return nil, err
	}

	deployments, err := c.Kube.AppsV1().Deployments(namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, fmt.Errorf("reading the install: %w", err)
	}
	var executor map[string]string
	for _, deployment := range deployments.Items {
		switch deployment.Name {
		case "executor":
			executor = variables(deployment)
		case "console":
			c.Console = true
		}
	}
	if executor["FISSION_COMPONENTS"] == "" {
		return nil, fmt.Errorf("the namespace %q has no install of Fission MT: name Fission's with --namespace", namespace)
	}
	c.Tenancy.StaticNamespaces = tenant.List(executor["FISSION_DEFAULT_NAMESPACE"] + "," + executor["FISSION_RESOURCE_NAMESPACES"])

	var profiles map[string]any
	configMap, err := c.Kube.CoreV1().ConfigMaps(namespace).Get(ctx, "fission-profiles", metav1.GetOptions{})
	if err == nil {
		err = yaml.Unmarshal([]byte(configMap.Data["profiles.yaml"]), &profiles)
	}
	if err != nil {
		return nil, fmt.Errorf("reading the profiles: %w", err)
	}
	c.Profiles = slices.Sorted(maps.Keys(profiles))
	return c, nil
}

func variables(deployment appsv1.Deployment) map[string]string {
	found := map[string]string{}
	for _, container := range deployment.Spec.Template.Spec.Containers {
		for _, variable := range container.Env {
			found[variable.Name] = variable.Value
		}
	}
	return found
}

// IsStatic reports whether the namespace is a tenant without a label.
func (s Settings) IsStatic(namespace string) bool {
	return slices.Contains(s.Tenancy.StaticNamespaces, namespace)
}

func (s Settings) storageHost() string { return "storagesvc." + s.Tenancy.InstallNamespace }

// IsStored reports whether a Package's URL is one of this install's storage service, as the roles decide that.
func (s Settings) IsStored(address string) bool {
	host := s.storageHost()
	own := []string{host, host + ".svc", host + ".svc.cluster.local", host + ".svc.cluster.local."}
	parsed, err := url.Parse(strings.TrimSpace(address))
	return err == nil && slices.Contains(own, strings.TrimSuffix(strings.ToLower(parsed.Host), ":80"))
}

// List returns a namespace's objects of the kinds, all as they were at one moment. So a deploy that goes on meanwhile
// cannot leave a Function among them without its Package.
func (c *Cluster) List(ctx context.Context, namespace string, kinds ...*tenant.Kind) (objects []tenant.Object, _ error) {
	first := metav1.ListOptions{Limit: pageSize}
	for _, kind := range kinds {
		for options := first; ; {
			page, err := c.Dynamic.Resource(kind.Resource).Namespace(namespace).List(ctx, options)
			if err != nil {
				return nil, fmt.Errorf("listing the %s of %s: %w", kind.Resource.Resource, namespace, err)
			}
			for i := range page.Items {
				objects = append(objects, &page.Items[i])
			}
			if first.ResourceVersion == "" {
				first.ResourceVersion, first.ResourceVersionMatch = page.GetResourceVersion(), metav1.ResourceVersionMatchExact
			}
			if page.GetContinue() == "" {
				break
			}
			options = metav1.ListOptions{Limit: pageSize, Continue: page.GetContinue()}
		}
	}
	return objects, nil
}
