package enforcement

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/fission-mt/fission-mt/pkg/internal/profile"
)

var (
	enforcedMetric = prometheus.NewDesc("fission_network_policies_enforced",
		"Whether the last conclusive network probe found NetworkPolicies enforced. Absent until there is one.", nil, nil)
	inconclusiveMetric = prometheus.NewDesc("fission_network_probe_inconclusive",
		"Whether the last network probe was inconclusive.", nil, nil)
)

// Describe implements prometheus.Collector.
func (*prober) Describe(descriptions chan<- *prometheus.Desc) {
	descriptions <- enforcedMetric
	descriptions <- inconclusiveMetric
}

// Collect implements prometheus.Collector.
func (p *prober) Collect(metrics chan<- prometheus.Metric) {
	send := func(description *prometheus.Desc, holds bool) {
		var value float64
		if holds {
			value = 1
		}
		metrics <- prometheus.MustNewConstMetric(description, prometheus.GaugeValue, value)
	}
	if enforcement := p.Profiles.Enforcement(); enforcement != profile.EnforcementUnknown {
		send(enforcedMetric, enforcement == profile.Enforced)
	}
	if last := p.stored.Load(); last != nil {
		send(inconclusiveMetric, last.inconclusive != "")
	}
}
