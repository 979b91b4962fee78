// Package recordstore reads the records for requests. It gives each tenant a bounded share of the replica's connections
// to the database, and makes no request wait for a database that is away. Its errors are problems.
package recordstore

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-mt/fission-mt/pkg/console/internal/limits"
	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
	"github.com/fission-mt/fission-mt/pkg/internal/fairshare"
	"github.com/fission-mt/fission-mt/pkg/internal/reconcile"
	"github.com/fission-mt/fission-mt/pkg/internal/records/query"
)

const (
	// Connections is the size of the pool: those for queries, one for the pings, and one for the audit trail's writer.
	Connections       = maxQueries + 2
	maxQueries        = 8
	maxAccountQueries = 2

	// readTimeout is for a read and its wait for a slot. The database itself ends a query after 10 s.
	readTimeout = 20 * time.Second
	// extraTimeout is for what a reply can do without.
	extraTimeout = time.Second

	pingTimeout  = 3 * time.Second
	pingInterval = 500 * time.Millisecond

	// queryCanceled is PostgreSQL's code for a query that it has ended.
	queryCanceled = "57014"
)

var (
	errNoDatabase = problem.New(http.StatusServiceUnavailable, "this console has no database, and so no records; the operator must give it DATABASE_URL")
	errAway       = problem.New(http.StatusServiceUnavailable, "the database of records cannot be reached; try again. Calls and deploys go on meanwhile")
	errSlow       = problem.New(http.StatusServiceUnavailable, "the database of records has taken too long; try again, or ask for less")
)

// Client is safe for concurrent use.
type Client struct {
	pool    *pgxpool.Pool
	log     logr.Logger
	slots   *limits.Slots
	streams *fairshare.Budget[string]
	// presence is replaced when the database comes back.
	presence atomic.Pointer[presence]
	running  sync.WaitGroup
}

// presence is a context that ends when the database goes away. All queries run within it.
type presence struct {
	context.Context
	end context.CancelFunc
}

func newPresence() *presence {
	ctx, end := context.WithCancel(context.Background())
	return &presence{Context: ctx, end: end}
}

// New returns a client that must be run, unless the pool is nil. Every read then says that there is no database.
func New(pool *pgxpool.Pool, log logr.Logger) *Client {
	c := &Client{pool: pool, log: log, slots: limits.NewSlots(maxAccountQueries, maxQueries), streams: fairshare.New[string](maxStreams)}
	c.presence.Store(newPresence())
	return c
}

// Run pings the database until ctx ends, and then ends the queries under way.
func (c *Client) Run(ctx context.Context) {
	defer c.running.Wait()
	defer func() { c.presence.Load().end() }()
	for ctx.Err() == nil {
		c.ping(ctx)
		select {
		case <-time.After(pingInterval):
		case <-ctx.Done():
		}
	}
}

func (c *Client) ping(ctx context.Context) {
	limited, cancel := context.WithTimeout(ctx, pingTimeout)
	defer cancel()
	err := c.pool.Ping(limited)
	switch last := c.presence.Load(); {
	case ctx.Err() != nil:
	case err != nil && last.Err() == nil:
		c.log.Error(err, "cannot reach the database; records cannot be read meanwhile")
		last.end()
		// The other connections are probably broken too.
		c.pool.Reset()
	case err == nil && last.Err() != nil:
		c.log.Info("the database can be reached again")
		c.presence.Store(newPresence())
	}
}

// Account is whose share of the connections a read takes.
type Account string

// Operators share one account.
const Operators Account = "operators"

// AccountOf returns a tenant's.
func AccountOf(tenant types.UID) Account { return Account(tenant) }

// Tenant runs queries of one tenant's rows.
func Tenant[T any](ctx context.Context, c *Client, account Account, tenant types.UID, ask func(context.Context, query.Tenant) (T, error)) (T, error) {
	return read(ctx, c, account, func(ctx context.Context) (T, error) { return ask(ctx, query.ForTenant(c.pool, tenant)) })
}

// All runs queries of all tenants' rows.
func All[T any](ctx context.Context, c *Client, ask func(context.Context, query.Operator) (T, error)) (T, error) {
	return read(ctx, c, Operators, func(ctx context.Context) (T, error) { return ask(ctx, query.ForOperator(c.pool)) })
}

// read lets a query run to its end, and keep its slot, even if its caller leaves. Cancelling one costs a connection, and
// a tenant that hung up on purpose could have more running in the database than its share.
func read[T any](ctx context.Context, c *Client, account Account, ask func(context.Context) (T, error)) (none T, _ error) {
	if c.pool == nil {
		return none, errNoDatabase
	}
	present := c.presence.Load()
	if present.Err() != nil {
		return none, errAway
	}
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	release, err := c.slots.Acquire(ctx, string(account))
	if err != nil {
		return none, errSlow
	}
	var result T
	ended := make(chan error, 1)
	c.running.Go(func() {
		defer release()
		ctx, cancel := context.WithTimeout(present, readTimeout)
		defer cancel()
		ended <- reconcile.Recovering(func() (err error) {
			result, err = ask(ctx)
			return err
		})()
	})
	select {
	case err := <-ended:
		return result, explain(err, present)
	case <-ctx.Done():
		return none, errSlow
	}
}

func explain(err error, present *presence) error {
	refusal, refused := errors.AsType[*pgconn.PgError](err)
	switch {
	case err == nil:
		return nil
	case errors.Is(err, query.ErrCursor):
		return problem.Invalid("%v", err)
	case present.Err() != nil:
		return errAway
	case refused && refusal.Code == queryCanceled, errors.Is(err, context.DeadlineExceeded):
		return errSlow
	default:
		return &problem.Problem{Status: errAway.Status, Message: errAway.Message, Cause: err}
	}
}
