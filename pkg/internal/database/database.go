// Package database connects to PostgreSQL, and keeps its schema up to date.
package database

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
	"github.com/pressly/goose/v3/lock"

	"github.com/fission-mt/fission-mt/internal/backoff"
)

const connectTimeout = 3 * time.Second

// Retries paces the attempts of work that waits for the database.
var Retries = backoff.Exponential{Initial: 100 * time.Millisecond, Max: 2 * time.Second}

// A released migration is never edited. It must also leave the schema fit for the release before it, whose replicas
// go on writing during an upgrade.
//
//go:embed migrations/*.sql
var migrations embed.FS

// Open returns a pool of up to so many connections. It makes none yet, so a role starts while the database is down.
// Without a URL the pool is nil. Times are read in UTC.
func Open(url string, connections int) (*pgxpool.Pool, error) {
	// A Secret that was made from a file ends in a newline.
	url = strings.TrimSpace(url)
	if url == "" {
		return nil, nil
	}
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		// The parser's own message may quote the password.
		return nil, errors.New("DATABASE_URL is not of the form postgres://user:password@host:port/database?option=value, " +
			"or names an option or a file that does not exist; percent-encode a password that has characters such as @, / or %")
	}
	config.MaxConns = int32(connections)
	config.MaxConnIdleTime = 5 * time.Minute
	if config.ConnConfig.ConnectTimeout == 0 {
		config.ConnConfig.ConnectTimeout = connectTimeout
	}
	config.AfterConnect = func(_ context.Context, conn *pgx.Conn) error {
		conn.TypeMap().RegisterType(&pgtype.Type{Name: "timestamptz", OID: pgtype.TimestamptzOID, Codec: &pgtype.TimestamptzCodec{ScanLocation: time.UTC}})
		return nil
	}
	return pgxpool.NewWithConfig(context.Background(), config)
}

// Migrate applies the migrations that the database lacks. Processes that call it at once take turns.
func Migrate(ctx context.Context, pool *pgxpool.Pool) error {
	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return err
	}
	locker, err := lock.NewPostgresSessionLocker(lock.WithLockTimeout(1, 300))
	if err != nil {
		return err
	}
	db := stdlib.OpenDBFromPool(pool)
	defer db.Close()
	provider, err := goose.NewProvider(goose.DialectPostgres, db, files, goose.WithSessionLocker(locker), goose.WithTableName("fission_migrations"))
	if err != nil {
		return err
	}
	if _, err := provider.Up(ctx); err != nil {
		return fmt.Errorf("migrating the database: %w", err)
	}
	return nil
}
