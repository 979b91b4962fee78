package process

import (
	"encoding/json"
	"net/http"
	"sync/atomic"

	"github.com/go-logr/logr"

	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

// Probes say how the replica is: whether it is ready, whether it is alive, and which tenants it has.
type Probes struct {
	log      logr.Logger
	election *Election
	// manager is the one that is running, if any.
	manager atomic.Pointer[tenancy.Manager]
	// standby is set for roles in which only the leader follows the tenants.
	standby  atomic.Bool
	stopping atomic.Bool
	// readyWhen is set for a role that runs no manager.
	readyWhen func() bool
}

// HandleProbes adds /healthz and /readyz.
func (p *Probes) HandleProbes(mux *http.ServeMux) {
	mux.HandleFunc("GET /healthz", p.showLiveness)
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if !p.Ready() {
			http.Error(w, "starting or stopping", http.StatusServiceUnavailable)
		}
	})
}

// ReadyWhen says when a role that runs no manager is ready. Call it before [Process.Run].
func (p *Probes) ReadyWhen(ready func() bool) { p.readyWhen = ready }

// Ready reports whether the replica knows all tenants, or stands by for a leader that it knows of.
func (p *Probes) Ready() bool {
	if p.stopping.Load() {
		return false
	}
	if p.readyWhen != nil {
		return p.readyWhen()
	}
	manager := p.manager.Load()
	if manager == nil {
		_, known := p.election.OtherLeader()
		return known && p.standby.Load()
	}
	ready := manager.Ready()
	if p.standby.Load() {
		// Its callers retry for a tenant that it has not added yet, so a slow one must not keep them all away.
		ready = manager.Known()
	}
	select {
	case <-ready:
		return true
	default:
		return false
	}
}

// Alive returns an error if the replica is deadlocked, which only a restart cures: its namespace manager is, or a
// leader's work goes on long after its term has ended.
func (p *Probes) Alive() error {
	if manager := p.manager.Load(); manager != nil {
		if err := manager.Alive(); err != nil {
			return err
		}
	}
	return p.election.watchdog.Check()
}

func (p *Probes) showLiveness(w http.ResponseWriter, _ *http.Request) {
	if err := p.Alive(); err != nil {
		p.log.Error(err, "deadlocked; failing the liveness probe")
		// The cause names a tenant, and some roles serve this on a port that tenants reach.
		http.Error(w, "deadlocked; the log says where", http.StatusInternalServerError)
	}
}

func (p *Probes) showTenants(w http.ResponseWriter, _ *http.Request) {
	records := []tenancy.Record{}
	if manager := p.manager.Load(); manager != nil {
		records = manager.Snapshot()
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(records)
}
