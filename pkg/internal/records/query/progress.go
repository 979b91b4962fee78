package query

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// PodProgress is how far a pod's log has been stored.
type PodProgress struct {
	Pod         types.UID
	LoggedUntil time.Time
	// Exits is how many ends of its container the log has.
	Exits int
}

// Pods returns the progress of the tenant's pods that were running when they were last seen.
func (t Tenant) Pods(ctx context.Context) (pods []PodProgress, err error) {
	err = t.query(ctx, "SELECT pod::text, logged_until, exits FROM pods WHERE NOT ended", args{}, into(&pods))
	return pods, err
}

// HourVolume is how many bytes of lines were stored in one hour.
type HourVolume struct {
	Hour  time.Time
	Bytes int64
}

// LastDaysVolume returns the hours of the last day that have any, oldest first.
func (t Tenant) LastDaysVolume(ctx context.Context) (hours []HourVolume, err error) {
	err = t.query(ctx, "SELECT hour, sum(log_bytes)::bigint FROM volumes WHERE hour > now() - interval '25 hours' GROUP BY 1 ORDER BY 1", args{}, into(&hours))
	return hours, err
}
