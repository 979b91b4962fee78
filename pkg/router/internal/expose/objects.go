package expose

import (
	"cmp"
	"fmt"
	"maps"
	"strings"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/fission-mt/fission-mt/pkg/internal/digest"
	"github.com/fission-mt/fission-mt/pkg/internal/naming"
)

const (
	triggerLabel   = "triggerName"
	namespaceLabel = "triggerNamespace"
	functionLabel  = "functionName"
	// triggerAnnotation holds the trigger's name, which may be too long for its label.
	triggerAnnotation = "fission.io/trigger"
	// hashAnnotation tells when something was taken out of what the trigger asks for, which a comparison of the wanted
	// fields would miss. It is the full digest. With a collision, a tenant could drop a TLS Secret from its trigger,
	// lose its grant for that Secret, and still have it in the Ingress.
	hashAnnotation = "fission.io/spec-hash"

	routerService = "router"
	routerPort    = 80
	anyHost       = "*"
)

// ParseGateway reads "name" or "namespace/name". It returns nothing for nothing.
func ParseGateway(text string) ([]fv1.GatewayParentRef, error) {
	if text == "" {
		return nil, nil
	}
	namespace, name, qualified := strings.Cut(text, "/")
	if !qualified {
		namespace, name = "", text
	}
	if len(validation.IsDNS1123Subdomain(name)) > 0 || qualified && len(validation.IsDNS1123Label(namespace)) > 0 {
		return nil, fmt.Errorf("%q is neither a name nor namespace/name", text)
	}
	return []fv1.GatewayParentRef{{Namespace: namespace, Name: name}}, nil
}

// Validate checks the part of a trigger that says how it is exposed.
func Validate(trigger *fv1.HTTPTrigger) error {
	switch spec := trigger.Spec; {
	case spec.RouteConfig != nil:
		return spec.RouteConfig.Validate()
	case spec.CreateIngress:
		return spec.IngressConfig.Validate()
	default:
		return nil
	}
}

// provider is empty if the trigger asks for nothing.
func provider(trigger *fv1.HTTPTrigger) fv1.RouteProviderType {
	switch {
	case trigger == nil:
		return ""
	case trigger.Spec.RouteConfig != nil:
		return trigger.Spec.RouteConfig.Provider
	case trigger.Spec.CreateIngress:
		return fv1.RouteProviderIngress
	default:
		return ""
	}
}

// compose returns the object of that kind for the trigger.
func (r *Reconciler) compose(kind *kind, trigger *fv1.HTTPTrigger) (*unstructured.Unstructured, error) {
	var spec any
	var asked map[string]string
	if provider(trigger) == fv1.RouteProviderGateway {
		spec = httpRouteSpec(trigger.Spec.RouteConfig, r.options.DefaultGateway)
		asked = trigger.Spec.RouteConfig.Annotations
	} else {
		spec, asked = ingressSpec(&trigger.Spec)
	}
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(spec)
	if err != nil {
		return nil, err
	}
	labels := map[string]string{
		triggerLabel:   naming.LabelValue(trigger.Name),
		namespaceLabel: trigger.Namespace,
		functionLabel:  naming.LabelValue(trigger.Spec.FunctionReference.Name),
	}
	annotations := map[string]string{}
	maps.Copy(annotations, asked)
	annotations[triggerAnnotation] = trigger.Name
	annotations[hashAnnotation] = digest.Full(spec, asked, labels)

	object := &unstructured.Unstructured{Object: map[string]any{"spec": content}}
	object.SetGroupVersionKind(kind.groupVersionKind)
	object.SetNamespace(r.options.Namespace)
	object.SetName(objectName(trigger))
	object.SetLabels(labels)
	object.SetAnnotations(annotations)
	return object, nil
}

