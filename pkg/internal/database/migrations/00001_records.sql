-- +goose Up

-- The schema is on no search path, so a query that names a table alone finds none. Package query relies on that.
CREATE SCHEMA records;

-- The last batch of each running process, by which a repeated one is recognized.
CREATE TABLE records.writers (
    id    uuid PRIMARY KEY,
    batch bigint NOT NULL,
    seen  timestamptz NOT NULL
);

-- One life of one namespace. A batch locks the rows of all its tenants before it writes anything else of theirs.
CREATE TABLE records.tenants (
    tenant     uuid PRIMARY KEY,
    namespace  text NOT NULL,
    owner      text NOT NULL DEFAULT '',
    plan       text NOT NULL DEFAULT '',
    quota      text NOT NULL DEFAULT '',
    -- active, suspended or deleted. It is empty until the recorder has seen the namespace.
    state      text NOT NULL DEFAULT '',
    changed    timestamptz NOT NULL DEFAULT now(),
    -- Numbers the tenant's lines, invocations and audit entries in the order in which they were committed.
    last_seq   bigint NOT NULL DEFAULT 0,
    -- Set while the tenant holds more of the space for logs than is left free.
    over_share boolean NOT NULL DEFAULT false,
    -- The tenant's usage before this time may have been summed by day, and takes no more counts.
    rolled_up  timestamptz
) WITH (fillfactor = 50);
CREATE INDEX ON records.tenants (namespace);

-- How far each pod has been recorded, so that nothing of it is recorded twice.
CREATE TABLE records.pods (
    tenant        uuid NOT NULL,
    pod           uuid NOT NULL,
    logged_until  timestamptz NOT NULL,
    exits         integer NOT NULL,
    metered_until timestamptz NOT NULL,
    ended         boolean NOT NULL,
    seen          timestamptz NOT NULL,
    PRIMARY KEY (tenant, pod)
) WITH (fillfactor = 70);

-- The next three have a partition for each time of expiry, which is dropped whole.
CREATE TABLE records.logs (
    tenant     uuid NOT NULL,
    time       timestamptz NOT NULL,
    seq        bigint NOT NULL,
    expires    timestamptz NOT NULL,
    level      smallint NOT NULL,
    platform   boolean NOT NULL,
    function   text COLLATE "C" NOT NULL,
    pod        text NOT NULL,
    invocation text COLLATE "C" NOT NULL,
    text       text NOT NULL
) PARTITION BY LIST (expires);
CREATE INDEX ON records.logs (tenant, function, time, seq);
CREATE INDEX ON records.logs (tenant, function, seq);
CREATE INDEX ON records.logs (tenant, function, invocation, time, seq) WHERE invocation <> '';

CREATE TABLE records.invocations (
    tenant       uuid NOT NULL,
    time         timestamptz NOT NULL,
    seq          bigint NOT NULL,
    expires      timestamptz NOT NULL,
    duration_ms  double precision NOT NULL,
    release      integer NOT NULL,
    status       smallint NOT NULL,
    cold         boolean NOT NULL,
    function     text COLLATE "C" NOT NULL,
    id           text NOT NULL,
    trigger      text NOT NULL,
    trigger_name text COLLATE "C" NOT NULL,
    method       text NOT NULL,
    reason       text NOT NULL
) PARTITION BY LIST (expires);
CREATE INDEX ON records.invocations (tenant, function, time, seq);
CREATE INDEX ON records.invocations (tenant, function, time, seq) WHERE status >= 400 OR reason <> '';
CREATE INDEX ON records.invocations (tenant, function, trigger_name, time, seq) WHERE trigger = 'schedule';

CREATE TABLE records.metrics (
    tenant      uuid NOT NULL,
    minute      timestamptz NOT NULL,
    expires     timestamptz NOT NULL,
    calls       bigint NOT NULL,
    errors      bigint NOT NULL,
    cold_starts bigint NOT NULL,
    function    text COLLATE "C" NOT NULL,
    -- The counts of a records.Histogram.
    latency     integer[] NOT NULL,
    PRIMARY KEY (tenant, function, minute, expires)
) PARTITION BY LIST (expires);

-- About how many bytes each tenant has put into those three.
CREATE TABLE records.volumes (
    tenant      uuid NOT NULL,
    hour        timestamptz NOT NULL,
    expires     timestamptz NOT NULL,
    log_bytes   bigint NOT NULL,
    other_bytes bigint NOT NULL,
    PRIMARY KEY (tenant, hour, expires)
) WITH (fillfactor = 70);

-- The ledger. The function '' stands for what belongs to none: pools, builders and archives.
CREATE TABLE records.usage (
    tenant             uuid NOT NULL,
    hour               timestamptz NOT NULL,
    invocations        bigint NOT NULL,
    errors             bigint NOT NULL,
    execution_seconds  double precision NOT NULL,
    memory_gib_seconds double precision NOT NULL,
    stored_bytes       bigint NOT NULL,
    -- Rises with each change. exported says that the webhook has had this revision.
    revision           bigint NOT NULL DEFAULT 1,
    exported           boolean NOT NULL DEFAULT false,
    function           text COLLATE "C" NOT NULL,
    -- The tenant's when the row last grew. It is empty if the recorder had yet to see the tenant.
    plan               text NOT NULL,
    PRIMARY KEY (tenant, hour, function)
) WITH (fillfactor = 80);
CREATE INDEX ON records.usage (hour);
CREATE INDEX ON records.usage (hour) WHERE NOT exported;

CREATE TABLE records.audit (
    tenant   uuid NOT NULL,
    time     timestamptz NOT NULL,
    seq      bigint NOT NULL,
    status   smallint NOT NULL,
    actor    text NOT NULL,
    action   text NOT NULL,
    function text NOT NULL,
    object   text NOT NULL,
    detail   text NOT NULL,
    PRIMARY KEY (tenant, time, seq)
);
CREATE INDEX ON records.audit (time, tenant, seq);
