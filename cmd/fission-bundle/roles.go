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
	"github.com/fission-mt/fission-mt/pkg/recorder"
	"github.com/fission-mt/fission-mt/pkg/role"
	"github.com/fission-mt/fission-mt/pkg/router"
	"github.com/fission-mt/fission-mt/pkg/storagesvc"
	"github.com/fission-mt/fission-mt/pkg/timer"
	"github.com/fission-mt/fission-mt/pkg/webhook"
)

// runner runs one role until its context ends.
type runner func(context.Context, inputs) error

// runners holds the code of each role in [role.All], by the role's name.
var runners = map[string]runner{
	role.Executor:    ownRole(executor.Run, configureExecutor),
	role.Router:      ownRole(router.Run, configureRouter),
	role.Buildermgr:  ownRole(buildermgr.Run, configureBuildermgr),
	role.Storagesvc:  ownRole(storagesvc.Run, configureStorage),
	role.Recorder:    ownRole(recorder.Run, func(inputs, *recorder.Config) error { return nil }),
	role.Timer:       ownRole(timer.Run, configureTimer),
	role.Kubewatcher: ownRole(kubewatcher.Run, configureKubewatcher),
	role.Console:     ownRole(console.Run, configureConsole),
	role.Webhook:     runWebhook,

	"canaryconfig":   upstreamRole(startCanary),
	"mqtrigger":      upstreamRole(startMessageQueue),
	"mqtrigger-keda": upstreamRole(startKEDA),
	"mcp":            upstreamRole(startMCP),
}

// ownRole returns the runner of one of our roles. The role's Config is read from the variables that its tags name,
// and configure adds what comes from flags and files.
func ownRole[Config any](run func(context.Context, role.Config, Config) error, configure func(inputs, *Config) error) runner {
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
	cfg.PublicAddr = in.flags.port.addr()
	cfg.InternalAddr = in.flags.routerInternalPort.addr()
	cfg.ExecutorURL = in.flags.executorURL

	features, err := featureconfig.GetFeatureConfig(in.log.V(1))
	if err != nil {
		return fmt.Errorf("reading %s: %w", featureconfig.FeatureConfigFile, err)
	}
	auth := features.AuthConfig
	cfg.AuthEnabled = auth.IsEnabled
	cfg.AuthPath = auth.AuthUriPath
	cfg.AuthIssuer = auth.JWTIssuer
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
	cfg.Addr = in.flags.port.addr()
	cfg.Type = in.flags.storageType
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
	cfg.Addr = in.flags.port.addr()
	cfg.RouterURL = in.routerURL()
	cfg.StorageURL = in.flags.storageURL
	cfg.ExecutorURL = in.flags.executorURL
	return nil
}

// runWebhook is no [ownRole], because the webhook needs neither the API server nor the master key.
func runWebhook(ctx context.Context, in inputs) error {
	cfg := webhook.Config{Addr: in.flags.port.addr()}
	if err := in.vars.fill(&cfg); err != nil {
		return err
	}
	return webhook.Run(ctx, role.Config{Log: in.log, MetricsAddr: string(in.settings.MetricsAddr), MemoryLimit: in.memoryLimit}, cfg)
}
