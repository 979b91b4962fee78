package routeclaim

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/types"
)

// A claim is in its trigger's status, where the router cannot read it while the tenant is suspended. So the leader
// also stores each tenant's claims in a [Record] outside the tenant. Whenever the ledger has not loaded a tenant's
// triggers, it holds the record's claims in their place: they serve nothing, and keep other tenants out.
//
// A record is written a moment after the claims. To bridge that, a replica that unloads a tenant also holds
// the claims that it saw last, and whichever replica leads adds them to the record.

// Namespace is what the ledger must know of a namespace, whether or not it is a tenant.
type Namespace struct {
	UID types.UID
	// Tenant is set if it should be one, which it may not be yet.
	Tenant, Static  bool
	Hosts, Prefixes []string
}

// SetNamespace takes a namespace as it is now, or nil if it is gone or terminating.
func (l *Ledger) SetNamespace(name string, namespace *Namespace) {
	l.mu.Lock()
	defer l.mu.Unlock()
	before := l.namespaces[name]
	delete(l.namespaces, name)
	if namespace != nil {
		l.namespaces[name] = namespace
		l.refreshLocked(name, namespace.UID)
	}
	if before != nil {
		l.refreshLocked(name, before.UID)
	}
}

// SetRecord takes a namespace's record as it is stored now, or nil if it was deleted. That frees all that a
// suspended tenant holds.
func (l *Ledger) SetRecord(name string, uid types.UID, record *Record) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if record == nil {
		delete(l.records, uid)
	} else {
		l.records[uid] = record
	}
	if o := l.owners[uid]; o != nil {
		o.freed = record == nil
		if o.freed {
			o.unsaved = nil
		}
	}
	l.refreshLocked(name, uid)
}

// refreshLocked brings an owner in line with its namespace and its record, whose changes can arrive in any order.
func (l *Ledger) refreshLocked(name string, uid types.UID) {
	o, namespace, record := l.owners[uid], l.namespaces[name], l.records[uid]
	if o != nil && record != nil && record.covers(o.unsaved) {
		o.unsaved = nil
	}
	// A tenant of the same name shows that the namespace was made again, even if its watch has not said so yet.
	tenant, joined := l.tenants[name]
	exists := namespace != nil && namespace.UID == uid && (!joined || tenant == uid)
	switch {
	case o != nil && o.isLoadedLocked():
		o.holdLocked(nil)
	case o != nil && o.joined:
		o.holdLocked(merge(record, o.unsaved))
	case exists && (namespace.Tenant || record != nil || o != nil && o.unsaved != nil):
		// It is suspended, or waits to be added.
		o = l.getOrAddOwnerLocked(name, uid, namespace.Static)
		o.grantLocked(namespace.Hosts)
		o.reserveLocked(namespace.Prefixes)
		o.holdLocked(merge(record, o.unsaved))
	default:
		if o != nil {
			l.removeOwnerLocked(o)
		}
		return
	}
	l.changed[o] = struct{}{}
}

// holdLocked makes the record's claims, and no others, stand in for the owner's triggers.
func (o *Owner) holdLocked(record *Record) {
	l, before := o.ledger, o.held
	o.held = nil
	if record != nil {
		o.held = make(map[claimKey]*entry, len(record.claims))
		for key, c := range record.claims {
			o.held[key] = l.conflicts.swap(before[key], &entry{claim: c, index: l.conflicts.stored, owner: o, held: true, changed: func() {}})
		}
	}
	for key, e := range before {
		if o.held[key] == nil {
			l.conflicts.swap(e, nil)
		}
	}
}

// validClaimsLocked returns the owner's claims that have not lost to another's.
func (o *Owner) validClaimsLocked() *Record {
	record := NewRecord()
	for e := range o.claims {
		if !e.blocked && !e.lost.Load() {
			record.add(e.claim)
		}
	}
	return record
}

// TakeChanged returns the owners whose [Owner.Record] may differ from the stored one, and forgets them until
// their next change.
func (l *Ledger) TakeChanged() []*Owner {
	l.mu.Lock()
	defer l.mu.Unlock()
	changed := slices.Collect(maps.Keys(l.changed))
	clear(l.changed)
	return changed
}

// MarkChanged makes [Ledger.TakeChanged] return the owner again, as when its record could not be written.
func (o *Owner) MarkChanged() {
	l := o.ledger
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.owners[o.uid] == o {
		l.changed[o] = struct{}{}
	}
}

// Record returns what the leader should store for the owner, or nil if it should leave the stored record alone.
func (o *Owner) Record() *Record {
	l := o.ledger
	l.mu.Lock()
	defer l.mu.Unlock()
	namespace := l.namespaces[o.name]
	switch {
	case namespace == nil || namespace.UID != o.uid:
		return nil
	case o.freed && !namespace.Tenant:
		// The operator was quicker than the tenant's removal.
		return nil
	case o.isLoadedLocked():
		return l.migrateRecordLocked(o.validClaimsLocked())
	case o.unsaved != nil:
		return l.migrateRecordLocked(merge(l.records[o.uid], o.unsaved))
	default:
		return nil
	}
}
