package records

import (
	"time"

	"github.com/jackc/pgx/v5/pgtype"
	"k8s.io/apimachinery/pkg/types"
)

// The rows as the tables have them. Their JSON names are the columns.

type tenantRow struct {
	Tenant    types.UID `json:"tenant"`
	Owner     string    `json:"owner"`
	Plan      string    `json:"plan"`
	Quota     string    `json:"quota"`
	State     State     `json:"state"`
	Changed   time.Time `json:"changed"`
	LastSeq   int64     `json:"last_seq"`
	OverShare bool      `json:"-"`
}

func (t *tenantRow) nextSeq() int64 {
	t.LastSeq++
	return t.LastSeq
}

type podRow struct {
	Tenant       types.UID `json:"tenant"`
	Pod          types.UID `json:"pod"`
	LoggedUntil  time.Time `json:"logged_until"`
	Exits        int       `json:"exits"`
	MeteredUntil time.Time `json:"metered_until"`
	Ended        bool      `json:"ended"`
}

type lineRow struct {
	*Line
	tenant  pgtype.UUID
	seq     int64
	expires time.Time
}

type invocationRow struct {
	Tenant      types.UID `json:"tenant"`
	Time        time.Time `json:"time"`
	Seq         int64     `json:"seq"`
	Expires     time.Time `json:"expires"`
	DurationMS  float64   `json:"duration_ms"`
	Release     int       `json:"release"`
	Status      int       `json:"status"`
	Cold        bool      `json:"cold"`
	Function    string    `json:"function"`
	ID          string    `json:"id"`
	Trigger     Trigger   `json:"trigger"`
	TriggerName string    `json:"trigger_name"`
	Method      string    `json:"method"`
	Reason      string    `json:"reason"`
}

type metricsRow struct {
	counts
	Tenant   types.UID `json:"tenant"`
	Function string    `json:"function"`
	Minute   time.Time `json:"minute"`
	Expires  time.Time `json:"expires"`
}

type volumeKey struct {
	Tenant  types.UID `json:"tenant"`
	Hour    time.Time `json:"hour"`
	Expires time.Time `json:"expires"`
}

type volumeRow struct {
	volumeKey
	LogBytes   int `json:"log_bytes"`
	OtherBytes int `json:"other_bytes"`
}

type usageRow struct {
	Usage
	Tenant   types.UID `json:"tenant"`
	Function string    `json:"function"`
	Hour     time.Time `json:"hour"`
}

type auditRow struct {
	AuditEntry
	Tenant types.UID `json:"tenant"`
	Seq    int64     `json:"seq"`
}