// objectName cannot be that of another tenant's object, since a namespace's name has no dot.
func objectName(trigger *fv1.HTTPTrigger) string {
	name := trigger.Namespace + "." + trigger.Name
	if len(name) > validation.DNS1123SubdomainMaxLength {
		return trigger.Namespace + "." + naming.LabelValue(trigger.Name)
	}
	return name
}

// owner returns the object's trigger. It also recognizes what upstream's router made, which has only the labels.
func owner(object *unstructured.Unstructured) types.NamespacedName {
	labels := object.GetLabels()
	return types.NamespacedName{Namespace: labels[namespaceLabel], Name: cmp.Or(object.GetAnnotations()[triggerAnnotation], labels[triggerLabel])}
}

func ingressSpec(trigger *fv1.HTTPTriggerSpec) (spec *networkingv1.IngressSpec, annotations map[string]string) {
	host, path := trigger.Host, trigger.RelativeURL
	if trigger.Prefix != nil {
		path = cmp.Or(*trigger.Prefix, path)
	}
	legacy := trigger.IngressConfig
	if legacy.Host != "" && legacy.Path != "" {
		host, path = legacy.Host, legacy.Path
	}
	secret := legacy.TLS
	annotations = legacy.Annotations
	if config := trigger.RouteConfig; config != nil {
		path = cmp.Or(config.Path, path)
		secret = config.TLS
		annotations = config.Annotations
		if len(config.Hostnames) > 0 {
			host = config.Hostnames[0]
		}
	}
	if host == anyHost {
		host = ""
	}

	backend := &networkingv1.IngressServiceBackend{Name: routerService, Port: networkingv1.ServiceBackendPort{Number: routerPort}}
	rule := networkingv1.IngressRule{Host: host}
	rule.HTTP = &networkingv1.HTTPIngressRuleValue{Paths: []networkingv1.HTTPIngressPath{{
		Path: path, PathType: new(networkingv1.PathTypeImplementationSpecific), Backend: networkingv1.IngressBackend{Service: backend},
	}}}
	spec = &networkingv1.IngressSpec{Rules: []networkingv1.IngressRule{rule}}
	if secret != "" {
		spec.TLS = []networkingv1.IngressTLS{{SecretName: secret}}
		if named := cmp.Or(host, legacy.Host, anyHost); named != anyHost {
			spec.TLS[0].Hosts = []string{named}
		}
	}
	return spec, annotations
}

func parents(config *fv1.RouteConfig, fallback []fv1.GatewayParentRef) []fv1.GatewayParentRef {
	if config.Gateway != nil && len(config.Gateway.ParentRefs) > 0 {
		return config.Gateway.ParentRefs
	}
	return fallback
}

func httpRouteSpec(config *fv1.RouteConfig, fallback []fv1.GatewayParentRef) *gatewayv1.HTTPRouteSpec {
	var backend gatewayv1.HTTPBackendRef
	backend.Name, backend.Port = routerService, new(gatewayv1.PortNumber(routerPort))
	match := gatewayv1.HTTPPathMatch{Type: new(gatewayv1.PathMatchPathPrefix), Value: new(cmp.Or(config.Path, "/"))}
	spec := &gatewayv1.HTTPRouteSpec{Rules: []gatewayv1.HTTPRouteRule{{
		Matches: []gatewayv1.HTTPRouteMatch{{Path: &match}}, BackendRefs: []gatewayv1.HTTPBackendRef{backend},
	}}}
	for _, parent := range parents(config, fallback) {
		spec.ParentRefs = append(spec.ParentRefs, gatewayv1.ParentReference{
			Name:        gatewayv1.ObjectName(parent.Name),
			Namespace:   ifSet(gatewayv1.Namespace(parent.Namespace)),
			SectionName: ifSet(gatewayv1.SectionName(parent.SectionName)),
			Port:        ifSet(parent.Port),
		})
	}
	for _, host := range config.Hostnames {
		if host != "" && host != anyHost {
			spec.Hostnames = append(spec.Hostnames, gatewayv1.Hostname(host))
		}
	}
	return spec
}

func ifSet[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}
