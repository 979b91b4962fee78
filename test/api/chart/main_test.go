// Package chart_test checks what the chart renders, and what its roles and policies let each account do.
package chart_test

import (
	"os"
	"testing"

	"k8s.io/client-go/kubernetes"

	"github.com/fission-mt/fission-mt/test/api/chart/helmtest"
	"github.com/fission-mt/fission-mt/test/api/harness"
)

var cluster = harness.Cluster{HelmArgs: []string{
	helmtest.Everything, "--set=console.demoOperator=local-operator",
	"--set=tenancy.profiles.gold.quota.pods=99,tenancy.profiles.open.network=open,tenancy.profiles.privileged.podSecurity=privileged",
}}

func TestMain(m *testing.M) { os.Exit(cluster.Main(m)) }

func clientOf(t *testing.T, role string) kubernetes.Interface {
	t.Helper()
	return kubernetes.NewForConfigOrDie(cluster.As(t, harness.InstallNamespace, "fission-"+role))
}
