package records

import (
	"context"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"k8s.io/apimachinery/pkg/util/uuid"

	"github.com/fission-mt/fission-mt/internal/backoff"
	"github.com/fission-mt/fission-mt/pkg/internal/database"
)

const (
	// storeTimeout ends an attempt on a database that hangs.
	storeTimeout = 20 * time.Second
	// defaultCloseTimeout lets a role that stops together with the database wait for that to come back, within the
	// grace period of its pod.
	defaultCloseTimeout = 55 * time.Second
	maxMethod           = 32
)

var retries = backoff.Exponential{Initial: 100 * time.Millisecond, Max: time.Second}

// Options are a writer's.
type Options struct {
	Log     logr.Logger
	Metrics prometheus.Registerer
	// Interval is the least time between two batches. A row that comes after a longer pause is stored at once.
	Interval time.Duration
	// CloseTimeout is how long a writer that is being stopped goes on trying. Zero means 55 s.
	CloseTimeout time.Duration
}

// Writer takes one process's rows. It is safe for concurrent use. A nil Writer discards them, which suits a role that
// has no database. A row for which there is no room is dropped, and counted in a metric.
type Writer struct {
	options Options
	store   *store
	// filled holds a signal while the buffer has rows.
	filled chan struct{}

	dropped     *prometheus.CounterVec
	failures    prometheus.Counter
	lastSuccess prometheus.Gauge

	mu     sync.Mutex
	buffer *buffer
	// emptied is closed when the buffer is taken for a batch.
	emptied chan struct{}
}

// NewWriter returns a writer that must be started, or nil if the pool is.
func NewWriter(pool *pgxpool.Pool, options Options) *Writer {
	if pool == nil {
		return nil
	}
	if options.CloseTimeout == 0 {
		options.CloseTimeout = defaultCloseTimeout
	}
	auto := promauto.With(options.Metrics)
	w := &Writer{
		options: options, store: &store{pool: pool, writer: uuid.NewUUID(), partitions: partitions{pool: pool}},
		filled: make(chan struct{}, 1), buffer: newBuffer(), emptied: make(chan struct{}),
		dropped: auto.NewCounterVec(prometheus.CounterOpts{
			Name: "fission_records_dropped_total", Help: "Rows that were lost because the buffer for the database was full, or the database refused them.",
		}, []string{"kind"}),
		failures: auto.NewCounter(prometheus.CounterOpts{Name: "fission_records_write_failures_total", Help: "Failed attempts to store a batch."}),
		lastSuccess: auto.NewGauge(prometheus.GaugeOpts{
			Name: "fission_records_last_write_success", Help: "0 while batches cannot be stored, and otherwise 1.",
		}),
	}
	w.lastSuccess.Set(1)
	for kind := range new(tenantRows).counts() {
		w.dropped.WithLabelValues(kind)
	}
	return w
}

