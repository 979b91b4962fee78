package console_test

import (
	"bufio"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/pkg/console/consoletest"
	"github.com/fission-mt/fission-mt/test/api/harness"
)

// These helpers give a console a database, play the roles that write to it, and read what the console makes of that.

type database struct {
	t    *testing.T
	url  string
	pool *pgxpool.Pool
}

func newDatabase(t *testing.T) *database {
	address := databases.Database(t)
	return &database{t: t, url: address, pool: consoletest.Open(t, address)}
}

// use also gives the replica an operator.
func (d *database) use(r *replica) { r.cfg.DatabaseURL, r.cfg.DemoOperator = d.url, operatorToken }

func (d *database) write(add func(*consoletest.Writer)) { consoletest.Write(d.t, d.pool, add) }

// print stores lines of the function f.
func (d *database) print(tenant consoletest.Tenant, texts ...string) {
	d.write(func(w *consoletest.Writer) {
		for _, text := range texts {
			w.Line(tenant, consoletest.Line{Function: "f", Time: time.Now(), Text: text, Retention: consoletest.Week})
		}
	})
}

// behindGate makes the replicas reach the database through a proxy. While the gate is locked, no byte passes.
func (d *database) behindGate() *sync.RWMutex {
	address, err := url.Parse(d.url)
	require.NoError(d.t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(d.t, err)
	d.t.Cleanup(func() { _ = listener.Close() })
	server, gate := address.Host, &sync.RWMutex{}
	relay := func(to, from net.Conn) {
		defer to.Close()
		_, _ = io.Copy(gatedWriter{to, gate}, from)
	}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			upstream, err := net.Dial("tcp", server)
			if err != nil {
				_ = client.Close()
				continue
			}
			go relay(upstream, client)
			go relay(client, upstream)
		}
	}()
	address.Host = listener.Addr().String()
	d.url = address.String()
	return gate
}

type gatedWriter struct {
	to   io.Writer
	gate *sync.RWMutex
}

func (w gatedWriter) Write(content []byte) (int, error) {
	w.gate.RLock()
	defer w.gate.RUnlock()
	return w.to.Write(content)
}

func (r *replica) operator(t *testing.T) *user {
	o := r.subject(t, operatorToken, operatorToken)
	o.await(http.StatusOK, "GET /operator/tenants")
	return o
}

func tenantNamed(t *testing.T, name string) consoletest.Tenant {
	namespace, err := cluster.Kube.CoreV1().Namespaces().Get(t.Context(), name, metav1.GetOptions{})
	require.NoError(t, err)
	return consoletest.Tenant{UID: namespace.UID, Namespace: name}
}

func (u *user) tenant() consoletest.Tenant { return tenantNamed(u.t, u.namespace) }

// get requires a GET to succeed.
func (u *user) get(t require.TestingT, path string) (fields object) {
	got := u.do("GET "+path, nil)
	require.Equal(t, http.StatusOK, got.status, "%s: %.500s", path, got.body)
	require.NoError(t, json.Unmarshal([]byte(got.body), &fields))
	return fields
}

// column gives each of a reply's rows as those of its fields that it has, between spaces.
func column(rows any, fields ...string) []string {
	all := []string{}
	for _, row := range rows.([]any) {
		var parts []string
		for _, field := range fields {
			if value, has := row.(object)[field]; has {
				parts = append(parts, fmt.Sprint(value))
			}
		}
		all = append(all, strings.Join(parts, " "))
	}
	return all
}

// awaitTrail waits until the audit trail has just these entries, which are given oldest first.
func (u *user) awaitTrail(want ...string) {
	u.t.Helper()
	harness.Eventually(u.t, func(c *assert.CollectT) {
		got := column(u.get(c, "/audit?limit=500")["entries"], "action", "function", "object", "status", "detail")
		slices.Reverse(got)
		assert.Equal(c, want, got)
	})
}

// sheet reads a CSV.
func (u *user) sheet(path string) [][]string {
	got, header := u.send("GET "+path, nil)
	require.Equal(u.t, http.StatusOK, got.status, got.body)
	assert.Equal(u.t, "text/csv; charset=utf-8", header.Get("Content-Type"))
	rows, err := csv.NewReader(strings.NewReader(got.body)).ReadAll()
	require.NoError(u.t, err)
	return rows
}

// stream is a log that is being followed.
type stream struct {
	t     *testing.T
	pages *json.Decoder
}

func (u *user) follow(path string) stream {
	response, err := http.ReadResponse(bufio.NewReader(u.begin("GET /console/api"+path)), nil) //nolint:bodyclose // Its connection ends with the test.
	require.NoError(u.t, err)
	require.Equal(u.t, http.StatusOK, response.StatusCode)
	assert.Equal(u.t, "application/x-ndjson; charset=utf-8", response.Header.Get("Content-Type"))
	return stream{u.t, json.NewDecoder(response.Body)}
}

// next returns the texts of the next pages, once they have that many, or of all if the stream is to end.
func (s stream) next(count int) (texts []string) {
	for count == untilItEnds || len(texts) < count {
		var page object
		err := s.pages.Decode(&page)
		if count == untilItEnds && errors.Is(err, io.EOF) {
			break
		}
		require.NoError(s.t, err)
		texts = append(texts, column(page["lines"], "text")...)
	}
	return texts
}

const untilItEnds = -1
