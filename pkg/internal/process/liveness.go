package process

import "net/http"

// Alive returns an error if the replica is deadlocked, which only a restart cures: its namespace manager is, or a
// leader's work goes on long after its term has ended.
func (p *Process) Alive() error {
	if manager := p.manager.Load(); manager != nil {
		if err := manager.Alive(); err != nil {
			return err
		}
	}
	return p.watchdog.Check()
}

func (p *Process) showLiveness(w http.ResponseWriter, _ *http.Request) {
	if err := p.Alive(); err != nil {
		p.Log.Error(err, "deadlocked; failing the liveness probe")
		// The cause names a tenant, and some roles serve this on a port that tenants reach.
		http.Error(w, "deadlocked; the log says where", http.StatusInternalServerError)
	}
}
