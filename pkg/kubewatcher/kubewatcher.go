// Package kubewatcher calls functions with the changes that the tenants' KubernetesWatchTriggers ask for.
package kubewatcher

import (
	"context"

	"github.com/fission-mt/fission-mt/pkg/internal/triggerrole"
	"github.com/fission-mt/fission-mt/pkg/kubewatcher/internal/subscription"
	"github.com/fission-mt/fission-mt/pkg/role"
)

// Run serves until ctx ends. Only the leader among the replicas calls functions.
func Run(ctx context.Context, common role.Config, cfg Config) error {
	return triggerrole.Run(ctx, role.Kubewatcher, common, cfg.RouterURL, subscription.Subscriber)
}
