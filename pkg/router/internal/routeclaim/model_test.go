package routeclaim

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-mt/fission-mt/pkg/internal/status"
)

// world is an API server, in which all is created in one second, and replicas whose watches move only when told.
// Triggers are named "tenant/name", and tenants that begin with "static" are static.
type world struct {
	version  int
	triggers map[string]*fv1.HTTPTrigger
	replicas []*replica
	// labelled has a key for each namespace that the replicas know of, and records the stored text.
	labelled map[string]bool
	records  map[string]string
}

type event struct {
	name    string
	trigger *fv1.HTTPTrigger
}

type replica struct {
	*world
	ledger *Ledger
	owners map[string]*Owner
	// behind has a key for each tenant that is loaded.
	behind map[string][]event
	seen   map[string]*fv1.HTTPTrigger
	claims map[string]*Claimant
	// due holds the triggers that have asked for a decision.
	due map[string]bool
	// recordEvents is how far the watch of the records lags.
	recordEvents []func()
}

// newWorld takes the namespaces that can be suspended.
func newWorld(namespaces ...string) *world {
	w := &world{triggers: map[string]*fv1.HTTPTrigger{}, labelled: map[string]bool{}, records: map[string]string{}}
	for _, name := range namespaces {
		w.labelled[name] = true
	}
	return w
}

func tenantOf(name string) string { return strings.Split(name, "/")[0] }

// area reads "host/path", in which a last '*' marks a prefix.
func area(text string) Area {
	host, path, _ := strings.Cut(text, "/")
	path, prefix := strings.CutSuffix("/"+path, "*")
	return AreaOf(host, path, prefix)
}

func (w *world) store(name string, trigger *fv1.HTTPTrigger) {
	w.version++
	w.triggers[name] = trigger
	if trigger == nil {
		delete(w.triggers, name)
	} else {
		trigger.ResourceVersion = strconv.Itoa(w.version)
	}
	for _, r := range w.replicas {
		if events, loaded := r.behind[tenantOf(name)]; loaded {
			r.behind[tenantOf(name)] = append(events, event{name, trigger})
		}
	}
}

func (w *world) apply(name, url string) {
	trigger := w.triggers[name].DeepCopy()
	if trigger == nil {
		trigger = &fv1.HTTPTrigger{ObjectMeta: metav1.ObjectMeta{CreationTimestamp: metav1.NewTime(time.Unix(1, 0))}}
	}
	trigger.Spec.RelativeURL = url
	trigger.Generation++
	w.store(name, trigger)
}

func (w *world) start(tenants ...string) *replica {
	r := &replica{
		world: w, ledger: NewLedger(), owners: map[string]*Owner{}, behind: map[string][]event{},
		seen: map[string]*fv1.HTTPTrigger{}, claims: map[string]*Claimant{}, due: map[string]bool{},
	}
	w.replicas = append(w.replicas, r)
	for _, name := range slices.Sorted(maps.Keys(w.labelled)) {
		r.seeNamespace(name)
		if w.records[name] != "" {
			r.seeRecord(name, w.records[name])
		}
	}
	for _, tenant := range tenants {
		r.load(tenant)
	}
	return r
}

// join leaves the tenant unloaded.
func (r *replica) join(tenant string) *Owner {
	r.owners[tenant] = r.ledger.Join(tenant, types.UID(tenant), strings.HasPrefix(tenant, "static"))
	return r.owners[tenant]
}

func (r *replica) load(tenant string) {
	r.join(tenant)
	r.behind[tenant] = nil
	for _, name := range slices.Sorted(maps.Keys(r.triggers)) {
		if tenantOf(name) == tenant {
			r.take(event{name, r.triggers[name]}, true)
		}
	}
	r.owners[tenant].SetLoaded(true)
}

func (r *replica) unlabel(tenant string) {
	r.owners[tenant].SetLoaded(false)
	for name := range r.claims {
		if tenantOf(name) == tenant {
			r.take(event{name: name}, false)
		}
	}
	delete(r.behind, tenant)
	r.ledger.Prune(func(namespace string) (types.UID, bool) { return types.UID(namespace), namespace != tenant })
}

