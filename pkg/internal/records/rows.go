package records

import (
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// Tenant is one life of one namespace.
type Tenant struct {
	UID       types.UID
	Namespace string
}

// Line is one line of a function's log.
type Line struct {
	Function string
	// Time must be later, by a microsecond at least, than that of the pod's line before it. A line whose time is not
	// is taken for a repeat.
	Time time.Time
	// Pod and PodUID are empty for a line that comes from no pod.
	Pod    string
	PodUID types.UID
	// Exit is set on the line that says how the pod's container ended for the n-th time. It takes the place of Time in
	// telling a repeat.
	Exit int
	// Platform says that we wrote the line, and not the function.
	Platform   bool
	Level      Level
	Invocation string
	Text       string
	Retention  time.Duration
}

// rowOverhead is about what a row takes on the disk beside its text, with its indexes.
const rowOverhead = 256

// Size is what the line counts against its tenant's volume.
func (l Line) Size() int { return len(l.Text) + rowOverhead }

// Trigger is the way by which a call came.
type Trigger string

// The kinds of trigger. TriggerInternal is any other call by name, such as a message queue's or another function's.
const (
	TriggerHTTP     Trigger = "http"
	TriggerConsole  Trigger = "console"
	TriggerSchedule Trigger = "schedule"
	TriggerWatch    Trigger = "watch"
	TriggerInternal Trigger = "internal"
)

// IsSigned reports whether a role names this trigger when it calls the router's internal listener.
func (t Trigger) IsSigned() bool {
	return t == TriggerConsole || t == TriggerSchedule || t == TriggerWatch
}

// Call is one call of a function that has ended.
type Call struct {
	Function string
	ID       string
	// Time is when it arrived, and Duration how long its caller waited.
	Time     time.Time
	Duration time.Duration
	// Ran says that it reached a pod, and so is billed. Execution is how long the pod had it.
	Ran       bool
	Execution time.Duration

	Trigger     Trigger
	TriggerName string
	Method      string
	// Release is 0 for a function that has none.
	Release int
	Status  int
	// Reason is set if the router itself ended the call.
	Reason string
	// Error says that the function or the platform failed. A function's own 4xx is no error.
	Error bool
	Cold  bool

	// Sampled says that it is to be listed, and not only counted.
	Sampled   bool
	Retention time.Duration
}

// MemorySpan is a time for which a pod has requested the same memory for the same function. Whatever part of it has been
// counted before is not counted again.
type MemorySpan struct {
	Pod types.UID
	// Function is empty for a pool's or a builder's pod.
	Function    string
	Bytes       int64
	From, Until time.Time
	// Last says that the pod has gone.
	Last bool
}

// AuditEntry is one change, or one attempt at it. Its texts are cut to [MaxAuditText] bytes.
type AuditEntry struct {
	Time time.Time `json:"time"`
	// Actor is empty for a change that the recorder has seen in the cluster.
	Actor    string `json:"actor"`
	Action   string `json:"action"`
	Function string `json:"function"`
	Object   string `json:"object"`
	// Status is that of the reply, or 0 if there was no request.
	Status int    `json:"status"`
	Detail string `json:"detail"`
}

// MaxAuditText bounds each text of an [AuditEntry] and of a [TenantStatus].
const MaxAuditText = 512

// State is where a tenant stands in its life.
type State string

// A tenant is suspended while its namespace lacks the label. Deleted is final.
const (
	Active    State = "active"
	Suspended State = "suspended"
	Deleted   State = "deleted"
)

// TenantStatus is what a tenant's Namespace said at one time. Each difference from the one before becomes an audit entry.
type TenantStatus struct {
	Time               time.Time
	State              State
	Owner, Plan, Quota string
}

// Text returns what PostgreSQL can store of a text. It refuses NUL and invalid UTF-8, and one tenant's would
// otherwise fail a batch that holds the rows of all.
func Text(text string) string {
	const replacement = "\uFFFD"
	return strings.ReplaceAll(strings.ToValidUTF8(text, replacement), "\x00", replacement)
}

// shortText is [Text] of the first bytes.
func shortText(text string, limit int) string {
	return Text(strings.Clone(text[:min(len(text), limit)]))
}
