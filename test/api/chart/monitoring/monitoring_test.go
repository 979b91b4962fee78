// Package monitoring_test checks the chart's monitors, alerts and dashboard. It needs no API server.
package monitoring_test

import (
	"encoding/json"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/fission-mt/fission-mt/test/api/chart/helmtest"
	"github.com/fission-mt/fission-mt/test/checkout"
)

func TestOffByDefault(t *testing.T) {
	for _, object := range helmtest.Render(t) {
		assert.NotContains(t, object.GetAPIVersion(), "monitoring.coreos.com")
		assert.NotContains(t, []string{"fission-metrics", "fission-dashboard"}, object.GetName())
	}
}

func assertSelectsEveryRole(t *testing.T, objects helmtest.Objects, selector labels.Set, port string) {
	t.Helper()
	all := helmtest.ByName[appsv1.Deployment](t, objects, "Deployment")
	for _, withoutMetrics := range []string{"console-lint", "database"} {
		for _, container := range all[withoutMetrics].Spec.Template.Spec.Containers {
			assert.NotEqual(t, port, container.Ports[0].Name)
		}
		delete(all, withoutMetrics)
	}
	require.Len(t, all, 9)
	require.NotEmpty(t, selector)
	for name, deployment := range all {
		pod := deployment.Spec.Template
		assert.Subset(t, pod.Labels, selector, name)
		assert.Contains(t, pod.Labels, "svc", name)
		assert.Contains(t, pod.Spec.Containers[0].Ports, corev1.ContainerPort{Name: port, ContainerPort: 8080}, name)
	}
}

func TestServiceMonitorScrapesEachPodOnceAndExposesNothing(t *testing.T) {
	objects := helmtest.Render(t, "--set=console.demo=true,serviceMonitor.enabled=true,podMonitor.enabled=true",
		"--set=serviceMonitor.namespace=watch,serviceMonitor.additionalServiceMonitorLabels.release=stack")
	assert.Empty(t, helmtest.ByName[monitor](t, objects, "PodMonitor"))
	made := helmtest.ByName[monitor](t, objects, "ServiceMonitor")["fission"]
	assert.Equal(t, []string{"watch", "stack"}, []string{made.Namespace, made.Labels["release"]})
	assert.Equal(t, []string{"fission"}, made.Spec.NamespaceSelector.MatchNames)
	assert.Equal(t, []string{"svc"}, made.Spec.PodTargetLabels)

	services := helmtest.ByName[corev1.Service](t, objects, "Service")
	for name, service := range services {
		isMetrics := name == "fission-metrics"
		assert.Equal(t, isMetrics, labels.SelectorFromSet(made.Spec.Selector.MatchLabels).Matches(labels.Set(service.Labels)), name)
		for _, port := range service.Spec.Ports {
			assert.Equal(t, isMetrics, port.TargetPort.StrVal == "metrics" || port.TargetPort.IntVal == 8080, name)
		}
	}
	metrics := services["fission-metrics"]
	assert.Equal(t, corev1.ClusterIPNone, metrics.Spec.ClusterIP)
	assert.NotContains(t, metrics.Labels, "application", "the CLI finds Services by this label")
	assert.NotContains(t, metrics.Labels, "svc")
	assert.Equal(t, metrics.Spec.Ports[0].Name, made.Spec.Endpoints[0].Port)
	assertSelectsEveryRole(t, objects, metrics.Spec.Selector, metrics.Spec.Ports[0].TargetPort.StrVal)
}

func TestPodMonitor(t *testing.T) {
	objects := helmtest.Render(t, "--set=console.demo=true,podMonitor.enabled=true,podMonitor.additionalPodMonitorLabels.release=stack")
	made := helmtest.ByName[monitor](t, objects, "PodMonitor")["fission"]
	require.Equal(t, []string{"fission", "stack"}, []string{made.Namespace, made.Labels["release"]})
	assert.Equal(t, []string{"svc"}, made.Spec.PodTargetLabels)
	assertSelectsEveryRole(t, objects, made.Spec.Selector.MatchLabels, made.Spec.PodMetricsEndpoints[0].Port)
}

func alerts(t *testing.T, args ...string) []alert {
	t.Helper()
	objects := helmtest.Render(t, append(args, "--set=prometheusRule.enabled=true,database.enabled=true")...)
	groups := helmtest.ByName[ruleSet](t, objects, "PrometheusRule")["fission"].Spec.Groups
	require.Len(t, groups, 1)
	require.NotEmpty(t, groups[0].Rules)
	return groups[0].Rules
}

func read(t *testing.T, file string) string {
	t.Helper()
	content, err := os.ReadFile(file)
	require.NoError(t, err)
	return string(content)
}

