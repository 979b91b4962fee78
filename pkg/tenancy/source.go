package tenancy

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/fission-mt/fission-mt/internal/informer"
)

// source knows which namespaces should be tenants: one watch for the label, and one for each static name.
type source struct {
	cfg      Config
	labelled *informer.Informer[*corev1.Namespace]
	static   map[string]*informer.Informer[*corev1.Namespace]
}

func newSource(cfg Config, client typedcorev1.NamespaceInterface, log logr.Logger, changed func(name string)) *source {
	follow := func(labelSelector, fieldSelector string) *informer.Informer[*corev1.Namespace] {
		kind := informer.Namespaces(client)
		kind.LabelSelector = labelSelector
		kind.FieldSelector = fieldSelector
		handle := func(before, after *corev1.Namespace) { changed(cmp.Or(after, before).Name) }
		return informer.New(kind, informer.Options[*corev1.Namespace]{Log: log, Handle: handle})
	}

	s := &source{
		cfg:      cfg,
		labelled: follow(ManagedLabel+"=true", ""),
		static:   map[string]*informer.Informer[*corev1.Namespace]{},
	}
	for _, name := range cfg.StaticNamespaces {
		s.static[name] = follow("", fields.OneTermEqualSelector("metadata.name", name).String())
	}
	return s
}

// start returns once every source has been listed, or ctx has ended.
func (s *source) start(ctx context.Context, goroutines *sync.WaitGroup) error {
	informers := append(slices.Collect(maps.Values(s.static)), s.labelled)
	for _, inf := range informers {
		goroutines.Go(func() { inf.Run(ctx) })
	}
	for _, inf := range informers {
		select {
		case <-inf.Synced():
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// wanted returns the namespace if it should be a tenant, and otherwise nil.
func (s *source) wanted(name string) *corev1.Namespace {
	from := s.labelled
	if s.isStatic(name) {
		from = s.static[name]
	}
	if namespace := from.Get("", name); namespace != nil && s.cfg.Wants(namespace) {
		return namespace
	}
	return nil
}

func (s *source) isStatic(name string) bool { return s.static[name] != nil }

func (s *source) allWanted() map[string]struct{} {
	names := map[string]struct{}{}
	for name := range s.static {
		names[name] = struct{}{}
	}
	for _, namespace := range s.labelled.Cache().List() {
		names[namespace.Name] = struct{}{}
	}
	for name := range names {
		if s.wanted(name) == nil {
			delete(names, name)
		}
	}
	return names
}
