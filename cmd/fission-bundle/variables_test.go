package main

import (
	"strings"
	"testing"

	"github.com/caarlos0/env/v11"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"

	"github.com/fission-mt/fission-mt/pkg/buildermgr"
	"github.com/fission-mt/fission-mt/pkg/console"
	"github.com/fission-mt/fission-mt/pkg/executor"
	"github.com/fission-mt/fission-mt/pkg/kubewatcher"
	"github.com/fission-mt/fission-mt/pkg/recorder"
	"github.com/fission-mt/fission-mt/pkg/role"
	"github.com/fission-mt/fission-mt/pkg/router"
	"github.com/fission-mt/fission-mt/pkg/storagesvc"
	"github.com/fission-mt/fission-mt/pkg/timer"
	"github.com/fission-mt/fission-mt/pkg/webhook"
	"github.com/fission-mt/fission-mt/test/api/chart/helmtest"
)

// A variable that is renamed on one side only would leave a value of the chart without effect.
func TestEveryVariableOfTheChartIsRead(t *testing.T) {
	deployments := helmtest.ByName[appsv1.Deployment](t, helmtest.Render(t, helmtest.Everything,
		"--set=persistence.storageType=s3,packageRegistry.publishedPrefix=p,packageRegistry.pushSecret=p,packageRegistry.pullSecret=p",
		"--set=packageRegistry.insecureHosts=h,persistence.s3.bucketName=b,persistence.s3.subDir=d,persistence.s3.region=r",
		"--set=persistence.s3.endPoint=e,persistence.s3.accessKeyId=i,persistence.s3.secretAccessKey=k"), "Deployment")
	configs := map[string]any{
		role.Executor: &executor.Config{}, role.Router: &router.Config{}, role.Buildermgr: &buildermgr.Config{}, role.Storagesvc: &storagesvc.Config{},
		role.Timer: &timer.Config{}, role.Kubewatcher: &kubewatcher.Config{}, role.Webhook: &webhook.Config{}, role.Console: &console.Config{},
		role.Recorder: &recorder.Config{},
	}
	for _, name := range role.Names(role.Core, role.Trigger, role.Standalone) {
		config := configs[name]
		require.NotNil(t, config, "add the Config of %s to this test", name)
		read := []string{
			"RUNTIME_IMAGE_PULL_POLICY", "BUILDER_IMAGE_PULL_POLICY", "DISABLE_OWNER_REFERENCES",
			"FETCHER_IMAGE", "FETCHER_IMAGE_PULL_POLICY", "FETCHER_VOLUME_SIZE", "FETCHER_ALLOW_INSECURE_REGISTRIES",
			"FETCHER_MINCPU", "FETCHER_MINMEM", "FETCHER_MAXCPU", "FETCHER_MAXMEM",
		}
		for _, tagged := range []any{config, &settings{}} {
			fields, err := env.GetFieldParams(tagged)
			require.NoError(t, err)
			for _, field := range fields {
				read = append(read, field.Key)
			}
		}
		for _, variable := range deployments[name].Spec.Template.Spec.Containers[0].Env {
			readByLibrary := strings.HasPrefix(variable.Name, "OTEL_")
			if !readByLibrary {
				assert.Contains(t, read, variable.Name, name)
			}
		}
	}
}
