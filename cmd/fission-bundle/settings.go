package main

import (
	"errors"
	"fmt"
	"net"
	"reflect"
	"slices"
	"strings"

	"github.com/caarlos0/env/v11"

	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

// environment holds the process's variables.
type environment map[string]string

// fill sets the tagged fields of the struct that target points to. Its errors name the variables.
func (e environment) fill(target any) error {
	err := env.ParseWithOptions(target, env.Options{Environment: e})
	all, ok := errors.AsType[env.AggregateError](err)
	if !ok {
		return err
	}
	for i, err := range all.Errors {
		if parse, ok := errors.AsType[env.ParseError](err); ok {
			field, _ := reflect.TypeOf(target).Elem().FieldByName(parse.Name)
			variable, _, _ := strings.Cut(field.Tag.Get("env"), ",")
			all.Errors[i] = fmt.Errorf("%s is %q: %w", variable, e[variable], parse.Err)
		}
	}
	return errors.Join(all.Errors...)
}

// settings holds the variables that belong to no one role.
type settings struct {
	Debug         bool       `env:"DEBUG_ENV"`
	Profile       bool       `env:"PPROF_ENABLED"`
	MetricsAddr   listenAddr `env:"METRICS_ADDR" envDefault:":8080"`
	TraceEndpoint string     `env:"OTEL_EXPORTER_OTLP_ENDPOINT"`

	QPS   float32 `env:"KUBE_CLIENT_QPS" envDefault:"200"`
	Burst int     `env:"KUBE_CLIENT_BURST" envDefault:"500"`

	PodName      string `env:"POD_NAME"`
	PodNamespace string `env:"POD_NAMESPACE"`
	PodIP        string `env:"POD_IP"`

	DefaultNamespace   string                  `env:"FISSION_DEFAULT_NAMESPACE"`
	ResourceNamespaces []string                `env:"FISSION_RESOURCE_NAMESPACES"`
	RemovalStrategy    tenancy.RemovalStrategy `env:"FISSION_REMOVAL_STRATEGY"`
	WatchScope         tenancy.WatchScope      `env:"FISSION_WATCH_SCOPE"`

	MasterKey       string `env:"FISSION_INTERNAL_AUTH_SECRET"`
	OldMasterKey    string `env:"FISSION_INTERNAL_AUTH_SECRET_OLD"`
	MasterKeySecret string `env:"FISSION_MASTER_KEY_SECRET"`

	RouterInternalURL string `env:"ROUTER_INTERNAL_URL"`
}

func readSettings(vars environment) (settings, error) {
	var s settings
	if err := vars.fill(&s); err != nil {
		return s, err
	}
	var errs []error
	check := func(variables string, err error) {
		if err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", variables, err))
		}
	}
	check("FISSION_REMOVAL_STRATEGY", tenancy.Config{RemovalStrategy: s.RemovalStrategy}.Validate())
	check("FISSION_WATCH_SCOPE", tenancy.Config{WatchScope: s.WatchScope}.Validate())
	check("FISSION_DEFAULT_NAMESPACE or FISSION_RESOURCE_NAMESPACES", tenancy.Config{StaticNamespaces: s.staticNamespaces()}.Validate())
	if !(s.QPS > 0) {
		errs = append(errs, fmt.Errorf("KUBE_CLIENT_QPS is %v, and must be positive", s.QPS))
	}
	if s.Burst <= 0 {
		errs = append(errs, fmt.Errorf("KUBE_CLIENT_BURST is %d, and must be positive", s.Burst))
	}

	// We do not read these, but the helpers that we import from upstream would act on them.
	for _, variable := range []string{"FISSION_FUNCTION_NAMESPACE", "FISSION_BUILDER_NAMESPACE"} {
		if vars[variable] != "" {
			check(variable, errors.New("not supported: pods run in the namespace of their Function or Environment"))
		}
	}
	if mode := vars["FISSION_TENANCY_MODE"]; mode != "" && mode != "static" {
		check("FISSION_TENANCY_MODE", fmt.Errorf("not supported: label each tenant's namespace %s=true", tenancy.ManagedLabel))
	}
	return s, errors.Join(errs...)
}

func (s settings) staticNamespaces() []string {
	var names []string
	for _, name := range append([]string{s.DefaultNamespace}, s.ResourceNamespaces...) {
		name = strings.TrimSpace(name)
		if name != "" && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// listenAddr is read from host:port, or from a port alone.
type listenAddr string

func (a *listenAddr) UnmarshalText(text []byte) error {
	addr := string(text)
	if !strings.Contains(addr, ":") {
		addr = ":" + addr
	}
	_, number, err := net.SplitHostPort(addr)
	if err != nil {
		return err
	}
	*a = listenAddr(addr)
	return new(port).Set(number)
}
