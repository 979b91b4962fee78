package store

import (
	"context"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

// Metered returns the store with gauges of what it holds. Each listing corrects them for what other replicas did.
func Metered(store Store, metrics prometheus.Registerer) Store {
	gauge := func(name, help string) prometheus.Gauge {
		return promauto.With(metrics).NewGauge(prometheus.GaugeOpts{Name: name, Help: help})
	}
	return &meter{
		Store: store,
		count: gauge("fission_archives", "Archives in the store."),
		bytes: gauge("fission_archive_memory_bytes", "Total size of the archives in the store."),
	}
}

type meter struct {
	Store
	count, bytes prometheus.Gauge
}

func (m *meter) List(ctx context.Context) ([]Archive, error) {
	archives, err := m.Store.List(ctx)
	if err != nil {
		return nil, err
	}
	var total int64
	for _, archive := range archives {
		total += archive.Size
	}
	m.count.Set(float64(len(archives)))
	m.bytes.Set(float64(total))
	return archives, nil
}

func (m *meter) Delete(ctx context.Context, archive Archive) error {
	err := m.Store.Delete(ctx, archive)
	if err == nil {
		m.count.Dec()
		m.bytes.Sub(float64(archive.Size))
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

func (u meteredUpload) Commit(ctx context.Context, namespace string) (Archive, error) {
	archive, err := u.Upload.Commit(ctx, namespace)
	if err == nil {
		u.meter.count.Inc()
		u.meter.bytes.Add(float64(archive.Size))
	}
	return archive, err
}
