package store

import (
	"context"
	"iter"
	"slices"
	"strings"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"k8s.io/apimachinery/pkg/types"
)

// Metered returns the store with gauges of what it holds. Each listing corrects them for what other replicas did.
func Metered(store Store, metrics prometheus.Registerer, tenants iter.Seq[string]) *Meter {
	gauge := func(name, help string) prometheus.Gauge {
		return promauto.With(metrics).NewGauge(prometheus.GaugeOpts{Name: name, Help: help})
	}
	m := &Meter{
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

// Meter is a store that knows how much it holds.
type Meter struct {
	Store
	count, bytes, setAside prometheus.Gauge
	tenants                iter.Seq[string]
	perTenant              *prometheus.Desc

	mu sync.Mutex
	// byNamespace is nil until the first listing.
	byNamespace sizes
}

// Describe implements [prometheus.Collector].
func (m *Meter) Describe(out chan<- *prometheus.Desc) { out <- m.perTenant }

// Collect implements [prometheus.Collector].
func (m *Meter) Collect(out chan<- prometheus.Metric) {
	for tenant := range m.tenants {
		if stored, counted := m.StoredBytes(tenant, ""); counted {
			out <- prometheus.MustNewConstMetric(m.perTenant, prometheus.GaugeValue, float64(stored), tenant)
		}
	}
}

// StoredBytes is the size of the namespace's archives that are not set aside. Unless owner is empty, it leaves out those of
// other namespaces of that name. It is not known before the first listing.
func (m *Meter) StoredBytes(namespace string, owner types.UID) (bytes int64, known bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for uid, size := range m.byNamespace[namespace] {
		if owner == "" || uid == "" || uid == owner {
			bytes += size
		}
	}
	return max(bytes, 0), m.byNamespace != nil
}

// sizes are by the name of a namespace, and then by the owner's UID, which is empty where none is recorded.
type sizes map[string]map[types.UID]int64

func (s sizes) add(archive Archive, bytes int64) {
	namespace := archive.Namespace()
	if s[namespace] == nil {
		s[namespace] = map[types.UID]int64{}
	}
	s[namespace][archive.owner()] += bytes
}

func isSetAside(archive Archive) bool { return len(archive.marksWith(asideKind)) > 0 }

// add counts an archive in, with a sign of 1, or out, with -1.
func (m *Meter) add(archive Archive, sign int64) {
	bytes := sign * archive.Size
	m.count.Add(float64(sign))
	m.bytes.Add(float64(bytes))
	if isSetAside(archive) {
		m.setAside.Add(float64(bytes))
	} else {
		m.addTo(archive, bytes)
	}
}

func (m *Meter) addTo(archive Archive, bytes int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.byNamespace != nil {
		m.byNamespace.add(archive, bytes)
	}
}

// Mark implements [Store].
func (m *Meter) Mark(ctx context.Context, archive Archive, mark Mark) error {
	err := m.Store.Mark(ctx, archive, mark)
	if err == nil && strings.HasPrefix(string(mark), asideKind) && !isSetAside(archive) {
		m.setAside.Add(float64(archive.Size))
		m.addTo(archive, -archive.Size)
	}
	return err
}

// Unmark implements [Store].
func (m *Meter) Unmark(ctx context.Context, archive Archive, mark Mark) error {
	err := m.Store.Unmark(ctx, archive, mark)
	if err == nil && slices.Equal(archive.marksWith(asideKind), []Mark{mark}) {
		m.setAside.Sub(float64(archive.Size))
		m.addTo(archive, archive.Size)
	}
	return err
}

// List implements [Store].
func (m *Meter) List(ctx context.Context) ([]Archive, error) {
	archives, err := m.Store.List(ctx)
	if err != nil {
		return nil, err
	}
	byNamespace := sizes{}
	var setAside int64
	for _, archive := range archives {
		if isSetAside(archive) {
			setAside += archive.Size
		} else {
			byNamespace.add(archive, archive.Size)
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

// Delete implements [Store].
func (m *Meter) Delete(ctx context.Context, archive Archive) error {
	err := m.Store.Delete(ctx, archive)
	if err == nil {
		m.add(archive, -1)
	}
	return err
}

// Stage implements [Store].
func (m *Meter) Stage() (Upload, error) {
	upload, err := m.Store.Stage()
	if err != nil {
		return nil, err
	}
	return meteredUpload{Upload: upload, meter: m}, nil
}

type meteredUpload struct {
	Upload
	meter *Meter
}

func (u meteredUpload) Commit(ctx context.Context, namespace string, marks ...Mark) (Archive, error) {
	archive, err := u.Upload.Commit(ctx, namespace, marks...)
	if err == nil {
		u.meter.add(archive, 1)
	}
	return archive, err
}
