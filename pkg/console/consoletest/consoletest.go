// Package consoletest lets the console's tests, which are outside pkg, write records as the other roles do.
package consoletest

import (
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/fission-mt/fission-mt/pkg/internal/records"
	"github.com/fission-mt/fission-mt/pkg/internal/records/recordstest"
)

// These are package records' types.
type (
	Writer       = records.Writer
	Tenant       = records.Tenant
	TenantStatus = records.TenantStatus
	Line         = records.Line
	Call         = records.Call
	AuditEntry   = records.AuditEntry
)

// These are its constants.
const (
	LevelError = records.LevelError
	Week       = recordstest.Week
)

// Open migrates the database at that URL, and returns a pool that lasts until the test ends.
func Open(t testing.TB, url string) *pgxpool.Pool { return recordstest.Open(t, url) }

// Write returns once the rows that add has given the writer are stored.
func Write(t testing.TB, pool *pgxpool.Pool, add func(*Writer)) { recordstest.Write(t, pool, add) }
