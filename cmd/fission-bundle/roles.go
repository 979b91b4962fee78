package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/fission/fission/pkg/featureconfig"

	"github.com/fission-mt/fission-mt/pkg/buildermgr"
	"github.com/fission-mt/fission-mt/pkg/console"
	"github.com/fission-mt/fission-mt/pkg/executor"
	"github.com/fission-mt/fission-mt/pkg/kubewatcher"
	"github.com/fission-mt/fission-mt/pkg/role"
	"github.com/fission-mt/fission-mt/pkg/router"
	"github.com/fission-mt/fission-mt/pkg/storagesvc"
	"github.com/fission-mt/fission-mt/pkg/timer"
	"github.com/fission-mt/fission-mt/pkg/webhook"
)

// roleFlag is a role and the flag that chooses it.
type roleFlag struct {
	name      string
	flag      string
	takesPort bool
	// traceName is the service's name in traces.
	traceName string
	// run blocks until its context ends.
	run func(context.Context, inputs) error
}

func roles() []roleFlag {
	const withPort, alone = true, false
	return []roleFlag{
		{"executor", "executorPort", withPort, "Fission-Executor", component(executor.Run, configureExecutor)},
		{"router", "routerPort", withPort, "Fission-Router", component(router.Run, configureRouter)},
		{"buildermgr", "builderMgr", alone, "Fission-BuilderMgr", component(buildermgr.Run, configureBuildermgr)},
		{"storagesvc", "storageServicePort", withPort, "Fission-StorageSvc", component(storagesvc.Run, configureStorage)},
		{"timer", "timer", alone, "Fission-Timer", component(timer.Run, configureTimer)},
		{"kubewatcher", "kubewatcher", alone, "Fission-KubeWatcher", component(kubewatcher.Run, configureKubewatcher)},
		{"console", "consolePort", withPort, "Fission-Console", component(console.Run, configureConsole)},
		{"webhook", "webhookPort", withPort, "Fission-Webhook", runWebhook},

		{"canaryconfig", "canaryConfig", alone, "Fission-CanaryConfig", upstreamRole(startCanary)},
		{"mqtrigger", "mqt", alone, "Fission-MessageQueueTrigger", upstreamRole(startMessageQueue)},
		{"mqtrigger-keda", "mqt_keda", alone, "Fission-Keda-MQTrigger", upstreamRole(startKEDA)},
		{"mcp", "mcpPort", withPort, "Fission-MCP", upstreamRole(startMCP)},
	}
}

// component runs a role that follows tenants. Its Config is read from the variables that its tags name, and
// configure adds what comes from flags and files.
func component[Config any](run func(context.Context, role.Config, Config) error, configure func(inputs, *Config) error) func(context.Context, inputs) error {
	return func(ctx context.Context, in inputs) error {
		var cfg Config
		if err := errors.Join(in.vars.fill(&cfg), configure(in, &cfg)); err != nil {
			return err
		}
		common, err := in.common()
		if err != nil {
			return err
		}
		return run(ctx, common, cfg)
	}
}

func configureExecutor(in inputs, cfg *executor.Config) (err error) {
	cfg.Addr = in.flags.port.addr()
	cfg.Pods, err = in.pods("RUNTIME_IMAGE_PULL_POLICY", "/etc/fission/runtime-podspec-patch.yaml")
	return err
}

func configureRouter(in inputs, cfg *router.Config) error {
	cfg.PublicAddr, cfg.InternalAddr = in.flags.port.addr(), in.flags.routerInternalPort.addr()
	cfg.ExecutorURL = in.flags.executorURL

	features, err := featureconfig.GetFeatureConfig(in.log.V(1))
	if err != nil {
		return fmt.Errorf("reading %s: %w", featureconfig.FeatureConfigFile, err)
	}
	auth := features.AuthConfig
	cfg.AuthEnabled, cfg.AuthPath, cfg.AuthIssuer = auth.IsEnabled, auth.AuthUriPath, auth.JWTIssuer
	// Upstream declares a Duration, but the file counts seconds.
	cfg.AuthTokenLifetime = time.Duration(auth.JWTExpiryTime.Nanoseconds()) * time.Second
	return nil
}

func configureBuildermgr(in inputs, cfg *buildermgr.Config) (err error) {
	cfg.StorageURL = in.flags.storageURL
	cfg.Pods, err = in.pods("BUILDER_IMAGE_PULL_POLICY", "/etc/fission/builder-podspec-patch.yaml")
	return err
}

func configureStorage(in inputs, cfg *storagesvc.Config) error {
	cfg.Addr, cfg.Type = in.flags.port.addr(), in.flags.storageType
	return nil
}

func configureTimer(in inputs, cfg *timer.Config) error {
	cfg.RouterURL = in.routerURL()
	return nil
}

func configureKubewatcher(in inputs, cfg *kubewatcher.Config) error {
	cfg.RouterURL = in.routerURL()
	return nil
}

func configureConsole(in inputs, cfg *console.Config) error {
	cfg.Addr, cfg.RouterURL, cfg.StorageURL = in.flags.port.addr(), in.routerURL(), in.flags.storageURL
	cfg.ExecutorURL = in.flags.executorURL
	return nil
}

func runWebhook(ctx context.Context, in inputs) error {
	cfg := webhook.Config{Addr: in.flags.port.addr()}
	if err := in.vars.fill(&cfg); err != nil {
		return err
	}
	return webhook.Run(ctx, role.Config{Log: in.log, MetricsAddr: string(in.settings.MetricsAddr), MemoryLimit: in.memoryLimit}, cfg)
}