// promtool runs in dir, after writing the rules to rules.json there.
func promtool(t *testing.T, dir string, rules any, args ...string) {
	t.Helper()
	content, err := json.Marshal(map[string]any{"groups": []any{map[string]any{"name": "fission", "rules": rules}}})
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "rules.json"), content, 0o600))
	command := exec.CommandContext(t.Context(), checkout.Path(".local/bin/promtool"), args...)
	command.Dir = dir
	output, err := command.CombinedOutput()
	require.NoError(t, err, string(output))
}

func TestAlertsFireOnFaultsOnly(t *testing.T) {
	dir, rules := t.TempDir(), alerts(t)
	require.NoError(t, os.CopyFS(dir, os.DirFS("testdata")))
	promtool(t, dir, rules, "test", "rules", "alerts.yaml")
	for _, rule := range rules {
		assert.Contains(t, read(t, "testdata/alerts.yaml"), `alertname="`+rule.Alert+`"`, "no case fires it")
	}
}

func TestAlertsAreDocumented(t *testing.T) {
	for _, rule := range alerts(t) {
		page, anchor, _ := strings.Cut(rule.Annotations["runbook_url"], "#")
		assert.Regexp(t, "(?mi)^## "+strings.ReplaceAll(anchor, "-", " ")+"$", read(t, checkout.Path(page)), rule.Alert)
		assert.Contains(t, read(t, checkout.Path("doc/monitoring.md")), "`"+rule.Alert+"`")
	}
}

func TestAlertsLeftOut(t *testing.T) {
	rules := alerts(t, "--set=timer.replicas=0,prometheusRule.disabled={FissionWatchErrors}")
	assert.Len(t, rules, len(alerts(t))-2)
	for _, rule := range rules {
		assert.NotEqual(t, "FissionWatchErrors", rule.Alert)
		assert.NotEqual(t, "timer", rule.Labels["svc"])
	}
}

func TestTheConsolesLeaderIsMissedOnlyWhereItRuns(t *testing.T) {
	ofConsole := func(values string) []alert {
		return slices.DeleteFunc(alerts(t, "--set="+values), func(rule alert) bool { return rule.Labels["svc"] != "console" })
	}
	assert.Empty(t, ofConsole("console.kubernetes.enabled=false"))
	assert.Empty(t, ofConsole("console.demo=true,console.replicas=0"))
	rules := ofConsole("console.demo=true")
	require.Len(t, rules, 1)
	assert.Equal(t, `absent(fission_leader{namespace="fission", svc="console"} == 1)`, rules[0].Expr)
}

func dashboardQueries(t *testing.T) (queries []string) {
	t.Helper()
	objects := helmtest.Render(t, "--set=grafana.dashboards.enable=true")
	holder := helmtest.ByName[corev1.ConfigMap](t, objects, "ConfigMap")["fission-dashboard"]
	require.Equal(t, []string{"monitoring", "1"}, []string{holder.Namespace, holder.Labels["grafana_dashboard"]})
	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	require.NoError(t, json.Unmarshal([]byte(holder.Data["fission-mt.json"]), &dashboard))
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			queries = append(queries, strings.ReplaceAll(target.Expr, "$__rate_interval", "5m"))
		}
	}
	require.NotEmpty(t, queries)
	return queries
}

func TestDashboardQueriesParse(t *testing.T) {
	var rules []map[string]string
	for _, query := range dashboardQueries(t) {
		rules = append(rules, map[string]string{"record": "panel", "expr": query})
	}
	promtool(t, t.TempDir(), rules, "check", "rules", "rules.json")
}

// Most series appear only with traffic or faults, so the names are looked up in the source and not in a scrape.
func TestEveryMetricNamedExists(t *testing.T) {
	var source strings.Builder
	require.NoError(t, filepath.WalkDir(checkout.Path("pkg"), func(file string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(file, ".go") && !strings.HasSuffix(file, "_test.go") {
			source.WriteString(read(t, file))
		}
		return err
	}))
	name := regexp.MustCompile(`\bfission_[a-z_]*[a-z]\b`)
	defined := name.FindAllString(strings.Join(regexp.MustCompile(`"fission_\w+"`).FindAllString(source.String(), -1), " "), -1)

	texts := append(dashboardQueries(t), read(t, checkout.Path("doc/monitoring.md")), read(t, checkout.Path("doc/troubleshooting.md")))
	for _, rule := range alerts(t) {
		texts = append(texts, rule.Expr)
	}
	used := name.FindAllString(strings.Join(texts, " "), -1)
	require.NotEmpty(t, used)
	for _, metric := range used {
		assert.Contains(t, defined, strings.TrimSuffix(metric, "_bucket"))
	}
}
