// The API's replies, as far as the page reads them. api/openapi.json has them whole.

/**
 * @typedef {object} Offer
 * @property {boolean} demo
 * @property {string[]} envs
 * @property {{stand: string, issuer: string}[]} logins
 * @property {string[]} languages
 * @property {number} max_code_size
 * @property {number} max_archive_size
 * @property {number} max_unpacked_size
 * @property {Record<string, string>} default_memory By language.
 */

/** @typedef {"caller" | "viewer" | "developer" | "owner"} Role */
/** @typedef {"none" | "active" | "suspended" | "deleting"} TenantState */
/** @typedef {{namespace: string, owner: string, own: boolean, role: Role, state: TenantState}} Membership */

/**
 * @typedef {object} Caller
 * @property {string} id
 * @property {string} name
 * @property {string} stand
 * @property {string} email
 * @property {boolean} operator
 * @property {string} namespace
 * @property {TenantState | "left" | "removed" | "foreign"} tenant The last two are the page's words for a chosen tenant
 *   that is no longer listed, and for one that it has never seen listed.
 * @property {Role | ""} role
 * @property {Membership[]} tenants
 */

/** @typedef {{id: string, name: string, role: Role, joined_at: string, you: boolean}} Member */
/** @typedef {{role: Role, created_by: string, created_at: string, expires_at: string | null}} Grant */
/** @typedef {Grant & {name: string, expired: boolean}} Key */
/** @typedef {Grant & {id: string, email: string}} Invitation */
/** @typedef {{namespace: string, owner: string, role: Role, invited_by: string}} OfferedMembership */
/** @typedef {{name: string, done: boolean, message?: string}} Stage */
/** @typedef {{ready: boolean, stages: Stage[]}} Readiness */
/** @typedef {Record<string, {used: string, limit?: string}>} Usage */

/**
 * @typedef {object} Summary
 * @property {string} name
 * @property {string} language
 * @property {string} environment
 * @property {string} route
 * @property {string[]} methods
 * @property {string} access
 * @property {string} project Empty unless a project's file has deployed it.
 * @property {string} url
 * @property {number} release 0 until the first is live.
 * @property {string} state
 * @property {string | null} expires_at
 */

/**
 * @typedef {object} Details
 * @property {string} package
 * @property {string} etag
 * @property {{origins: string[], headers?: string[], credentials?: boolean} | null} cors
 * @property {string} created_at
 * @property {string} updated_at
 * @property {string} source_type
 * @property {string} archive_filename
 * @property {string} [error]
 */

/** @typedef {{entrypoint: string, timeout: number, memory: string, env: Record<string, string> | null, secrets: string[] | null}} ReleaseSettings */
/** @typedef {Summary & Details & ReleaseSettings} Description */

/**
 * @typedef {object} ReleaseRecord
 * @property {number} number
 * @property {string} created_at
 * @property {string} author
 * @property {string} digest
 * @property {string} state
 * @property {number} traffic In percent.
 * @property {boolean} current
 * @property {string} language
 * @property {string} archive_filename
 * @property {string} [error]
 * @property {string} [build_log] Not in a list.
 */

/** @typedef {ReleaseRecord & ReleaseSettings} Release */
/** @typedef {{name: string, updated_at: string, used_by: string[]}} Secret */
/** @typedef {{id: string, time: string, pod: string, text: string, level: string, invocation?: string, source: "function" | "platform"}} LogLine */
/** @typedef {{lines: LogLine[], build_log?: string, earlier?: string, searched_to?: string, newer: string}} Logs */
/** @typedef {{ok: boolean, results: {file: string, ok: boolean, output?: string, line?: number}[]}} Linted */

/**
 * @typedef {object} Schedule
 * @property {string} name
 * @property {string} project
 * @property {string} cron
 * @property {string} method
 * @property {string} subpath
 * @property {string[]} next_runs
 * @property {Invocation[]} [last_runs] Newest first.
 * @property {string} [last_runs_error]
 * @property {string} etag
 */

/**
 * @typedef {object} Invocation
 * @property {string} id
 * @property {string} time
 * @property {string} trigger
 * @property {string} [trigger_name]
 * @property {string} method
 * @property {number} [release]
 * @property {number} status
 * @property {string} [reason] Why the platform answered in the function's place.
 * @property {number} duration_ms
 * @property {boolean} cold
 */

/** @typedef {{time: string, calls: number, errors: number, cold_starts: number, p50_ms: number, p95_ms: number, p99_ms: number}} MetricsPoint */
/** @typedef {{step_seconds: number, total: MetricsPoint, points: MetricsPoint[]}} Metrics */
/** @typedef {{invocations: number, errors: number, execution_seconds: number, memory_gib_seconds: number, stored_bytes: number}} Metered */
/** @typedef {{total: Metered, days: (Metered & {day: string})[], functions: (Metered & {function: string})[]}} UsageHistory */
/** @typedef {Metered & {tenant_uid: string, namespace: string, owner: string, plan: string, function?: string, time?: string}} LedgerRow */
/** @typedef {{time: string, actor: string, action: string, function?: string, object?: string, status: number, detail?: string}} AuditEntry */
/** @typedef {{entries: AuditEntry[], next?: string}} AuditPage */

/**
 * @typedef {object} Tenant
 * @property {string} namespace
 * @property {string} source
 * @property {string} [owner]
 * @property {string} profile
 * @property {string} [quota] Its own lines, as in functions=50.
 * @property {boolean} suspended Also while its phase is still deregistering.
 * @property {string} phase
 * @property {Record<string, string>} components
 * @property {{component: string, message: string, at: string}} [last_error]
 * @property {Usage} [usage]
 * @property {Metered} [month]
 */

/**
 * @typedef {object} TenantPage
 * @property {string[]} components
 * @property {string[]} profiles
 * @property {Record<string, number>} phases
 * @property {number} matching
 * @property {Tenant[]} tenants
 * @property {string} [usage_error]
 * @property {string} [month_error]
 */

/**
 * What a screen is given. The signal says that the user has left it.
 * @typedef {{offer: Offer, caller: Caller, signal: AbortSignal}} Visit
 */

export {};
