package process

import (
	"context"

	corev1 "k8s.io/api/core/v1"

	"github.com/fission-mt/fission-mt/internal/informer"
	"github.com/fission-mt/fission-mt/pkg/internal/keys"
	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

// followMasterKey keeps [Process.Master] in step with its Secret until ctx ends. A variable is read only when a
// container starts, so a role that restarted after a change would otherwise hold another key than the rest.
func (p *Process) followMasterKey(ctx context.Context) {
	p.Log.Info("using the master key", "id", p.Master.Now().ID())
	name := p.cfg.MasterKeySecret
	if name == "" {
		return
	}
	kind := tenancy.Kind[*corev1.Secret]{
		Resource:      "secrets",
		Client:        tenancy.ClientFor(p.Kube.CoreV1().Secrets),
		FieldSelector: "metadata.name=" + name,
	}
	informer.Follow(ctx, kind, p.cfg.Tenancy.InstallNamespace, p.Log, func(_, secret *corev1.Secret) {
		if secret == nil || len(secret.Data["secret"]) == 0 {
			p.Log.Error(nil, "the master key's Secret is gone or has no field `secret`; keeping the last key", "secret", name)
			return
		}
		if !p.Master.Set(keys.Pair{Current: secret.Data["secret"], Old: secret.Data["oldSecret"]}) {
			return
		}
		p.Log.Info("using the master key", "id", p.Master.Now().ID())
		if manager := p.manager.Load(); manager != nil {
			manager.ResyncAll()
		}
	}, func() {})
}
