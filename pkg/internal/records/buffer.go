package records

import (
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// class is a kind of row with room of its own in the buffer, so that a flood of lines costs nobody a count.
type class int

const (
	// expiring are lines, invocations and metrics.
	expiring class = iota
	// lasting are usage and the audit trail.
	lasting
	classes
)

const (
	// classBytes is the room of each class. A writer holds twice that: the buffer, and the batch that it is storing.
	classBytes = 16 << 20
	// usageBytes and metricsBytes are about what a row of counts takes in memory.
	usageBytes   = 128
	metricsBytes = 512
)

// buffer holds the rows that wait to be stored, and then is the batch that stores them. Counts are summed as they come, so
// it grows with the number of functions and not with that of calls.
type buffer struct {
	tenants map[types.UID]*tenantRows
	bytes   [classes]int
}

// tenantRows is one tenant's part of a buffer.
type tenantRows struct {
	Tenant
	bytes [classes]int

	lines       []Line
	invocations []Call
	metrics     map[period]*counts
	usage       map[period]*Usage
	memory      map[types.UID][]MemorySpan
	audit       []AuditEntry
	statuses    []TenantStatus
}

// period is one minute or one hour of one function.
type period struct {
	function string
	// start is in Unix seconds.
	start int64
}

func periodOf(function string, at time.Time, length time.Duration) period {
	return period{function: function, start: at.Unix() - at.Unix()%int64(length.Seconds())}
}

func (p period) time() time.Time { return time.Unix(p.start, 0).UTC() }

// counts are the metrics of one period.
type counts struct {
	Calls      int64     `json:"calls"`
	Errors     int64     `json:"errors"`
	ColdStarts int64     `json:"cold_starts"`
	Latency    Histogram `json:"latency"`
	retention  time.Duration
}

// Usage is a part of the ledger.
type Usage struct {
	Invocations      int64   `json:"invocations" doc:"Calls that reached a pod"`
	Errors           int64   `json:"errors" doc:"Those of them that ended with 5xx, timed out or broke off"`
	ExecutionSeconds float64 `json:"execution_seconds" doc:"How long pods had those calls"`
	MemoryGiBSeconds float64 `json:"memory_gib_seconds" doc:"The memory that running pods requested, summed over time"`
	StoredBytes      int64   `json:"stored_bytes" doc:"The most that the archives took at one time"`
}

// Add counts in another part.
func (u *Usage) Add(other Usage) {
	u.Invocations += other.Invocations
	u.Errors += other.Errors
	u.ExecutionSeconds += other.ExecutionSeconds
	u.MemoryGiBSeconds += other.MemoryGiBSeconds
	u.StoredBytes = max(u.StoredBytes, other.StoredBytes)
}

func newBuffer() *buffer { return &buffer{tenants: map[types.UID]*tenantRows{}} }

func (b *buffer) of(t Tenant) *tenantRows {
	rows := b.tenants[t.UID]
	if rows == nil {
		rows = &tenantRows{Tenant: t, metrics: map[period]*counts{}, usage: map[period]*Usage{}, memory: map[types.UID][]MemorySpan{}}
		b.tenants[t.UID] = rows
	}
	return rows
}

// counts returns the number of rows by the kinds that the metrics name.
func (r *tenantRows) counts() map[string]int {
	return map[string]int{
		"line": len(r.lines), "invocation": len(r.invocations), "metrics": len(r.metrics),
		"usage": len(r.usage) + len(r.memory), "audit": len(r.audit) + len(r.statuses),
	}
}

// split returns a batch for each tenant or, of one tenant's, a batch for each class that has rows.
func (b *buffer) split() (parts []*buffer) {
	add := func(rows *tenantRows) {
		if slices.Max(slices.Collect(maps.Values(rows.counts()))) > 0 {
			parts = append(parts, &buffer{tenants: map[types.UID]*tenantRows{rows.UID: rows}})
		}
	}
	for _, rows := range b.tenants {
		if len(b.tenants) > 1 {
			add(rows)
			continue
		}
		add(&tenantRows{Tenant: rows.Tenant, usage: rows.usage, memory: rows.memory, audit: rows.audit, statuses: rows.statuses})
		add(&tenantRows{Tenant: rows.Tenant, lines: rows.lines, invocations: rows.invocations, metrics: rows.metrics})
	}
	return parts
}

// reserve takes room for a row, if the tenant then holds no more than it leaves free. So the largest holders are
// refused first as the buffer fills, and there is always room for one who holds little.
func (b *buffer) reserve(rows *tenantRows, c class, size int) bool {
	if rows.bytes[c]+size > classBytes-b.bytes[c]-size {
		return false
	}
	rows.bytes[c] += size
	b.bytes[c] += size
	return true
}

// Each of the following reports whether there was room.

func (b *buffer) addLine(t Tenant, line Line) bool {
	rows := b.of(t)
	if !b.reserve(rows, expiring, line.Size()) {
		return false
	}
	rows.lines = append(rows.lines, line)
	return true
}

func (b *buffer) addInvocation(rows *tenantRows, call *Call) bool {
	if !b.reserve(rows, expiring, rowOverhead+len(call.ID)) {
		return false
	}
	rows.invocations = append(rows.invocations, *call)
	return true
}

func (b *buffer) addMetrics(rows *tenantRows, call *Call) bool {
	key := periodOf(call.Function, call.Time.Add(call.Duration), time.Minute)
	sum := rows.metrics[key]
	if sum == nil {
		if !b.reserve(rows, expiring, metricsBytes) {
			return false
		}
		sum = &counts{retention: call.Retention}
		rows.metrics[key] = sum
	}
	sum.Calls++
	sum.Errors += oneIf(call.Error)
	sum.ColdStarts += oneIf(call.Cold)
	// A refusal takes no time, and a flood of them would make a slow function look fast.
	if call.Ran {
		sum.Latency.Observe(call.Duration)
	}
	return true
}

func (b *buffer) addUsage(rows *tenantRows, function string, at time.Time, usage Usage) bool {
	key := periodOf(function, at, time.Hour)
	sum := rows.usage[key]
	if sum == nil {
		if !b.reserve(rows, lasting, usageBytes) {
			return false
		}
		sum = &Usage{}
		rows.usage[key] = sum
	}
	sum.Add(usage)
	return true
}

// addMemory lengthens the pod's last span if this one goes on from it.
func (b *buffer) addMemory(t Tenant, span MemorySpan) bool {
	rows := b.of(t)
	spans := rows.memory[span.Pod]
	if len(spans) > 0 {
		last := &spans[len(spans)-1]
		if last.Function == span.Function && last.Bytes == span.Bytes && last.Until.Equal(span.From) {
			last.Until = span.Until
			last.Last = span.Last
			return true
		}
	}
	if !b.reserve(rows, lasting, rowOverhead) {
		return false
	}
	rows.memory[span.Pod] = append(spans, span)
	return true
}

func (b *buffer) addAudit(t Tenant, entry AuditEntry) bool {
	rows := b.of(t)
	if !b.reserve(rows, lasting, rowOverhead+len(entry.Actor)+len(entry.Function)+len(entry.Object)+len(entry.Detail)) {
		return false
	}
	rows.audit = append(rows.audit, entry)
	return true
}

func (b *buffer) addStatus(t Tenant, status TenantStatus) bool {
	rows := b.of(t)
	if !b.reserve(rows, lasting, rowOverhead+len(status.Owner)+len(status.Quota)) {
		return false
	}
	rows.statuses = append(rows.statuses, status)
	return true
}

func oneIf(condition bool) int64 {
	if condition {
		return 1
	}
	return 0
}
