package store

import (
	"context"
	"iter"
	"slices"
	"strings"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

// Metered returns the store with gauges of what it holds. Each listing corrects them for what other replicas did.
func Metered(store Store, metrics prometheus.Registerer, tenants iter.Seq[string]) Store {
	gauge := func(name, help string) prometheus.Gauge {
		return promauto.With(metrics).NewGauge(prometheus.GaugeOpts{Name: name, Help: help})
	}
	m := &meter{
		Store:     store,
		count:     gauge("fission_archives", "Archives in the store."),
		bytes:     gauge("fission_archive_memory_bytes", "Total size of the archives in the store."),
		setAside:  gauge("fission_archive_set_aside_bytes", "Total size of the archives that are set aside."),
		tenants:   tenants,
		perTenant: prometheus.NewDesc("fission_tenant_stored_bytes", "Total size of the tenant's archives, without those set aside.", []string{"tenant"}, nil),
	}
	metrics.MustRegister(m)
	return m
}

type meter struct {
	Store
	count, bytes, setAside prometheus.Gauge
	tenants                iter.Seq[string]
	perTenant              *prometheus.Desc

	mu sync.Mutex
	// byNamespace is nil until the first listing.
	byNamespace map[string]int64
}

func (m *meter) Describe(out chan<- *prometheus.Desc) { out <- m.perTenant }

func (m *meter) Collect(out chan<- prometheus.Metric) {
	for tenant := range m.tenants {
		m.mu.Lock()
		stored, counted := m.byNamespace[tenant], m.byNamespace != nil
		m.mu.Unlock()
		if counted {
			out <- prometheus.MustNewConstMetric(m.perTenant, prometheus.GaugeValue, float64(stored), tenant)
		}
	}
}

func isSetAside(archive Archive) bool { return len(archive.marksWith(asideKind)) > 0 }

// add counts an archive in, with a sign of 1, or out, with -1.
func (m *meter) add(archive Archive, sign int64) {
	bytes := sign * archive.Size
	m.count.Add(float64(sign))
	m.bytes.Add(float64(bytes))
	if isSetAside(archive) {
		m.setAside.Add(float64(bytes))
	} else {
		m.addTo(archive.Namespace(), bytes)
	}
}

func (m *meter) addTo(namespace string, bytes int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.byNamespace != nil {
		m.byNamespace[namespace] = max(m.byNamespace[namespace]+bytes, 0)
	}
}

func (m *meter) Mark(ctx context.Context, archive Archive, mark Mark) error {
	err := m.Store.Mark(ctx, archive, mark)
	if err == nil && strings.HasPrefix(string(mark), asideKind) && !isSetAside(archive) {
		m.setAside.Add(float64(archive.Size))
		m.addTo(archive.Namespace(), -archive.Size)
	}
	return err
}

func (m *meter) Unmark(ctx context.Context, archive Archive, mark Mark) error {
	err := m.Store.Unmark(ctx, archive, mark)
	if err == nil && slices.Equal(archive.marksWith(asideKind), []Mark{mark}) {
		m.setAside.Sub(float64(archive.Size))
		m.addTo(archive.Namespace(), archive.Size)
	}
	return err
}

func (m *meter) List(ctx context.Context) ([]Archive, error) {
	archives, err := m.Store.List(ctx)
	if err != nil {
		return nil, err
	}
	byNamespace := map[string]int64{}
	var setAside int64
	for _, archive := range archives {
		if isSetAside(archive) {
			setAside += archive.Size
		} else {
			byNamespace[archive.Namespace()] += archive.Size
		}
	}
	m.setAside.Set(float64(setAside))
	m.count.Set(float64(len(archives)))
	m.bytes.Set(float64(totalSize(archives)))
	m.mu.Lock()
	defer m.mu.Unlock()
	m.byNamespace = byNamespace
	return archives, nil
}

func (m *meter) Delete(ctx context.Context, archive Archive) error {
	err := m.Store.Delete(ctx, archive)
	if err == nil {
		m.add(archive, -1)
	}
	return err
}

func (m *meter) Stage() (Upload, error) {
	upload, err := m.Store.Stage()
	if err != nil {
		return nil, err
	}
	return meteredUpload{Upload: upload, meter: m}, nil
}

type meteredUpload struct {
	Upload
	meter *meter
}

func (u meteredUpload) Commit(ctx context.Context, namespace string, marks ...Mark) (Archive, error) {
	archive, err := u.Upload.Commit(ctx, namespace, marks...)
	if err == nil {
		u.meter.add(archive, 1)
	}
	return archive, err
}
