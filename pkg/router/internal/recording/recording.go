// Package recording hands a router's calls to the records. All of them are counted, and up to a rate they are listed too.
package recording

import (
	"net/http"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/fission-mt/fission-mt/pkg/internal/records"
)

// How many calls of each kind one replica lists: so many at once, and then so many a second. The limit of a function leaves room
// for its tenant's others. A success says little that the metrics do not, and a week of them must not fill the tenant's disk.
const functionBurst, tenantBurst = 200, 2000

var (
	functionRates = [kinds]rate.Limit{succeeded: 0.1, failed: 0.5, scheduled: 1}
	tenantRates   = [kinds]rate.Limit{succeeded: 0.5, failed: 1, scheduled: 5}
)

// kind is a sort of call with limits of its own, so that a flood of successes hides no failure, and neither hides a
// schedule's run.
type kind int

const (
	succeeded kind = iota
	failed
	scheduled
	kinds
)

func kindOf(call *records.Call) kind {
	switch {
	case call.Trigger == records.TriggerSchedule:
		return scheduled
	case call.Status >= http.StatusBadRequest || call.Reason != "":
		return failed
	default:
		return succeeded
	}
}

// Sampler decides which calls of one function, or of one tenant, are listed.
type Sampler [kinds]*rate.Limiter

// NewSampler returns a function's.
func NewSampler() Sampler { return newSampler(functionRates, functionBurst) }

func newSampler(perSecond [kinds]rate.Limit, burst int) (s Sampler) {
	for k := range s {
		s[k] = rate.NewLimiter(perSecond[k], burst)
	}
	return s
}

// Tenant records one tenant's calls.
type Tenant struct {
	writer    *records.Writer
	tenant    records.Tenant
	sampler   Sampler
	retention atomic.Int64
}

// NewTenant returns nil, which records nothing, if the writer is.
func NewTenant(writer *records.Writer, tenant records.Tenant) *Tenant {
	if writer == nil {
		return nil
	}
	return &Tenant{writer: writer, tenant: tenant, sampler: newSampler(tenantRates, tenantBurst)}
}

// SetRetention applies to the calls that end after it.
func (t *Tenant) SetRetention(retention time.Duration) {
	if t != nil {
		t.retention.Store(int64(retention))
	}
}

// Record takes a call that has ended. If there is a note, and the call is listed, the note becomes a line in the function's log.
func (t *Tenant) Record(function Sampler, call *records.Call, note string) {
	if t == nil {
		return
	}
	ended, k := call.Time.Add(call.Duration), kindOf(call)
	call.Retention = time.Duration(t.retention.Load())
	call.Sampled = function[k].AllowN(ended, 1) && t.sampler[k].AllowN(ended, 1)
	t.writer.Call(t.tenant, call)
	if call.Sampled && note != "" {
		t.writer.Line(t.tenant, records.Line{
			Function: call.Function, Time: ended, Platform: true, Level: records.LevelError, Invocation: call.ID, Text: note, Retention: call.Retention,
		})
	}
}