// Call counts a call in the metrics, bills it if it ran, and lists it if it is sampled. It is on the warm path.
func (w *Writer) Call(t Tenant, call *Call) {
	if w == nil {
		return
	}
	if call.Sampled {
		call.ID = shortText(call.ID, MaxAuditText)
		call.Method = shortText(call.Method, maxMethod)
		call.TriggerName = shortText(call.TriggerName, MaxAuditText)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	rows := w.buffer.of(t)
	w.added("metrics", w.buffer.addMetrics(rows, call))
	if call.Ran {
		usage := Usage{Invocations: 1, Errors: oneIf(call.Error), ExecutionSeconds: call.Execution.Seconds()}
		w.added("usage", w.buffer.addUsage(rows, call.Function, call.Time.Add(call.Duration), usage))
	}
	if call.Sampled {
		w.added("invocation", w.buffer.addInvocation(rows, call))
	}
}

// Line adds a line, or drops it.
func (w *Writer) Line(t Tenant, line Line) {
	line = line.clean()
	w.add("line", func(b *buffer) bool { return b.addLine(t, line) })
}

// AwaitLine is [Writer.Line] for a caller who can leave the next lines where they are. It waits for room until ctx ends.
func (w *Writer) AwaitLine(ctx context.Context, t Tenant, line Line) error {
	line = line.clean()
	for {
		w.mu.Lock()
		fits, emptied := w.buffer.addLine(t, line), w.emptied
		w.mu.Unlock()
		w.signal()
		if fits {
			return nil
		}
		select {
		case <-emptied:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (l Line) clean() Line {
	l.Text = Text(l.Text)
	l.Invocation = shortText(l.Invocation, MaxAuditText)
	return l
}

// Memory bills a pod's memory.
func (w *Writer) Memory(t Tenant, span MemorySpan) {
	w.add("usage", func(b *buffer) bool { return b.addMemory(t, span) })
}

// StoredBytes notes the size of the tenant's archives. The ledger keeps each hour's largest.
func (w *Writer) StoredBytes(t Tenant, at time.Time, bytes int64) {
	w.add("usage", func(b *buffer) bool { return b.addUsage(b.of(t), "", at, Usage{StoredBytes: bytes}) })
}

// Audit adds an entry to the tenant's trail.
func (w *Writer) Audit(t Tenant, entry AuditEntry) {
	for _, text := range []*string{&entry.Actor, &entry.Action, &entry.Function, &entry.Object, &entry.Detail} {
		*text = shortText(*text, MaxAuditText)
	}
	w.add("audit", func(b *buffer) bool { return b.addAudit(t, entry) })
}

// Status notes what the tenant's Namespace says now.
func (w *Writer) Status(t Tenant, status TenantStatus) {
	for _, text := range []*string{&status.Owner, &status.Plan, &status.Quota} {
		*text = shortText(*text, MaxAuditText)
	}
	w.add("audit", func(b *buffer) bool { return b.addStatus(t, status) })
}

func (w *Writer) add(kind string, add func(*buffer) bool) {
	if w == nil {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.added(kind, add(w.buffer))
}

func (w *Writer) added(kind string, fits bool) {
	if !fits {
		w.dropped.WithLabelValues(kind).Inc()
	}
	w.signal()
}

func (w *Writer) signal() {
	select {
	case w.filled <- struct{}{}:
	default:
	}
}

// Start runs a writer on a connection of its own, or returns nil if the URL is empty. Once nothing more is added, stop
// stores what is left.
func Start(url string, options Options) (w *Writer, stop func(), err error) {
	pool, err := database.Open(url, 1)
	if pool == nil {
		return nil, func() {}, err
	}
	w = NewWriter(pool, options)
	stopWriter := w.Start()
	return w, func() {
		stopWriter()
		pool.Close()
	}, nil
}

// Start stores batches in the background. Once nothing more is added, stop stores what is left.
func (w *Writer) Start() (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { w.run(ctx) })
	return func() {
		cancel()
		running.Wait()
	}
}

// run stores batches until ctx ends, and then what is left.
func (w *Writer) run(ctx context.Context) {
	storing, giveUp := context.WithCancel(context.WithoutCancel(ctx))
	defer giveUp()
	context.AfterFunc(ctx, func() { time.AfterFunc(w.options.CloseTimeout, giveUp) })
	for ctx.Err() == nil {
		select {
		case <-w.filled:
		case <-ctx.Done():
		}
		pause := time.After(w.options.Interval)
		w.flush(storing, w.take())
		select {
		case <-pause:
		case <-ctx.Done():
		}
	}
	w.flush(storing, w.take())
}

// flush stores a batch, and tries until that succeeds or ctx ends. A batch that failed may yet have been committed, so it is
// repeated exactly as it was, and newer rows wait for the next.
func (w *Writer) flush(ctx context.Context, batch *buffer) {
	if len(batch.tenants) == 0 {
		return
	}
	w.store.batch++
	for attempt := range retries.Attempts(ctx) {
		limited, cancel := context.WithTimeout(ctx, storeTimeout)
		err := w.store.write(limited, batch)
		cancel()
		if err == nil {
			w.lastSuccess.Set(1)
			if attempt > 1 {
				w.options.Log.Info("records are stored again", "attempts", attempt)
			}
			return
		}
		w.failures.Inc()
		if isBadValue(err) {
			w.isolate(ctx, batch, err)
			return
		}
		w.lastSuccess.Set(0)
		if attempt%60 == 1 {
			w.options.Log.Error(err, "cannot store records; they wait in memory")
		}
	}
	w.options.Log.Error(ctx.Err(), "stopping with records that were not stored", "tenants", len(batch.tenants))
}

// isolate stores all that it can of a batch with a value that the database refuses. No row should have one, but one that
// did would otherwise stop the records of all tenants for good.
func (w *Writer) isolate(ctx context.Context, batch *buffer, refusal error) {
	if parts := batch.split(); len(parts) > 1 || len(batch.tenants) > 1 {
		for _, part := range parts {
			w.flush(ctx, part)
		}
		return
	}
	for _, rows := range batch.tenants {
		w.options.Log.Error(refusal, "dropping records that the database refuses", "namespace", rows.Namespace)
		for kind, count := range rows.counts() {
			w.dropped.WithLabelValues(kind).Add(float64(count))
		}
	}
}

func (w *Writer) take() *buffer {
	w.mu.Lock()
	defer w.mu.Unlock()
	taken := w.buffer
	w.buffer = newBuffer()
	close(w.emptied)
	w.emptied = make(chan struct{})
	return taken
}