func (r *replica) seeNamespace(name string) {
	r.ledger.SetNamespace(name, &Namespace{UID: types.UID(name), Tenant: r.labelled[name]})
}

// seeRecord takes the empty text, which does not decode, for a record that is missing.
func (r *replica) seeRecord(tenant, text string) {
	record, _ := DecodeRecord(text)
	r.ledger.SetRecord(tenant, types.UID(tenant), record)
}

func (w *world) storeRecord(tenant, text string) {
	if w.records[tenant] == text {
		return
	}
	w.records[tenant] = text
	for _, r := range w.replicas {
		r.recordEvents = append(r.recordEvents, func() { r.seeRecord(tenant, text) })
	}
}

func (r *replica) catchUpWithRecords() {
	for _, event := range r.recordEvents {
		event()
	}
	r.recordEvents = nil
}

// save is the leader's. A write from a watch that lags would be refused, so it catches up first.
func (r *replica) save() {
	r.catchUpWithRecords()
	for _, o := range r.ledger.TakeChanged() {
		if record := o.Record(); record != nil {
			text, _ := record.Encode()
			r.storeRecord(o.name, text)
		}
	}
}

func (w *world) free(tenant string) { w.storeRecord(tenant, "") }

func (w *world) suspend(tenant string) {
	w.labelled[tenant] = false
	for _, r := range w.replicas {
		r.unlabel(tenant)
		r.seeNamespace(tenant)
	}
}

func (w *world) resume(tenant string) {
	w.labelled[tenant] = true
	for _, r := range w.replicas {
		r.seeNamespace(tenant)
		r.load(tenant)
	}
}

func (r *replica) take(e event, found bool) {
	if r.claims[e.name] == nil {
		r.claims[e.name] = r.owners[tenantOf(e.name)].NewClaimant(e.name, func() { r.due[e.name] = true })
	}
	r.seen[e.name] = e.trigger
	if e.trigger == nil {
		r.claims[e.name].Drop()
		delete(r.claims, e.name)
		return
	}
	r.claims[e.name].Update(e.trigger, area(e.trigger.Spec.RelativeURL), found)
	r.due[e.name] = true
}

func (r *replica) advance(tenant string) bool {
	events := r.behind[tenant]
	if len(events) > 0 {
		r.behind[tenant] = events[1:]
		r.take(events[0], false)
	}
	return len(events) > 0
}

func (r *replica) catchUp() {
	r.catchUpWithRecords()
	for _, tenant := range slices.Sorted(maps.Keys(r.behind)) {
		for range r.behind[tenant] {
			r.advance(tenant)
		}
	}
}

// decide returns the write of the decision, which is lost if the trigger has changed by then.
func (r *replica) decide(name string) (write func()) {
	delete(r.due, name)
	if r.claims[name] == nil {
		return func() {}
	}
	seen := r.seen[name]
	decided := r.claims[name].Decide().Conditions
	return func() {
		if r.triggers[name] != seen {
			return
		}
		written := seen.DeepCopy()
		written.Status.Conditions, _ = status.Merge(seen, WithoutStale(seen.Status.Conditions, decided), decided...)
		if !slices.Equal(written.Status.Conditions, seen.Status.Conditions) {
			r.store(name, written)
		}
	}
}

// settle leads until no trigger asks for a decision.
func (r *replica) settle() {
	for r.catchUp(); len(r.due) > 0; r.catchUp() {
		r.decide(slices.Max(slices.Collect(maps.Keys(r.due))))()
	}
}

// takers names the tenants that have a trigger that may take the request.
func (r *replica) servedBy(request string) string {
	to := area(request)
	soleOwner, tenants := r.ledger.SoleOwner(to.Host, to.Path), map[string]bool{}
	for name, claim := range r.claims {
		wants := area(r.seen[name].Spec.RelativeURL)
		if (wants.Host == "" || wants.Host == to.Host) && wants.has(to.Path) && claim.Serves(wants, soleOwner) &&
			(wants.Host != "" || r.ledger.Site(to.Host).Allows(claim)) {
			tenants[tenantOf(name)] = true
		}
	}
	return strings.Join(slices.Sorted(maps.Keys(tenants)), " ")
}
