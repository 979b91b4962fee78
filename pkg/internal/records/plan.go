package records

import (
	"time"

	"github.com/jackc/pgx/v5/pgtype"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
)

// maxFirstSpan bounds how far back a pod is billed when it is first seen, as after the upgrade that began the ledger.
const maxFirstSpan = time.Hour

// progress is how far a batch's tenants and pods have been recorded.
type progress struct {
	tenants map[types.UID]*tenantRow
	pods    map[types.UID]*podRow
}

// writes are the rows that a batch comes to.
type writes struct {
	now time.Time

	tenants     []*tenantRow
	pods        []*podRow
	lines       []lineRow
	invocations []invocationRow
	metrics     []metricsRow
	volumes     map[volumeKey]*volumeRow
	usage       []usageRow
	audit       []auditRow
}

// plan leaves out what has been recorded before or has expired, and numbers the rest. It advances the progress, and
// leaves the batch as it is, since that may have to be planned again.
func plan(batch *buffer, p progress, now time.Time) *writes {
	w := &writes{now: now, volumes: map[volumeKey]*volumeRow{}}
	for uid, rows := range batch.tenants {
		tenant := p.tenants[uid]
		before := *tenant
		for pod := range rows.pods() {
			if p.pods[pod] == nil {
				p.pods[pod] = &podRow{Tenant: uid, Pod: pod}
			}
			w.pods = append(w.pods, p.pods[pod])
		}

		w.addLines(tenant, p.pods, rows.lines)
		if !tenant.OverShare {
			w.addInvocations(tenant, rows.invocations)
			w.addMetrics(uid, rows.metrics)
		}
		for key, usage := range rows.usage {
			w.usage = append(w.usage, usageRow{Usage: *usage, Tenant: uid, Function: key.function, Hour: key.time()})
		}
		for pod, spans := range rows.memory {
			w.addMemory(p.pods[pod], spans)
		}
		for _, status := range rows.statuses {
			w.addAudit(tenant, tenant.advance(status))
		}
		w.addAudit(tenant, rows.audit)
		if *tenant != before {
			w.tenants = append(w.tenants, tenant)
		}
	}
	return w
}

// pods are those that the rows come from.
func (r *tenantRows) pods() sets.Set[types.UID] {
	pods := sets.KeySet(r.memory)
	for i := range r.lines {
		pods.Insert(r.lines[i].PodUID)
	}
	return pods.Delete("")
}

// partitionsOf returns those that [plan] may write to at that time.
func partitionsOf(batch *buffer, now time.Time) sets.Set[Partition] {
	needed := sets.New[Partition]()
	need := func(table string, expires time.Time) {
		if expires.After(now) {
			needed.Insert(Partition{Table: table, Expires: expires})
		}
	}
	for _, rows := range batch.tenants {
		for i := range rows.lines {
			need("logs", expiry(rows.lines[i].Time, rows.lines[i].Retention))
		}
		for i := range rows.invocations {
			need("invocations", rows.invocations[i].expiry())
		}
		for key, sum := range rows.metrics {
			need("metrics", sum.expiry(key))
		}
	}
	return needed
}

func (c *Call) expiry() time.Time { return expiry(c.Time.Add(c.Duration), c.Retention) }

func (c *counts) expiry(minute period) time.Time {
	return expiry(minute.time().Add(time.Minute), c.retention)
}

func (w *writes) addLines(tenant *tenantRow, pods map[types.UID]*podRow, lines []Line) {
	var uid pgtype.UUID
	// The database has given us this UID.
	_ = uid.Scan(string(tenant.Tenant))
	for i := range lines {
		line := &lines[i]
		expires := expiry(line.Time, line.Retention)
		// The recorder holds a pod's lines to the tenant's share itself, and says so in a line that must get through.
		isWanted := !tenant.OverShare
		if line.PodUID != "" {
			isWanted = pods[line.PodUID].advance(line)
		}
		if isWanted && expires.After(w.now) {
			w.lines = append(w.lines, lineRow{Line: line, tenant: uid, seq: tenant.nextSeq(), expires: expires})
			w.volume(tenant.Tenant, expires).LogBytes += line.Size()
		}
	}
}

// advance reports whether the line is new.
func (p *podRow) advance(line *Line) bool {
	if line.Exit > 0 {
		isNew := line.Exit > p.Exits
		p.Exits = max(p.Exits, line.Exit)
		return isNew
	}
	isNew := line.Time.After(p.LoggedUntil)
	if isNew {
		p.LoggedUntil = line.Time
	}
	return isNew
}

func (w *writes) addInvocations(tenant *tenantRow, calls []Call) {
	for i := range calls {
		call := &calls[i]
		expires := call.expiry()
		if !expires.After(w.now) {
			continue
		}
		w.invocations = append(w.invocations, invocationRow{
			Tenant: tenant.Tenant, Time: call.Time, Seq: tenant.nextSeq(), Expires: expires, Function: call.Function, ID: call.ID,
			DurationMS: float64(call.Duration.Microseconds()) / 1000, Release: call.Release, Status: call.Status, Reason: call.Reason,
			Cold: call.Cold, Trigger: call.Trigger, TriggerName: call.TriggerName, Method: call.Method,
		})
		w.volume(tenant.Tenant, expires).OtherBytes += rowOverhead + len(call.ID)
	}
}

func (w *writes) addMetrics(tenant types.UID, metrics map[period]*counts) {
	for key, sum := range metrics {
		row := metricsRow{counts: *sum, Tenant: tenant, Function: key.function, Minute: key.time(), Expires: sum.expiry(key)}
		if row.Latency == nil {
			row.Latency = Histogram{}
		}
		if row.Expires.After(w.now) {
			w.metrics = append(w.metrics, row)
		}
	}
}

func (w *writes) volume(tenant types.UID, expires time.Time) *volumeRow {
	key := volumeKey{Tenant: tenant, Hour: w.now.Truncate(time.Hour), Expires: expires}
	if w.volumes[key] == nil {
		w.volumes[key] = &volumeRow{volumeKey: key}
	}
	return w.volumes[key]
}

// addMemory bills each hour its part of the spans.
func (w *writes) addMemory(pod *podRow, spans []MemorySpan) {
	const gib = 1 << 30
	for _, span := range spans {
		if pod.MeteredUntil.IsZero() {
			pod.MeteredUntil = span.Until.Add(-maxFirstSpan)
		}
		if span.From.After(pod.MeteredUntil) {
			pod.MeteredUntil = span.From
		}
		for pod.MeteredUntil.Before(span.Until) {
			hour := pod.MeteredUntil.Truncate(time.Hour)
			part := min(span.Until.Sub(pod.MeteredUntil), hour.Add(time.Hour).Sub(pod.MeteredUntil))
			if span.Bytes > 0 {
				usage := Usage{MemoryGiBSeconds: part.Seconds() * float64(span.Bytes) / gib}
				w.usage = append(w.usage, usageRow{Usage: usage, Tenant: pod.Tenant, Function: span.Function, Hour: hour})
			}
			pod.MeteredUntil = pod.MeteredUntil.Add(part)
		}
		pod.Ended = span.Last
	}
}

func (w *writes) addAudit(tenant *tenantRow, entries []AuditEntry) {
	for _, entry := range entries {
		w.audit = append(w.audit, auditRow{AuditEntry: entry, Tenant: tenant.Tenant, Seq: tenant.nextSeq()})
	}
}
